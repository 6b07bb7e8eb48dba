"""Cut a skill into the short texts that a model reads.

Windows end where the Markdown's own passages end, so an edit changes only the windows that it
touches, and the states of all others come from the cache.
"""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

from juror.skills.markdown import Block, BlockKind, content_offset, indentation, split_blocks

WINDOW_CHARACTERS = 600
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+(?=[^a-z])|\n")
_TABLE_RULE = re.compile(r"[\s|:-]+")
#: A run of one sign, such as a ruler or a box's edge, costs a token a character and says nothing.
_RUN = re.compile(r"([^\w\s`])\1{3,}")


class PassageForm(StrEnum):
    HEADING = "heading"
    PARAGRAPH = "paragraph"
    LIST = "list"
    TABLE = "table"
    CODE = "code"


@dataclass(frozen=True)
class SkillPassage:
    """A heading, a paragraph, a code block, or a whole list or table."""

    form: PassageForm
    #: Its blocks as written: a list's items, a table's rows. Of a heading, only its words.
    items: tuple[str, ...]
    #: Of a heading.
    level: int = 0

    @property
    def text(self) -> str:
        return ("#" * self.level + " ") * bool(self.level) + "\n".join(self.items)


@dataclass(frozen=True)
class TextWindow:
    text: str
    form: PassageForm
    #: The headings of the sections that hold it, outermost first, but for the skill's own title.
    above: tuple[str, ...] = ()


def passages(body: str) -> list[SkillPassage]:
    found: list[SkillPassage] = []
    blocks = [block for block in split_blocks(body) if block.kind is not BlockKind.RULE]
    for form, run in groupby(blocks, _form):
        alike = list(run)
        groups = (
            [alike]
            if form in (PassageForm.LIST, PassageForm.TABLE)
            else [[block] for block in alike]
        )
        for group in groups:
            items = tuple(block.text for block in group)
            found.append(SkillPassage(form, items, group[0].level))
    return found


def sentences(text: str) -> list[str]:
    return [each.strip() for each in _SENTENCE_END.split(text) if each.strip()]


def description_windows(description: str) -> list[TextWindow]:
    """One for each sentence. YAML may have kept the author's line breaks, which mean nothing."""
    parts = sentences(" ".join(description.replace("**", "").split()))
    return [window for part in parts for window in _windows([part], PassageForm.PARAGRAPH)]


def body_windows(body: str) -> list[TextWindow]:
    """A heading is read with the start of the passage below it; that of an empty section, alone."""
    windows: list[TextWindow] = []
    level, waiting = 0, list[str]()
    opened: dict[int, list[str]] = {}
    for passage in passages(body):
        if passage.form is PassageForm.HEADING:
            if passage.level <= level:
                windows += _windows(waiting, PassageForm.HEADING)
                waiting = []
            level, waiting = passage.level, waiting + _lines(passage)
            names_the_skill = level == 1 and not opened
            opened = {outer: text for outer, text in opened.items() if outer < level}
            opened[level] = [] if names_the_skill else _lines(passage)
        elif lines := _lines(passage):
            above = tuple(text[:WINDOW_CHARACTERS] for each in opened.values() for text in each)
            windows += _windows(waiting + lines, passage.form, above)
            waiting = []
    return windows + _windows(waiting, PassageForm.HEADING)


def _windows(lines: list[str], form: PassageForm, above: tuple[str, ...] = ()) -> list[TextWindow]:
    return [TextWindow(text, form, above) for text in _pack(lines)]


def _form(block: Block) -> PassageForm:
    if block.kind is BlockKind.TEXT:
        is_item = content_offset(block.text) > indentation(block.text)
        return PassageForm.LIST if is_item else PassageForm.PARAGRAPH
    forms = {
        BlockKind.HEADING: PassageForm.HEADING,
        BlockKind.CODE: PassageForm.CODE,
        BlockKind.ROW: PassageForm.TABLE,
    }
    return forms.get(block.kind, PassageForm.PARAGRAPH)


def _lines(passage: SkillPassage) -> list[str]:
    """Without what is only a matter of looks: bold type, line wrapping, rulers, alignment."""
    if passage.form is PassageForm.CODE:
        lines = passage.text.split("\n")
    else:
        lines = [each.replace("**", "") for each in passage.items]
        lines = [each for each in lines if not _TABLE_RULE.fullmatch(each)]
    tidy = (" ".join(_RUN.sub(r"\1\1", line).split()) for line in lines)
    return [line for line in tidy if line]


def _pack(lines: list[str]) -> Iterator[str]:
    held = ""
    for line in lines:
        for piece in _pieces(line):
            if held and len(held) + len(piece) >= WINDOW_CHARACTERS:
                yield held
                held = ""
            held = f"{held}\n{piece}" if held else piece
    if held:
        yield held


def _pieces(line: str) -> list[str]:
    return textwrap.wrap(line, WINDOW_CHARACTERS) if len(line) > WINDOW_CHARACTERS else [line]
