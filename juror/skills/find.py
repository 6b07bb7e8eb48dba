"""Find the skills in a folder."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from juror.errors import JurorError
from juror.files import LITTER
from juror.skills.limits import FOLDER_DEPTH, SEARCHED_FOLDERS
from juror.skills.load import entry_among

_NOT_SEARCHED = LITTER | {"node_modules", ".venv"}


@dataclass
class Search:
    skills: list[Path] = field(default_factory=list)
    #: What may be a skill but cannot be read as one, with a message that names the cause.
    refused: dict[Path, str] = field(default_factory=dict)


def folder_of(skill: Path) -> Path:
    """A user may name a skill by its ``SKILL.md``."""
    return skill.parent if skill.name.lower() == "skill.md" and skill.is_file() else skill


def find_skills(root: Path) -> list[Path]:
    """The skill folders at or under ``root``, sorted; a skill inside another is listed too."""
    return search_skills(root).skills


def search_skills(root: Path) -> Search:
    """Like ``find_skills``, and say what was passed over. Links are followed within ``root``."""
    if not root.is_dir():
        cause = "is not a folder" if root.exists() else "no such folder"
        raise JurorError(f"{root}: {cause}. Give a skill's folder, or a folder of skills.")
    search, boundary = Search(), root.resolve()
    pending: list[tuple[Path, tuple[Path, ...]]] = [(root, (boundary,))]
    for _ in range(SEARCHED_FOLDERS):
        if not pending:
            search.skills.sort()
            return search
        folder, trail = pending.pop()
        for child, real in _visit(folder, trail, search):
            pending.append((child, (*trail, real)))
    raise JurorError(f"{root}: holds over {SEARCHED_FOLDERS:,} folders. Give a smaller one.")


def link_problem(link: Path, boundary: Path) -> str | None:
    """Why a symbolic link is not followed; ``boundary`` is the resolved input folder."""
    if not Path(os.path.realpath(link)).is_relative_to(boundary):
        return "is a link that leaves the input folder"
    return None if os.path.exists(link) else "is a link that leads nowhere"  # noqa: PTH110


def _visit(folder: Path, trail: tuple[Path, ...], search: Search) -> list[tuple[Path, Path]]:
    """Record one folder, and return its subfolders with their real paths."""
    if len(trail) > FOLDER_DEPTH:
        search.refused[folder] = f"{folder}: is more than {FOLDER_DEPTH} folders deep."
        return []
    try:
        with os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing if entry.name not in _NOT_SEARCHED}
    except OSError as error:
        search.refused[folder] = f"{folder}: cannot be read: {error.strerror}."
        return []
    boundary, children = trail[0], []
    if name := entry_among(n for n, e in entries.items() if not e.is_dir(follow_symlinks=False)):
        if entries[name].is_symlink() and (problem := link_problem(folder / name, boundary)):
            search.refused[folder] = f"{folder / name}: {problem}. Put the file in its place."
        else:
            search.skills.append(folder)
    for child, entry in entries.items():
        if entry.is_dir(follow_symlinks=False):
            children.append((folder / child, trail[-1] / child))
        elif entry.is_symlink() and os.path.isdir(entry):  # noqa: PTH112 (false for a loop)
            path = folder / child
            real = path.resolve()
            if problem := link_problem(path, boundary):
                search.refused[path] = f"{path}: {problem}. Put the folder in its place."
            elif not any(seen.is_relative_to(real) for seen in trail):
                children.append((path, real))
    return children
