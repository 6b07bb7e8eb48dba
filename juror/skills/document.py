"""One Markdown file as blocks, sections and anchors."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from juror.skills.markdown import DEFINITION, Block, BlockKind, split_blocks
from juror.skills.pointers import definition_name, find_pointers

_OWN_ANCHOR = re.compile(r"""<\w+\s[^<>]{0,199}?\b(?:id|name)=["']([^"']+)["']|\{#([\w-]+)\}""")
ANCHOR_TAG = re.compile(r"""\s*<a\s+(?:id|name)=["']([^"']+)["']\s*/?>\s*(?:</a>)?\s*""")
_SIGN = re.compile(r"[^\w -]")
_LINK = re.compile(r"!?\[([^\[\]]*)\](?:\([^()]*\)|\[[^\[\]]*\])")
_DECORATION = re.compile(r"</?(?:a|b|i|em|strong|code|span|img|br)\b[^<>]*>|\{#[\w-]+\}|(?<=\s)#+$")


@dataclass(eq=False)
class Section:
    """A heading and the blocks up to the next one. Text above the first heading has level 0."""

    #: Indexes into the document's blocks: its own, and the end of its last subsection.
    start: int
    stop: int
    end: int
    level: int
    title: str
    #: Its ``#anchor`` in the file that the author wrote.
    anchor: str
    parent: "Section | None" = None
    children: list["Section"] = field(default_factory=list)

    def ancestors(self) -> Iterator["Section"]:
        """Nearest first."""
        section = self.parent
        while section:
            yield section
            section = section.parent


class Document:
    def __init__(
        self, path: str, text: str, first_line: int = 1, known_code: Container[str] = ()
    ) -> None:
        self.path = path
        self.blocks: list[Block] = split_blocks(text, first_line, known_code)
        addresses: dict[str, str] = {}
        for _, name, address in _definitions(self.blocks):
            addresses.setdefault(name, address)
        #: For each block, its pointers.
        self.pointers = [find_pointers(block, addresses) for block in self.blocks]
        self.sections = _sections(self.blocks)

    def without(self, indexes: Container[int]) -> "Document":
        """A copy that lacks these blocks. The others keep their line numbers and anchors."""
        kept = [index for index in range(len(self.blocks)) if index not in indexes]
        rest = Document(self.path, "")
        rest.blocks = [self.blocks[index] for index in kept]
        rest.pointers = [self.pointers[index] for index in kept]
        rest.sections = _sections(rest.blocks)
        for section in rest.sections:
            section.anchor = self.section_of[kept[section.start]].anchor
        return rest

    @cached_property
    def section_of(self) -> list[Section]:
        """For each block, the section that it is in."""
        return [each for each in self.sections for _ in range(each.start, each.stop)]

    @cached_property
    def definitions(self) -> dict[str, int]:
        """For the name of each link definition, its block. The first definition holds."""
        return {name: index for index, name, _ in reversed(_definitions(self.blocks))}

    @property
    def is_entry(self) -> bool:
        return self.path.rpartition("/")[2].lower() == "skill.md"

    @cached_property
    def title(self) -> Section | None:
        """The first heading, if it names the whole file rather than its first topic."""
        tops = [section for section in self.sections if section.level and not section.parent]
        return tops[0] if tops and (tops[0].level == 1 or len(tops) == 1) else None

    @cached_property
    def anchors(self) -> dict[str, Section]:
        """Where each ``#anchor`` leads."""
        anchors = {section.anchor: section for section in self.sections if section.level}
        for index, block in enumerate(self.blocks):
            if block.kind is not BlockKind.CODE and ("=" in block.text or "{#" in block.text):
                # A tag on a line of its own marks what follows it.
                marked = index + bool(ANCHOR_TAG.fullmatch(block.text))
                section = self.section_of[min(marked, len(self.blocks) - 1)]
                for match in _OWN_ANCHOR.finditer(block.text):
                    anchors.setdefault((match[1] or match[2]).lower(), section)
        return anchors

    def lines(self, start: int, stop: int) -> int:
        """How many lines a range of blocks takes, with a blank line after it."""
        return self.blocks[stop - 1].last - self.blocks[start].first + 2 if stop > start else 0


def plain(heading: str) -> str:
    """A heading's words, without links, tags or emphasis."""
    return " ".join(_DECORATION.sub("", _LINK.sub(r"\1", heading)).replace("**", "").split())


@lru_cache(maxsize=4096)
def slug(heading: str) -> str:
    """A heading's anchor, by GitHub's rule."""
    words = html.unescape(plain(heading)).lower()
    kept = _SIGN.sub(lambda sign: sign[0] * unicodedata.category(sign[0]).startswith("M"), words)
    return kept.replace(" ", "-")


def slugs(headings: Iterable[str]) -> list[str]:
    """The anchors of a file's headings; a repeat gets a number."""
    repeats: Counter[str] = Counter()
    taken: dict[str, None] = {}
    for heading in headings:
        anchor = base = slug(heading)
        while anchor in taken:
            repeats[base] += 1
            anchor = f"{base}-{repeats[base]}"
        taken[anchor] = None
    return list(taken)


def _definitions(blocks: list[Block]) -> list[tuple[int, str, str]]:
    """The block, name and address of each link definition."""
    return [
        (index, definition_name(match[1]), match[2])
        for index, block in enumerate(blocks)
        if block.kind is BlockKind.DEFINITION and (match := DEFINITION.fullmatch(block.text))
    ]


def _sections(blocks: list[Block]) -> list[Section]:
    starts = [index for index, block in enumerate(blocks) if block.level or not index]
    titles = [blocks[start].text if blocks[start].level else "" for start in starts]
    stops = [*starts[1:], len(blocks)]
    sections: list[Section] = []
    above: list[Section] = []
    for start, stop, title, anchor in zip(starts, stops, titles, slugs(titles), strict=False):
        level = blocks[start].level
        section = Section(start, stop, stop, level, title, anchor)
        sections.append(section)
        if not level:
            continue
        while above and above[-1].level >= level:
            above.pop()
        if above:
            section.parent = above[-1]
            above[-1].children.append(section)
        for ancestor in above:
            ancestor.end = stop
        above.append(section)
    return sections
