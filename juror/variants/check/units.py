"""A skill's prose as one list of blocks, each with the key by which it is recognised."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from juror.skills.contents import Contents
from juror.skills.document import Document, Section
from juror.skills.markdown import Block, BlockKind, closed_text, content_offset, indentation
from juror.skills.pointers import Pointer

#: Stands for a pointer in a key. Pointers change with the layout, so they are compared apart.
POINTER = "\0"
_EXCERPT = 110
LIST_MARKER = re.compile(r"^\s*(?:[-*+>]|\d{1,3}[.)])\s+", re.M)
SEPARATOR_ROW = re.compile(r"[\s|:-]+")


@dataclass(slots=True, eq=False)
class TextUnit:
    #: Its place in the list.
    number: int
    document: Document
    index: int
    block: Block
    section: Section
    key: str
    #: The same block in the other skill.
    match: "TextUnit | None" = None

    @property
    def place(self) -> str:
        return f"{self.document.path}:{self.block.first}"

    @property
    def pointers(self) -> list[Pointer]:
        return [pointer for pointer in self.document.pointers[self.index] if pointer.local]

    @property
    def quoted(self) -> str:
        return excerpt(self.block.text)

    @property
    def markdown(self) -> str:
        """Its text, and a single ``#`` before a heading of any level."""
        return f"# {self.block.text}" if self.block.level else self.block.text


class Prose:
    """Horizontal rules say nothing, and are left out."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.units: list[TextUnit] = []
        self.by_document: dict[str, list[TextUnit]] = {}
        self.by_section: dict[Section, list[TextUnit]] = {}
        for document in contents.documents.values():
            start = len(self.units)
            for section in document.sections:
                units = self.by_section[section] = []
                for index in range(section.start, section.stop):
                    block = document.blocks[index]
                    if block.kind is not BlockKind.RULE:
                        key = _key(block, document.pointers[index])
                        units.append(
                            TextUnit(len(self.units), document, index, block, section, key)
                        )
                        self.units.append(units[-1])
            self.by_document[document.path] = self.units[start:]

    @cached_property
    def text(self) -> str:
        return "\n".join(unit.block.text for unit in self.units)

    @staticmethod
    def runs(units: Iterable[TextUnit]) -> list[list[TextUnit]]:
        """Group units that follow each other in one section."""
        runs: list[list[TextUnit]] = []
        for unit in units:
            last = runs[-1][-1] if runs else None
            if last and last.number + 1 == unit.number and last.section is unit.section:
                runs[-1].append(unit)
            else:
                runs.append([unit])
        return runs

    def beside(self, unit: TextUnit, step: int) -> TextUnit | None:
        """The unit ``step`` places on, if it is in the same file."""
        number = unit.number + step
        if 0 <= number < len(self.units) and self.units[number].document is unit.document:
            return self.units[number]
        return None

    def first_from(self, path: str, block: int) -> TextUnit | None:
        units = self.by_document[path]
        at = bisect_left(units, block, key=lambda unit: unit.index)
        return units[at] if at < len(units) else None

    def next_matched(self, unit: TextUnit | None, step: int = 1) -> TextUnit | None:
        """The nearest matched unit in a file, starting with ``unit`` itself."""
        while unit and not unit.match:
            unit = self.beside(unit, step)
        return unit

    def heading(self, section: Section) -> TextUnit:
        return self.by_section[section][0]

    def under(self, heading: TextUnit) -> list[TextUnit]:
        """A heading, its section and its subsections."""
        units = self.by_document[heading.document.path]
        stop = bisect_left(units, heading.section.end, key=lambda unit: unit.index)
        return units[heading.number - units[0].number : stop]


def excerpt(text: str) -> str:
    words = " ".join(text[: 4 * _EXCERPT].split())
    return f'"{words}"' if len(words) <= _EXCERPT else f'"{words[:_EXCERPT]}..."'


def _key(block: Block, pointers: tuple[Pointer, ...]) -> str:
    """A block without what layout may change: pointers, heading level, wrapping and padding."""
    if block.kind is BlockKind.CODE:
        return f"c{closed_text(block)}"
    text = masked(block.text, pointers) if pointers else block.text
    if block.kind is BlockKind.ROW:
        if SEPARATOR_ROW.fullmatch(text):
            return f"r{text.count('|')}"
        return "r" + "|".join(cell.strip() for cell in text.split("|"))
    if "\n" in text:
        text = _unwrapped(text)
    return ("h" if block.level else "t") + text.rstrip()


def masked(text: str, pointers: tuple[Pointer, ...]) -> str:
    pieces, at = [], 0
    for pointer in pointers:
        stand_in = POINTER if pointer.local else f"[{pointer.label}]({pointer.address})"
        pieces += [text[at : pointer.start], stand_in]
        at = pointer.end
    return "".join([*pieces, text[at:]])


def _unwrapped(text: str) -> str:
    """Join a paragraph's lines, but for those whose indentation may mean something."""
    first, *rest = text.split("\n")
    margin = content_offset(first)
    joined = (f"\n{line}" if indentation(line) > margin else f" {line.lstrip()}" for line in rest)
    return first.rstrip() + "".join(line.rstrip() for line in joined)
