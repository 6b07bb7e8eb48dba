"""A1, format validity: the rules of the Agent Skills specification (agentskills.io)."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import yaml

from juror.quality.fields import description_field, fields_of, first_body_line, inside
from juror.skills.load import DESCRIPTION_LENGTH, ENTRY, NAME_LENGTH, Skill, folder_name
from juror.store.scored import Remark

_COMPATIBILITY_LENGTH = 500
_ADVISED_LINES = 500
#: Only the slow parser explains a fault, so it gets no more characters than this.
_MOST_EXPLAINED = 4000
_FIELDS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")


class FormatRule(StrEnum):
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
    FormatRule.FRONTMATTER: set(FormatRule) - {FormatRule.FILE_NAME, FormatRule.BODY},
    FormatRule.NAME: {FormatRule.NAME_FORM, FormatRule.NAME_FOLDER},
    FormatRule.DESCRIPTION: {FormatRule.DESCRIPTION_LENGTH},
}


@dataclass(frozen=True)
class Validity:
    violations: tuple[Remark, ...]
    advice: tuple[Remark, ...]

    @property
    def score(self) -> float:
        """The share of the rules that are kept."""
        broken = {FormatRule(each.rule) for each in self.violations if each.rule}
        kept = set(FormatRule).difference(broken, *(_TAKES_ALONG.get(rule, ()) for rule in broken))
        return len(kept) / len(FormatRule)


def check_format(skill: Skill) -> Validity:
    remarks = sorted(_remarks(skill), key=lambda each: each.line)
    return Validity(
        tuple(each for each in remarks if each.rule),
        tuple(each for each in remarks if not each.rule),
    )


def _remarks(skill: Skill) -> Iterator[Remark]:
    if skill.entry != ENTRY:
        yield Remark(FormatRule.FILE_NAME, 1, f"the file must be named {ENTRY}, not {skill.entry}")
    if not skill.body.strip():
        yield Remark(FormatRule.BODY, first_body_line(skill), "there are no instructions")
    lines = (skill.frontmatter.text + skill.body).rstrip("\n").count("\n") + 1
    if lines > _ADVISED_LINES:
        advice = f"has {lines:,} lines; the specification advises at most {_ADVISED_LINES}"
        yield Remark(None, _ADVISED_LINES + 1, f"{advice}. Move detail to references/")
    if not skill.frontmatter.text:
        message = "no frontmatter: start the file with name and description between --- lines"
        yield Remark(FormatRule.FRONTMATTER, 1, message)
        return
    keys = [(each.key, each.lines.start) for each in fields_of(skill.frontmatter)]
    yield from _syntax(skill, keys)
    line_of = {key.lower(): line for key, line in keys}
    for field, check in (("name", _name), ("description", _description)):
        yield from (Remark(rule, line_of.get(field, 1), text) for rule, text in check(skill))
    for field, text in _optional_fields(skill):
        yield Remark(FormatRule.OPTIONAL_FIELDS, line_of.get(field, 1), text)
    if cut := _cut_by_comment(skill):
        advice = "YAML drops all from ' #' on as a comment. If it is none, quote the description"
        yield Remark(None, cut, advice)
    if others := [key for key in skill.frontmatter.fields if key not in _FIELDS]:
        advice = f"the specification has no field {', '.join(others)}, and strict readers refuse"
        yield Remark(None, line_of.get(others[0], 1), f"{advice} others. Move them to metadata")


def _syntax(skill: Skill, keys: list[tuple[str, int]]) -> Iterator[Remark]:
    if not skill.frontmatter.text.startswith("---"):
        yield Remark(FormatRule.YAML, 1, "the frontmatter must start on the first line")
    if not skill.frontmatter.valid:
        line, cause = _yaml_fault(inside(skill.frontmatter))
        yield Remark(FormatRule.YAML, line, f"the frontmatter is not valid YAML: {cause}")
        return
    seen = set()
    for key, line in keys:
        if key.lower() in _FIELDS and key not in _FIELDS:
            yield Remark(FormatRule.YAML, line, f"the key '{key}' must be in lower case")
        elif key in seen:
            yield Remark(FormatRule.YAML, line, f"the key '{key}' is given twice")
        seen.add(key)


def _yaml_fault(text: str) -> tuple[int, str]:
    try:
        for _ in yaml.parse(text if len(text) <= _MOST_EXPLAINED else "", yaml.BaseLoader):
            pass
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        return line, f"{error.problem}. Quote any value that holds ': ' or starts with a sign"
    except yaml.YAMLError:
        return 1, "it holds a control character"
    return 1, "it must be keys with values; quote any that holds ': ' or starts with a sign"


def _cut_by_comment(skill: Skill) -> int | None:
    """The line on which an unquoted description ends early, as in "Fix issue #12"."""
    field, text = description_field(skill), skill.frontmatter.text
    if field and text[field.stop - 1] not in "\"'" and text.startswith(" #", field.stop):
        return field.lines[-1]
    return None


def _name(skill: Skill) -> Iterator[tuple[FormatRule, str]]:
    written = skill.frontmatter.fields.get("name")
    if not isinstance(written, str) or not written.strip():
        yield FormatRule.NAME, "the name must be text" if written else "there is no name"
        return
    # As in the reference validator, letters of any script count, and macOS's forms of them.
    name, folder = (
        unicodedata.normalize("NFKC", each) for each in (written.strip(), folder_name(skill.folder))
    )
    if len(name) > NAME_LENGTH:
        yield (
            FormatRule.NAME_FORM,
            f"the name has {len(name):,} characters; the limit is {NAME_LENGTH}",
        )
    elif name != name.lower() or not all(part.isalnum() for part in name.split("-")):
        yield (
            FormatRule.NAME_FORM,
            f"the name '{name}' must be lower-case words joined by single hyphens",
        )
    if name != folder:
        yield (
            FormatRule.NAME_FOLDER,
            f"the name '{name[:NAME_LENGTH]}' must be its folder's, '{folder}'",
        )


def _description(skill: Skill) -> Iterator[tuple[FormatRule, str]]:
    written = skill.frontmatter.fields.get("description")
    if written and not isinstance(written, str):
        yield FormatRule.DESCRIPTION, "the description must be text: put it in quotes"
    elif not skill.description:
        yield FormatRule.DESCRIPTION, "there is no description"
    elif (length := len(skill.description)) > DESCRIPTION_LENGTH:
        excess = f"has {length:,} characters; the limit is {DESCRIPTION_LENGTH:,}"
        yield FormatRule.DESCRIPTION_LENGTH, f"the description {excess}"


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
