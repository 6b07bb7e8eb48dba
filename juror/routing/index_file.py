"""A library as one JSON file, which any route command can read in place of its folders."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from juror.errors import JurorError, explain
from juror.files import read_text, write_atomically
from juror.routing.library import IndexedSkill, SkillLibrary

FORMAT = "juror-skill-index"
VERSION = 1
_LIMIT = 512 * 2**20
_REMEDY = "Give a folder of skills, or a file that `juror route index` wrote."


class _Skill(BaseModel):
    id: str = Field(min_length=1)
    name: str
    description: str
    body: str
    places: tuple[str, ...] = ()


class _Index(BaseModel):
    skills: list[_Skill]


def write_index(library: SkillLibrary, path: Path) -> None:
    """Only an earlier index is replaced."""
    if path.exists():
        try:
            read_index(path)
        except JurorError:
            raise JurorError(f"{path}: exists, and is no skill index. Name another file.") from None
    document = {
        "format": FORMAT,
        "version": VERSION,
        "digest": library.digest,
        "skills": [asdict(skill) for skill in library.skills],
    }
    write_atomically(path, json.dumps(document, indent=1) + "\n")


def read_index(path: Path) -> list[IndexedSkill]:
    """The library's skills, with the ids that they had in it."""
    try:
        document = json.loads(read_text(path, _LIMIT))
    except (ValueError, RecursionError) as error:
        raise JurorError(f"{path}: not valid JSON: {error}. {_REMEDY}") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise JurorError(f"{path}: not a skill index. {_REMEDY}")
    if (version := document.get("version")) != VERSION:
        raise JurorError(f"{path}: has format version {version!r}, not {VERSION}. Upgrade juror.")
    try:
        return [IndexedSkill(**dict(each)) for each in _Index.model_validate(document).skills]
    except ValidationError as error:
        raise JurorError(f"{path}: {explain(error)}. Export the index again.") from error


def as_found(skill: IndexedSkill) -> IndexedSkill:
    """Under its folder's name again, so that an index joins other inputs as its folders would."""
    folder = skill.places[0].rpartition("/")[2] if skill.places else ""
    return replace(skill, id=folder) if folder and skill.id.startswith(f"{folder}@") else skill
