"""A1, format validity: the rules of the Agent Skills specification (agentskills.io)."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from juror.skills.document import Document
from juror.skills.load import DESCRIPTION_LENGTH, ENTRY, NAME_LENGTH, Skill, folder_name
from juror.store.scored import Remark

_COMPATIBILITY_LENGTH = 500
_ADVISED_LINES = 500
_FIELDS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
_KEY = re.compile(r"""["']?([A-Za-z_][\w -]*?)["']?[ \t]*:(?:\s|$)""")


class Rule(StrEnum):
    FILE_NAME = "file-name"
    FRONTMATTER = "frontmatter"
    YAML = "yaml"
    NAME = "name"
    NAME_FORM = "name-form"
    NAME_FOLDER = "name-folder"
    DESCRIPTION = "description"
    DESCRIPTION_LENGTH = "description-length"
    OPTIONAL_FIELDS = "optional-fields"
    BODY = "body"


#: What is missing takes the rules about it along, so that leaving a field out never pays.
_TAKES_ALONG = {
    Rule.FRONTMATTER: set(Rule) - {Rule.FILE_NAME, Rule.BODY},
    Rule.NAME: {Rule.NAME_FORM, Rule.NAME_FOLDER},
    Rule.DESCRIPTION: {Rule.DESCRIPTION_LENGTH},
}


@dataclass(frozen=True)
class Validity:
    violations: tuple[Remark, ...]
    advice: tuple[Remark, ...]

    @property
    def score(self) -> float:
        """The share of the rules that are kept."""
        broken = {Rule(each.rule) for each in self.violations if each.rule}
        kept = set(Rule).difference(broken, *(_TAKES_ALONG.get(rule, ()) for rule in broken))
        return len(kept) / len(Rule)


def check_format(skill: Skill) -> Validity:
    remarks = sorted(_remarks(skill), key=lambda each: each.line)
    return Validity(
        tuple(each for each in remarks if each.rule),
        tuple(each for each in remarks if not each.rule),
    )


def first_body_line(skill: Skill) -> int:
    return skill.frontmatter.text.count("\n") + 1


def body_document(skill: Skill) -> Document:
    """The body's blocks, with the line numbers of the file."""
    return Document(skill.entry, skill.body, first_body_line(skill))


def description_lines(skill: Skill) -> range:
    """The lines of the file that the description takes; empty, at the end, if there is none."""
    text = skill.frontmatter.text.rstrip("\n")
    lines, keys = text.split("\n"), _key_lines(text)
    starts = [line for key, line in keys if key.lower() == "description"]
    if not starts:
        return range(len(lines), len(lines))
    stop = next((line for _, line in keys if line > starts[-1]), len(lines))
    while lines[stop - 2].startswith("#") or not lines[stop - 2].strip():
        stop -= 1  # The author's comments stay.
    return range(starts[-1], stop)


def _key_lines(frontmatter: str) -> list[tuple[str, int]]:
    """The top-level keys as written, each with its line."""
    matches = enumerate(map(_KEY.match, frontmatter.split("\n")), 1)
    return [(match[1], number) for number, match in matches if match]


def _remarks(skill: Skill) -> Iterator[Remark]:
    if skill.entry != ENTRY:
        yield Remark(Rule.FILE_NAME, 1, f"the file must be named {ENTRY}, not {skill.entry}")
    if not skill.body.strip():
        yield Remark(Rule.BODY, first_body_line(skill), "there are no instructions")
    lines = (skill.frontmatter.text + skill.body).rstrip("\n").count("\n") + 1
    if lines > _ADVISED_LINES:
        advice = f"has {lines:,} lines; the specification advises at most {_ADVISED_LINES}"
        yield Remark(None, _ADVISED_LINES + 1, f"{advice}. Move detail to references/")
    if not skill.frontmatter.text:
        message = "no frontmatter: start the file with name and description between --- lines"
        yield Remark(Rule.FRONTMATTER, 1, message)
        return
    keys = _key_lines(skill.frontmatter.text)
    yield from _syntax(skill, keys)
    line_of = {key.lower(): line for key, line in keys}
    for field, check in (("name", _name), ("description", _description)):
        yield from (Remark(rule, line_of.get(field, 1), text) for rule, text in check(skill))
    for field, text in _optional_fields(skill):
        yield Remark(Rule.OPTIONAL_FIELDS, line_of.get(field, 1), text)
    if others := [key for key in skill.frontmatter.fields if key not in _FIELDS]:
        advice = f"the specification has no field {', '.join(others)}, and strict readers refuse"
        yield Remark(None, line_of.get(others[0], 1), f"{advice} others. Move them to metadata")


def _syntax(skill: Skill, keys: list[tuple[str, int]]) -> Iterator[Remark]:
    if not skill.frontmatter.text.startswith("---"):
        yield Remark(Rule.YAML, 1, "the frontmatter must start on the first line")
    if not skill.frontmatter.valid:
        message = "the frontmatter is not valid YAML: quote any value that holds ': '"
        yield Remark(Rule.YAML, 1, message)
        return
    seen = set()
    for key, line in keys:
        if key.lower() in _FIELDS and key not in _FIELDS:
            yield Remark(Rule.YAML, line, f"the key '{key}' must be in lower case")
        elif key in seen:
            yield Remark(Rule.YAML, line, f"the key '{key}' is given twice")
        seen.add(key)


def _name(skill: Skill) -> Iterator[tuple[Rule, str]]:
    written = skill.frontmatter.fields.get("name")
    if not isinstance(written, str) or not written.strip():
        yield Rule.NAME, "the name must be text" if written else "there is no name"
        return
    # As in the reference validator, letters of any script count, and macOS's forms of them.
    name, folder = (
        unicodedata.normalize("NFKC", each) for each in (written.strip(), folder_name(skill.folder))
    )
    if len(name) > NAME_LENGTH:
        yield Rule.NAME_FORM, f"the name has {len(name):,} characters; the limit is {NAME_LENGTH}"
    elif name != name.lower() or not all(part.isalnum() for part in name.split("-")):
        yield Rule.NAME_FORM, f"the name '{name}' must be lower-case words joined by single hyphens"
    if name != folder:
        yield Rule.NAME_FOLDER, f"the name '{name[:NAME_LENGTH]}' must be its folder's, '{folder}'"


def _description(skill: Skill) -> Iterator[tuple[Rule, str]]:
    written = skill.frontmatter.fields.get("description")
    if written and not isinstance(written, str):
        yield Rule.DESCRIPTION, "the description must be text: put it in quotes"
    elif not skill.description:
        yield Rule.DESCRIPTION, "there is no description"
    elif (length := len(skill.description)) > DESCRIPTION_LENGTH:
        excess = f"has {length:,} characters; the limit is {DESCRIPTION_LENGTH:,}"
        yield Rule.DESCRIPTION_LENGTH, f"the description {excess}"


def _optional_fields(skill: Skill) -> Iterator[tuple[str, str]]:
    if not skill.frontmatter.valid:
        return  # Read line by line, every value is text, whatever its author meant.
    fields = skill.frontmatter.fields
    if not isinstance(fields.get("license", ""), str):
        yield "license", "license must be text"
    needs = fields.get("compatibility", "unstated")
    if not isinstance(needs, str) or not 0 < len(needs.strip()) <= _COMPATIBILITY_LENGTH:
        yield (
            "compatibility",
            f"compatibility must be text of 1 to {_COMPATIBILITY_LENGTH} characters",
        )
    metadata = fields.get("metadata") or {}
    if not isinstance(metadata, dict) or not all(isinstance(v, str) for v in metadata.values()):
        yield "metadata", "metadata must map keys to text, with no lists or nesting"
    # The specification asks for one string; its reference validator takes a list too.
    tools = fields.get("allowed-tools", "")
    if not all(isinstance(each, str) for each in (tools if isinstance(tools, list) else [tools])):
        yield "allowed-tools", "allowed-tools must be the tools' names, separated by spaces"
