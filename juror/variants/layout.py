"""What a paradigm is: a way to arrange a skill's prose on pages, perhaps without some of it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from juror.errors import JurorError
from juror.skills.contents import Contents
from juror.skills.document import Document
from juror.skills.load import ENTRY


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
class Removal:
    """What a paradigm takes out of a skill. The check proves that exactly the rest is kept."""

    text: Sequence[Excerpt] = ()
    #: The paths of helpers and assets.
    files: Collection[str] = ()
    #: If given, this text becomes the body of ``SKILL.md``.
    filler: str = ""

    def apply(self, source: Contents) -> Contents:
        """The rest of the skill. A file of prose with no text left is gone too."""
        documents = {}
        for path, document in source.documents.items():
            excerpts = [each for each in self.text if each.document is document]
            rest = document.without({i for each in excerpts for i in range(each.start, each.stop)})
            if rest.blocks or path == source.entry:
                documents[path] = rest
        if self.filler:
            documents[source.entry] = Document(source.entry, self.filler)
            for section in documents[source.entry].sections:
                section.anchor = f"(filler){section.anchor}"  # So it has no source section's id.
        assets = {path: file for path, file in source.assets.items() if path not in self.files}
        folders = [] if self.filler else source.empty_folders
        return replace(source, documents=documents, assets=assets, empty_folders=folders)


@dataclass(frozen=True)
class Paradigm:
    """To give a paradigm parameters, write a function that takes them and returns one."""

    #: Put each block of the source on one page; ``SKILL.md`` comes first. Links are updated
    #: afterwards.
    arrange: Callable[[Contents], list[Page]]
    #: What a model rewriter is asked to write. Without it, no model is asked.
    brief: str = ""
    #: How a variant fails to be of this paradigm.
    flaws: Callable[[Contents], list[str]] = lambda variant: []
    #: What a user should know before paying for trials, given the source and the variant.
    notes: Callable[[Contents, Contents], list[str]] = lambda source, variant: []
    #: What is taken out first. ``arrange`` and ``notes`` are given the rest as the source.
    removes: Callable[[Contents], Removal] | None = None
    #: Whether ``arrange`` leaves a file of prose at its path, so that other skills can link to it.
    keeps: Callable[[str], bool] = lambda path: False
    #: Whether the files that lie between skills, and belong to none, are copied.
    keeps_shared_files: bool = True
    #: Whether ``--preset paper`` puts helpers' code into the text.
    inlines_helpers: bool = False
    #: A rewriter's ``SKILL.md`` may have this many lines, or as many as ``arrange`` gives it.
    longest_root: int | None = None


def as_written(source: Contents) -> list[Page]:
    """The author's own arrangement: each file of prose whole, at its path."""
    return [
        Page(ENTRY if path == source.entry else path, [Excerpt(each, 0, len(each.blocks))])
        for path, each in source.documents.items()
    ]


def check_pages(pages: list[Page], source: Contents) -> None:
    """Refuse an arrangement that cannot be written into a skill's folder."""
    if not pages or pages[0].path != ENTRY:
        raise JurorError(f"its first page must be {ENTRY}.")
    taken = set(source.assets)
    for page in pages:
        if page.path in taken or {"", ".", ".."} & set(page.path.split("/")):
            raise JurorError(f"'{page.path}' is not a free path within the skill.")
        taken.add(page.path)
