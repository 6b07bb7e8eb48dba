"""The skills that one trial was given: their files, and where each source section lies."""

import posixpath
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from juror.errors import JurorError
from juror.files import list_files, read_text
from juror.skills.load import load_skill
from juror.variants.sections import section_map

_CODE = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".r", ".jl", ".ps1")


class Resource(NamedTuple):
    """A file of a skill."""

    #: The skill's folder, relative to the folder of skills.
    skill: str
    path: str

    @property
    def is_root(self) -> bool:
        return self.path.lower() == "skill.md"

    def __str__(self) -> str:
        return f"{self.skill}/{self.path}"


class FileRole(StrEnum):
    ROOT = "root"
    REFERENCE = "reference"
    HELPER = "helper"
    ASSET = "asset"


@dataclass
class Catalog:
    folder: Path
    #: By path in ``folder``.
    resources: Mapping[str, Resource]
    #: The ids of all sections of the source.
    sections: Sequence[str] = ()
    #: For each file of prose, the source section of each line that has one, counted from 0.
    line_sections: Mapping[Resource, Mapping[int, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        #: Each skill's ``SKILL.md``.
        self.skills = {file.skill: file for file in self.resources.values() if file.is_root}
        self._lines: dict[Resource, Sequence[str] | None] = {}
        self._names: dict[str, str] = {}
        for skill in self.skills:
            with suppress(JurorError):
                self._names[load_skill(self.folder / skill).name] = skill
        self._names |= {posixpath.basename(skill): skill for skill in self.skills}
        self._names |= {skill: skill for skill in self.skills}

    def skill_named(self, name: str) -> str | None:
        """Agents name a skill by its folder or by its frontmatter."""
        return self._names.get(name)

    def lines(self, resource: Resource) -> Sequence[str] | None:
        """``None`` for a file that is missing, too large or not text."""
        if resource not in self._lines:
            text = "\0"
            with suppress(JurorError):
                if str(resource) in self.resources:
                    text = read_text(self.folder / str(resource))
            self._lines[resource] = None if "\0" in text else text.split("\n")
        return self._lines[resource]

    def role(self, resource: Resource) -> FileRole:
        name = resource.path.lower()
        if resource.is_root:
            return FileRole.ROOT
        if resource in self.line_sections:
            return FileRole.REFERENCE
        is_helper = name.endswith(_CODE) or (
            name.startswith(("scripts/", "bin/")) and "." not in name
        )
        return FileRole.HELPER if is_helper else FileRole.ASSET


def read_catalog(folder: Path, evidence: Path | None = None) -> Catalog:
    """Read a folder of skills. ``evidence`` holds its manifests, if juror built it."""
    names = list_files(folder)
    skills = {posixpath.dirname(name) for name in names if name.lower().endswith("/skill.md")}
    resources = {}
    for name in names:
        skill = posixpath.dirname(name)
        while skill and skill not in skills:
            skill = posixpath.dirname(skill)
        if skill:
            resources[name] = Resource(skill, name[len(skill) + 1 :])
    mapped = section_map(folder, evidence)
    line_sections = {
        resources[name]: {
            number: span.section for span in spans for number in range(span.first - 1, span.last)
        }
        for name, spans in mapped.files.items()
        if name in resources
    }
    return Catalog(folder, resources, [section.id for section in mapped.sections], line_sections)
