"""The files in a skill's folder that are no part of it: ``.env*``, and what git ignores."""

import logging
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from juror.files import LITTER, list_files
from juror.skills.find import find_skills
from juror.skills.gitignore import GitIgnore
from juror.skills.load import entry_among

_TEMPLATES = (".example", ".sample", ".template", ".dist")
#: A file of this name marks a folder for ``mark_as_copies``.
_COPIES = ".juror-copies"
_NAMES_SHOWN = 5
_log = logging.getLogger(__name__)


def is_env_file(name: str) -> bool:
    """Whether a relative path is, or lies in, something named ``.env*``."""
    return any(part.lower().startswith(".env") for part in name.split("/"))


def mark_as_copies(folder: Path) -> None:
    """Say that git ignores nothing in here: it came from a commit, or was filtered already.

    Away from its repository, a tracked file that matches a rule would look like an ignored one.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _COPIES).touch()


class PrivateFiles:
    """Those of one skill, or of a folder that is none. ``root`` is the folder that the user gave.

    A rule that ignores the skill's own ``SKILL.md`` (or the file ``wanted``), such as ``.claude/``
    or ``*``, cannot tell its private files from the others. It is disregarded; the rest hold.
    """

    def __init__(self, folder: Path, root: Path | None = None, wanted: Path | None = None) -> None:
        self._folder = folder.resolve()
        self._git = None
        if not any((up / _COPIES).exists() for up in self._folder.parents):
            self._git = GitIgnore(root.resolve() if root else self._folder)
            entry = entry_among(path.name for path in folder.iterdir())
            self._git.drop_rules_against(self._folder / (entry or ""))
            if wanted:
                self._git.drop_rules_against(wanted.resolve())

    def reason(self, path: Path) -> str | None:
        """Why this file or folder is left out. A link is judged by its target too."""
        places = {path.parent.resolve() / path.name, Path(os.path.realpath(path))}
        for place in places:
            if is_env_file(os.path.relpath(place, self._folder)) and not self._is_template(place):
                return "may hold secrets"
        if self._git and any(map(self._git.ignores, places)):
            return "is ignored by git"
        return None

    def _is_template(self, path: Path) -> bool:
        """A file such as ``.env.example``, which the skill's own text tells of."""
        if not (path.name.lower().endswith(_TEMPLATES) and path.is_file()):
            return False
        texts = (name for name in list_files(self._folder) if name.lower().endswith(".md"))
        return any(os.fsencode(path.name) in (self._folder / name).read_bytes() for name in texts)


def private_paths(root: Path) -> set[str]:
    """The files and whole folders to leave out of a skill or a folder of skills, by path."""
    skills = set(find_skills(root))
    if root in skills:
        found = _walk(root, PrivateFiles(root))
    else:
        found = _around(root, root, skills, PrivateFiles(root))
    return {path.relative_to(root).as_posix() for path in found}


def report_left_out(folder: Path, names: Collection[str]) -> None:
    if names:
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        listed = ", ".join(sorted(names)[:_NAMES_SHOWN]) + more
        _log.warning("%s: left out, as git-ignored or named .env*: %s.", folder, listed)


def _around(folder: Path, root: Path, skills: set[Path], loose: PrivateFiles) -> Iterator[Path]:
    """In a folder that is no skill. Each skill below it is kept, even one that git ignores."""
    on_the_way = {parent for skill in skills for parent in skill.parents}
    for path in _children(folder):
        if path in skills:
            yield from _walk(path, PrivateFiles(path, root))
        elif path in on_the_way:
            yield from _around(path, root, skills, loose)
        elif loose.reason(path):
            yield path
        elif not path.is_symlink():
            yield from _walk(path, loose)


def _walk(folder: Path, private: PrivateFiles) -> Iterator[Path]:
    for path in _children(folder):
        if private.reason(path):
            yield path
        elif not path.is_symlink():
            yield from _walk(path, private)


def _children(path: Path) -> list[Path]:
    return [child for child in path.iterdir() if child.name not in LITTER] if path.is_dir() else []
