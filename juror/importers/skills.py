"""Find the skills that each imported trial had."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from juror.files import copy_folder
from juror.importers.model import FoundTrial, fingerprint
from juror.importers.staging import Intake
from juror.skills.find import find_skills
from juror.skills.private import mark_as_copies, private_paths, report_left_out

_Finder = Callable[[Path], list[Path]]


def skill_folders(
    trials: Sequence[FoundTrial], intake: Intake
) -> Iterator[tuple[FoundTrial, Path]]:
    """Each trial whose skills are known, with a folder of them.

    ``--skills`` holds either the skills of all trials or a folder for each task or condition.
    """
    given = intake.options.skills
    find = cache(lambda folder: find_skills(folder) if folder.is_dir() else [])
    trials = [trial for trial in trials if trial.condition != "none"]
    folders = [_own_folder(given, trial, find) if given else trial.skills for trial in trials]
    if given and not any(folders):
        folders = [given] * len(trials)
    for trial, folder in zip(trials, folders, strict=True):
        if folder and folder in find(folder):
            yield trial, _wrapped(folder.resolve(), intake.scratch)
        elif folder and find(folder):
            yield trial, folder
        elif given:
            intake.summary.warn(f"{given}: has no skills for {trial.task} in {trial.condition}.")


def _own_folder(root: Path, trial: FoundTrial, find: _Finder) -> Path | None:
    """Where a suite, a folder of variants, or a tree like that of the logs has a task's skills."""
    groups = [folder.name for folder in trial.path.parents[:2]] if trial.origin == "log" else []
    tasks = list(filter(_is_plain, (trial.task, trial.task.rpartition("/")[2], *groups)))
    arms = [trial.condition] if _is_plain(trial.condition) else []
    places = [
        *(place for t in tasks for arm in arms for place in (f"{t}/{arm}", f"{arm}/{t}")),
        *(place for t in tasks for place in (f"{t}/environment/skills", f"{t}/skills", t)),
        *arms,
    ]
    for folder in (root / place for place in places):
        # A skill that happens to be named like the task is not the task's folder.
        if folder not in find(folder) and any(skill.parent == folder for skill in find(folder)):
            return folder
    return None


def _is_plain(name: str) -> bool:
    is_name = re.fullmatch(r"[^/\0]+", name) and name not in (".", "..")
    return bool(is_name) and len(name.encode(errors="replace")) < 256


def _wrapped(skill: Path, scratch: Path) -> Path:
    """A folder of skills that holds only this one."""
    folder = scratch / "skills" / fingerprint(skill)
    if not folder.exists():
        mark_as_copies(scratch / "skills")
        report_left_out(skill, private := private_paths(skill))
        copy_folder(skill, folder / skill.name, private)
    return folder
