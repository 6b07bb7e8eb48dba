"""The files in a skill's folder that are no part of it: ``.env*``, and what git ignores."""

import logging
import os
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from juror.files import LITTER, list_files
from juror.skills.find import find_skills
from juror.skills.gitignore import GitIgnore
from juror.skills.load import entry_among

_TEMPLATES = (".example", ".sample", ".template", ".dist")
#: A file of this name marks a folder for ``mark_as_copies``.
_COPIES = ".juror-copies"
#: Juror's own examples may be installed in a project whose rules are not meant for them.
_INSTALLED = Path(__file__).resolve().parents[1]
_NAMES_SHOWN = 5
_log = logging.getLogger(__name__)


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
        self._real_folder = cache(Path.resolve)
        self._git = None
        if not any(up == _INSTALLED or (up / _COPIES).exists() for up in self._folder.parents):
            self._git = GitIgnore(root.resolve() if root else self._folder)
            entry = entry_among(path.name for path in folder.iterdir())
            self._git.drop_rules_against(self._folder / (entry or ""))
            if wanted:
                self._git.drop_rules_against(wanted.resolve())

    def reason(self, path: Path) -> str | None:
        """Why this file or folder is left out. A link is judged by its target too."""
        places = [self._real_folder(path.parent) / path.name]
        if path.is_symlink():
            places.append(Path(os.path.realpath(path)))
        if any(self._is_env(place) and not self._is_template(place) for place in places):
            return "may hold secrets"
        if self._git and any(map(self._git.ignores, places)):
            return "is ignored by git"
        return None

    def _is_env(self, path: Path) -> bool:
        """Whether it is named ``.env*``, or lies in such a folder that does not hold the skill."""
        return any(
            name.lower().startswith(".env") and path.parts[:depth] != self._folder.parts[:depth]
            for depth, name in enumerate(path.parts, 1)
        )

    def _is_template(self, path: Path) -> bool:
        """A file such as ``.env.example``, which the skill's own text tells of."""
        if not (path.name.lower().endswith(_TEMPLATES) and path.is_file()):
            return False
        texts = (name for name in list_files(self._folder) if name.lower().endswith(".md"))
        return any(os.fsencode(path.name) in (self._folder / name).read_bytes() for name in texts)


def private_paths(root: Path) -> set[str]:
    """The files and whole folders to leave out of a skill or a folder of skills, by path."""
    skills = set(find_skills(root))
    found = _walk(root, PrivateFiles(root)) if root in skills else _around(root, skills)
    return {path.relative_to(root).as_posix() for path in found}


def report_left_out(folder: Path, names: Collection[str]) -> None:
    if names:
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        listed = ", ".join(sorted(names)[:_NAMES_SHOWN]) + more
        _log.warning("%s: left out, as git-ignored or named .env*: %s.", folder, listed)


def _around(root: Path, skills: set[Path]) -> Iterator[Path]:
    """In a folder that is no skill. Each skill below it is kept, even one that git ignores."""
    above_skills = {parent for skill in skills for parent in skill.parents}
    loose, pending = PrivateFiles(root), _children(root)
    while pending:
        path = pending.pop()
        if path in skills:
            yield from _walk(path, PrivateFiles(path, root))
        elif path not in above_skills and loose.reason(path):
            yield path
        elif not path.is_symlink():
            pending += _children(path)


def _walk(folder: Path, private: PrivateFiles) -> Iterator[Path]:
    for path in _children(folder):
        if private.reason(path):
            yield path
        elif not path.is_symlink():
            yield from _walk(path, private)


def _children(path: Path) -> list[Path]:
    return [child for child in path.iterdir() if child.name not in LITTER] if path.is_dir() else []
