"""Cut Markdown into blocks by position, as its author meant it.

A CommonMark parser misreads two forms that are common in skills: a tag directly above a fence,
and a fence inside a fence of the same length. Either makes it take code for headings.
"""

import re
from collections.abc import Container
from dataclasses import dataclass
from enum import StrEnum

_FENCE = re.compile(r"(\s*(?:[-*+] +|\d{1,9}[.)] +)?)(`{3,}(?=[^`]*$)|~{3,})(.*)")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+(.*))?")
_UNDERLINE = re.compile(r" {0,3}(={2,}|-{2,})[ \t]*")
_RULE = re.compile(r" {0,3}([-*_])[ \t]*(?:\1[ \t]*){2,}+")
_ITEM = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])(?:[ \t]+|$)")
DEFINITION = re.compile(r" {0,3}\[([^\[\]^][^\[\]]*)\]:[ \t]*<?([^\s<>]+)>?([ \t]+[\"'(].*)?\s*")
DEEPEST_HEADING = 6
_CODE_INDENT = 4
_COMMENT_LINES = 1000


class BlockKind(StrEnum):
    HEADING = "heading"
    #: A paragraph, a list item or a quoted line.
    TEXT = "text"
    #: Fenced or indented code, or a comment: compared character by character.
    CODE = "code"
    ROW = "table row"
    DEFINITION = "link definition"
    RULE = "rule"


@dataclass(slots=True)
class Block:
    kind: BlockKind
    #: The lines of the file that it takes, counted from 1.
    first: int
    last: int
    #: As written; of a heading, only its words.
    text: str
    #: Of a heading.
    level: int = 0
    #: Of a fence that the author left open: the line that would close it.
    missing_closer: str = ""


def split_blocks(text: str, first: int = 1, known_code: Container[str] = ()) -> list[Block]:
    """The blocks of a text that starts on line ``first`` of its file.

    Whether a fence holds another depends on the rest of the file. ``known_code`` settles it for
    code that was seen elsewhere, so that moving a block never changes how it is read.
    """
    lines = text.split("\n")
    blocks = _Scanner(lines, first, known_code, nest=True).run()
    if blocks and blocks[-1].missing_closer:
        plain = _Scanner(lines, first, known_code, nest=False).run()
        if not plain[-1].missing_closer or len(plain) > len(blocks):
            return plain
    return blocks


def indentation(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(_CODE_INDENT))


def content_offset(line: str) -> int:
    """The column at which a line's words start, after any list marker."""
    item = _ITEM.match(line)
    return len(item[0].expandtabs(_CODE_INDENT)) if item else indentation(line)


class _Scanner:
    def __init__(self, lines: list[str], first: int, known: Container[str], *, nest: bool) -> None:
        self.lines, self.first, self.known, self.nest = lines, first, known, nest
        #: Where the words of the enclosing list item start.
        self.margin = 0

    def run(self) -> list[Block]:
        blocks: list[Block] = []
        at = 0
        while at < len(self.lines):
            if self.lines[at].strip():
                blocks.append(self._block(at))
                at = blocks[-1].last - self.first
            at += 1
        return blocks

    def _cut(self, kind: BlockKind, start: int, stop: int) -> Block:
        text = "\n".join(self.lines[start:stop])
        return Block(kind, self.first + start, self.first + stop - 1, text)

    def _block(self, at: int) -> Block:
        line = self.lines[at]
        if not line[0].isspace():
            self.margin = 0
        if fence := _FENCE.fullmatch(line):
            return self._fence(at, fence)
        if heading := _HEADING.fullmatch(line):
            self.margin = 0
            number, words = self.first + at, (heading[2] or "").strip()
            return Block(BlockKind.HEADING, number, number, words, len(heading[1]))
        if _RULE.fullmatch(line):
            return self._cut(BlockKind.RULE, at, at + 1)
        if line[0].isspace() and self._is_indented_code(at):
            return self._indented_code(at)
        if item := _ITEM.match(line):
            self.margin = len(item[0].expandtabs(_CODE_INDENT))
            return self._cut(BlockKind.TEXT, at, self._paragraph_end(at))
        return self._other(at, line.lstrip())

    def _other(self, at: int, words: str) -> Block:
        if words.startswith("|"):
            return self._cut(BlockKind.ROW, at, at + 1)
        if words.startswith(">"):
            return self._cut(BlockKind.TEXT, at, at + 1)
        if words.startswith("<!--") and (stop := self._comment_end(at)):
            return self._cut(BlockKind.CODE, at, stop)
        if DEFINITION.fullmatch(self.lines[at]):
            return self._cut(BlockKind.DEFINITION, at, at + 1)
        stop = self._paragraph_end(at)
        alone = stop == at + 1 < len(self.lines) and not (at and self.lines[at - 1].strip())
        if alone and not self.margin and (underline := _UNDERLINE.fullmatch(self.lines[stop])):
            level = 1 if "=" in underline[1] else 2
            return Block(
                BlockKind.HEADING, self.first + at, self.first + stop, words.strip(), level
            )
        return self._cut(BlockKind.TEXT, at, stop)

    def _paragraph_end(self, at: int) -> int:
        for stop in range(at + 1, len(self.lines)):
            line = self.lines[stop]
            words = line.lstrip()
            if not words or (not words[0].isalpha() and _interrupts(line, words)):
                return stop
        return len(self.lines)

    def _comment_end(self, at: int) -> int | None:
        for index in range(at, min(at + _COMMENT_LINES, len(self.lines))):
            if index > at and "<!--" in self.lines[index]:
                return None
            if "-->" in self.lines[index]:
                return index + 1
        return None

    def _is_indented_code(self, at: int) -> bool:
        if at and self.lines[at - 1].strip() and not _HEADING.fullmatch(self.lines[at - 1]):
            return False
        return indentation(self.lines[at]) >= self.margin + _CODE_INDENT

    def _indented_code(self, at: int) -> Block:
        last = at
        for index in range(at + 1, len(self.lines)):
            if self.lines[index].strip():
                if indentation(self.lines[index]) < self.margin + _CODE_INDENT:
                    break
                last = index
        return self._cut(BlockKind.CODE, at, last + 1)

    def _fence(self, at: int, opener: re.Match[str]) -> Block:
        plain, holds_opener = self._fence_until(at, opener, nest=False)
        if not holds_opener or plain.text in self.known or not (self.nest or self.known):
            return plain
        nested, _ = self._fence_until(at, opener, nest=True)
        return nested if self.nest or nested.text in self.known else plain

    def _fence_until(self, at: int, opener: re.Match[str], *, nest: bool) -> tuple[Block, bool]:
        """The fence that opens on a line, and whether another seems to open inside it."""
        marks, column = opener[2], len(opener[1].expandtabs(_CODE_INDENT))
        depth, holds_opener, last = 1, False, at
        for index in range(at + 1, len(self.lines)):
            line = self.lines[index]
            if line.strip():
                last = index
            if marks not in line or not (inner := _FENCE.fullmatch(line)) or inner[1].strip():
                continue
            if not inner[2].startswith(marks) or indentation(line) >= column + _CODE_INDENT:
                continue
            if inner[3].strip():
                holds_opener = True
                depth += nest
            elif not (depth := depth - 1):
                return self._cut(BlockKind.CODE, at, index + 1), holds_opener
        block = self._cut(BlockKind.CODE, at, last + 1)
        block.missing_closer = "\n".join([" " * column + marks] * depth)
        return block, holds_opener


def _interrupts(line: str, words: str) -> bool:
    """Whether a line ends the paragraph above it."""
    return words.startswith(("|", ">", "<!--")) or bool(
        _ITEM.match(line)
        or _FENCE.fullmatch(line)
        or _HEADING.fullmatch(line)
        or _RULE.fullmatch(line)
        or _UNDERLINE.fullmatch(line)
        or DEFINITION.fullmatch(line)
    )


def closed_text(block: Block) -> str:
    """A block as it must be written for other text to follow it."""
    return f"{block.text}\n{block.missing_closer}" if block.missing_closer else block.text
