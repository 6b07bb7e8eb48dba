"""A draft of ``SKILL.md``: a model's description and body under the author's other fields."""

import re
from dataclasses import replace

import yaml

from juror.quality.fields import description_field, first_body_line, inside
from juror.skills.contents import Contents
from juror.skills.document import Document
from juror.skills.frontmatter import split_frontmatter
from juror.skills.load import Skill

_LEAST_ROOM = 2500


def full_text(skill: Skill) -> str:
    return skill.frontmatter.text + skill.body


def room_to_grow(skill: Skill) -> int:
    """In characters. An agent reads it all, and the author must confirm all that is new."""
    return max(_LEAST_ROOM, len(skill.body) // 2)


def redraft(original: Skill, description: str, body: str) -> Skill:
    """The skill as it would be read back, were the draft saved in the original's place."""
    head = original.frontmatter.text
    if description.split() != original.description.split():
        head = _with_description(original, " ".join(description.split()))
    gap = re.match(r"\n*", original.body)
    frontmatter, body = split_frontmatter(
        (head and head.rstrip("\n") + "\n") + (gap[0] if gap else "") + body.strip("\n") + "\n"
    )
    return replace(
        original, description=frontmatter.get("description"), body=body, frontmatter=frontmatter
    )


def with_entry(source: Contents, draft: Skill) -> Contents:
    """All of the skill, with the draft as its ``SKILL.md``."""
    entry = Document(source.entry, draft.body, first_body_line(draft), source.code)
    documents = source.documents | {source.entry: entry}
    return replace(source, frontmatter=draft.frontmatter.text, documents=documents)


def _with_description(skill: Skill, description: str) -> str:
    """Only that field is written anew: the other fields and the author's comments stay."""
    if not skill.frontmatter.text:
        return f"---\n{_field('name', skill.name)}\n{_field('description', description)}\n---\n"
    text, written = skill.frontmatter.text, _field("description", description)
    if field := description_field(skill):
        return text[: field.start] + written + text[field.stop :]
    end = len(inside(skill.frontmatter))
    return f"{text[:end]}{written}\n{text[end:]}"


def _field(key: str, value: str) -> str:
    return yaml.safe_dump({key: value}, allow_unicode=True, width=2**30).rstrip("\n")
