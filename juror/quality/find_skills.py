"""Which skills the paths on a command line stand for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from juror.errors import JurorError
from juror.report.numbers import counted
from juror.settings import Settings
from juror.skills.find import search_skills
from juror.skills.load import entry_among

#: Beside the database.
REVISIONS = "revisions"


@dataclass(frozen=True)
class FoundSkills:
    folders: list[Path]
    #: One name for these paths, however they were typed.
    source: str
    #: Messages about what may be a skill but cannot be read as one.
    passed_over: list[str]
    #: Messages about what was left out on purpose.
    left_out: list[str]


def skill_folder(path: Path) -> Path:
    """People name a skill by its ``SKILL.md`` too, and so do pre-commit hooks."""
    return path.parent if path.is_file() and entry_among([path.name]) else path


def find_all(paths: Sequence[Path], settings: Settings) -> FoundSkills:
    """Each skill once. juror's own copies count only if a path leads into their folder."""
    roots = [skill_folder(path) for path in paths]
    own = [settings.variants_dir, *(settings.db.parent / name for name in ("bundles", REVISIONS))]
    folders: dict[Path, Path] = {}
    copies: dict[Path, set[Path]] = {home: set() for home in own}
    passed_over: set[str] = set()
    for root in roots:
        search = search_skills(root)
        passed_over.update(search.refused.values())
        below = [home for home in own if not _plain(root).is_relative_to(_plain(home))]
        for folder in search.skills:
            if home := next((h for h in below if _plain(folder).is_relative_to(_plain(h))), None):
                copies[home].add(_plain(folder))
            else:
                folders.setdefault(_plain(folder), folder)
        if folders.keys().isdisjoint(map(_plain, search.skills)):
            which = " but juror's own copies" if search.skills else ""
            none = (
                f"{root}: holds no SKILL.md{which}. Give a skill's folder, or a folder of skills."
            )
            raise JurorError(next(iter(search.refused.values()), none))
    left_out = [
        f"{home}: is juror's own, so its {counted(count, 'skill')} got no scores. To score "
        "what is in it, name it."
        for home, inside in copies.items()
        if (count := len(inside - folders.keys()))
    ]
    source = ", ".join(sorted({_from_project(root, settings) for root in roots}))
    return FoundSkills(list(folders.values()), source, sorted(passed_over), left_out)


def _plain(path: Path) -> Path:
    """A link keeps its own name, which the format's rules are about."""
    if path.is_symlink():
        return path.parent.resolve() / path.name
    return Path(os.path.realpath(path))


def _from_project(path: Path, settings: Settings) -> str:
    """From the folder that holds ``runs/``, so that ``.`` means one place in one database."""
    project, place = settings.db.resolve().parent.parent, _plain(path)
    return str(place.relative_to(project) if place.is_relative_to(project) else place)
