"""Where a skill's fields and its body lie in its file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from juror.skills.frontmatter import Frontmatter
from juror.skills.load import Skill

#: A key and its value, with the lines that follow up to the next key or comment.
_LOOSE_FIELD = re.compile(
    r"""^["']?(?P<key>[^\s#:"'-][^\n:"']*+)["']?[ \t]*+:(?=\s).*"""
    r"""(?:\n(?!#|[^\s:-][^\n:]*:\s).*)*""",
    re.M,
)


@dataclass(frozen=True)
class Field:
    """A top-level key, as written, and its value."""

    key: str
    #: Characters of the frontmatter's text.
    start: int
    stop: int
    lines: range


def fields_of(frontmatter: Frontmatter) -> list[Field]:
    text, inner = frontmatter.text, inside(frontmatter)
    try:
        spans = list(_parsed(inner) if frontmatter.valid else _loose(inner))
    except yaml.YAMLError:  # libyaml, which found it valid, allows a little more.
        spans = list(_loose(inner))
    fields, line, at = [], 1, 0
    for key, start, end in spans:
        stop = start + len(text[start:end].rstrip())
        line, at = line + text.count("\n", at, start), start
        lines = range(line, line + text.count("\n", start, stop) + 1)
        fields.append(Field(key, start, stop, lines))
    return fields


def inside(frontmatter: Frontmatter) -> str:
    """The text without its closing rule, and with blanks for its opening one."""
    return frontmatter.text.rstrip("\n").rpartition("\n")[0].replace("---", "   ", 1) + "\n"


def description_field(skill: Skill) -> Field | None:
    """Of several, the last counts."""
    fields = reversed(fields_of(skill.frontmatter))
    return next((each for each in fields if each.key.lower() == "description"), None)


def description_lines(skill: Skill) -> range:
    field = description_field(skill)
    return field.lines if field else range(1, 2)


def first_body_line(skill: Skill) -> int:
    return skill.frontmatter.text.count("\n") + 1


def _parsed(text: str) -> Iterator[tuple[str, int, int]]:
    """Events, unlike nodes, place an alias where it is written."""
    depth, key = 0, None
    for event in yaml.parse(text, yaml.BaseLoader):
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif depth == 1 and key is None:
            key = event
        elif depth == 1 and key and key.start_mark and event.end_mark:
            yield getattr(key, "value", ""), key.start_mark.index, event.end_mark.index
            key = None


def _loose(text: str) -> Iterator[tuple[str, int, int]]:
    return ((each["key"].rstrip(), *each.span()) for each in _LOOSE_FIELD.finditer(text))
