"""What a paradigm is: a way to arrange a skill's prose on pages."""

from collections.abc import Callable
from dataclasses import dataclass, field

from juror.skills.contents import Contents
from juror.skills.document import Document


@dataclass(frozen=True)
class Excerpt:
    """Blocks of the source, from ``start`` up to ``stop``, with headings ``shift`` levels down."""

    document: Document
    start: int
    stop: int
    shift: int = 0


@dataclass(frozen=True)
class Heading:
    """A heading that the source does not have."""

    level: int
    text: str


@dataclass
class Page:
    """One file of a variant. A string is navigation, and is written as it is."""

    path: str
    parts: list[Excerpt | Heading | str] = field(default_factory=list)


@dataclass(frozen=True)
class Paradigm:
    #: Put each block of the source on one page; ``SKILL.md`` comes first. Pointers are mended
    #: afterwards.
    arrange: Callable[[Contents], list[Page]]
    #: What a model rewriter is asked to write.
    brief: str
    #: How a variant fails to be of this paradigm.
    flaws: Callable[[Contents], list[str]]
    #: What a user should know before paying for trials, given the source and the variant.
    notes: Callable[[Contents, Contents], list[str]] = lambda source, variant: []
    #: Whether ``arrange`` leaves a file of prose at its path, so that other skills can link to it.
    keeps: Callable[[str], bool] = lambda path: False
    #: Whether ``--preset paper`` puts helpers' code into the text.
    inlines_helpers: bool = False
    #: A rewriter's ``SKILL.md`` may have this many lines, or as many as ``arrange`` gives it.
    longest_root: int | None = None
