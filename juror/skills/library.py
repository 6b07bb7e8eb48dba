"""A folder of skills, in which a skill may hold others and point to its neighbours."""

import posixpath
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from juror.errors import JurorError
from juror.skills.contents import Contents, read_source
from juror.skills.find import search_skills
from juror.skills.load import ENTRY
from juror.skills.private import PrivateFiles
from juror.skills.tree import Tree, read_tree


@dataclass(frozen=True)
class Library:
    root: Path
    #: The skills' paths from the root, each before the skills inside it; ``.`` is the root.
    skills: tuple[str, ...]
    #: Messages about what looks like a skill but cannot be read as one.
    passed_over: tuple[str, ...] = ()

    @cached_property
    def folders(self) -> frozenset[Path]:
        return frozenset(self.root / skill for skill in self.skills)

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        """Each outermost skill, with itself and the skills inside it."""
        groups: dict[str, list[str]] = {}
        for skill in self.skills:
            head = next((path for path in _way_up(skill) if path in groups), skill)
            groups.setdefault(head, []).append(skill)
        return groups

    def owner(self, path: str) -> str | None:
        """The innermost skill that holds a path."""
        if path.startswith("../"):
            return None
        return next((each for each in _way_up(path) if self.root / each in self.folders), None)

    def tree(self, skill: str) -> Tree:
        """A skill's own files, without its private ones and those of the skills inside it."""
        outermost = next((up for up in _way_up(skill)[::-1] if self.root / up in self.folders), ".")
        private = PrivateFiles(self.root / outermost, self.root)
        return read_tree(self.root / skill, self.root, self.folders, private)

    def loose_files(self) -> Tree:
        """The files that belong to no skill."""
        return Tree() if "." in self.skills else self.tree(".")


def scan_library(root: Path) -> Library:
    search = search_skills(root)
    skills = tuple(folder.relative_to(root).as_posix() for folder in search.skills)
    # What looks like a skill among another skill's private files is one of those files.
    hidden: set[str] = set()
    for head, (_, *inner) in Library(root, skills).groups.items():
        if inner:
            private = PrivateFiles(root / head, root)
            hidden.update(skill for skill in inner if private.reason(root / skill))
    kept = tuple(skill for skill in skills if hidden.isdisjoint(_way_up(skill)))
    return Library(root, kept, tuple(sorted(search.refused.values())))


def open_library(root: Path) -> Library:
    """Like ``scan_library``, for a folder that a user named: one with no skill is refused."""
    library = scan_library(root)
    if not library.skills:
        cause = f"{root}: holds no {ENTRY}. Give a skill's folder, or a folder of skills."
        raise JurorError(library.passed_over[0] if library.passed_over else cause)
    return library


def read_skill(library: Library, skill: str) -> Contents:
    return read_source(library.root / skill, library.tree(skill), skill)


def _way_up(path: str) -> list[str]:
    way = [path]
    while path := posixpath.dirname(path):
        way.append(path)
    return [*way, "."]
