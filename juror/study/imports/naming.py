"""Give trials the task, the condition and the skills that the user named."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from juror.errors import JurorError
from juror.skills.find import find_skills
from juror.study.imports.intake import Intake
from juror.study.imports.model import Found, Options

_FIELDS = {"{task}": "(?P<task>[^/]+?)", "{condition}": "(?P<condition>[^/]+?)", "*": "[^/]*"}


def check_options(options: Options) -> None:
    for flag in ("run", "condition", "task", "reward"):
        value = getattr(options, flag)
        if value is not None and not (value.strip() and value.isprintable()):
            raise JurorError(f"--{flag}: give a name, on one line.")
    if options.decimal not in (None, ".", ","):
        raise JurorError("--decimal: give '.' or ','.")
    if options.layout is not None:
        _pattern(options.layout)
    if options.skills is not None and not find_skills(options.skills):
        raise JurorError(
            f"{options.skills}: holds no SKILL.md. Give the skills that the agent had."
        )


def apply_names(root: Path, trials: Sequence[Found], options: Options) -> None:
    """``--layout``, then ``--task`` and ``--condition``, take the place of the defaults."""
    stated = sorted({trial.condition for trial in trials if trial.stated})
    if options.condition and len(stated) > 1:
        raise JurorError(
            f"{root}: names its own conditions ({', '.join(stated[:5])}), which --condition "
            "would merge. Leave it out, or import one condition at a time."
        )
    if options.task and any(trial.origin != "log" for trial in trials):
        raise JurorError(f"{root}: names its own tasks. --task is for logs; leave it out.")
    for trial in trials:
        names = _from_layout(root, trial, options.layout) if options.layout else {}
        if trial.origin == "log":
            trial.task = options.task or names.get("task", trial.task)
        if condition := options.condition or names.get("condition"):
            trial.condition, trial.stated = condition, True


def _pattern(layout: str) -> re.Pattern[str]:
    parts = re.split(r"(\{\w*\}|\*)", layout.strip("/"))
    fields = [part for part in parts if part.startswith("{")]
    if not fields or len(set(fields)) < len(fields) or set(fields) - _FIELDS.keys():
        raise JurorError(
            "--layout: use {task} or {condition} once each, as in '{condition}/{task}'."
        )
    return re.compile("".join(_FIELDS.get(part, re.escape(part)) for part in parts) + "(?:/|$)")


def _from_layout(root: Path, trial: Found, layout: str) -> dict[str, str]:
    base = root if root.is_dir() else root.parent
    relative = trial.path.relative_to(base).as_posix().encode(errors="replace").decode()
    stem = relative.removesuffix(trial.path.suffix) if trial.path.is_file() else relative
    pattern = _pattern(layout)
    if not (match := pattern.match(stem) or pattern.match(relative)):
        raise JurorError(f"{trial.path}: '{relative}' does not fit --layout '{layout}'.")
    return match.groupdict()


def apply_skills(trials: Sequence[Found], intake: Intake) -> None:
    """Leave each trial with a folder of its skills, or with none where they are unknown."""
    given = intake.options.skills

    @cache
    def usable(folder: Path) -> Path | None:
        skills = find_skills(folder) if folder.is_dir() else []
        if folder in skills:
            return intake.as_skills_folder(folder)
        return folder if skills else None

    by_task = given is not None and any(_own_folder(given, trial) for trial in trials)
    for trial in trials:
        folder = trial.skills
        if folder and not folder.resolve().is_relative_to(trial.path.resolve()):
            folder = None
        if given:
            folder = _own_folder(given, trial) if by_task else given
        trial.skills = usable(folder) if folder and trial.condition != "none" else None
        if given and not trial.skills and trial.condition != "none":
            intake.summary.warn(f"{given}: has no skills for {trial.task} in {trial.condition}.")
    if given and all(trial.condition == "none" for trial in trials):
        raise JurorError(
            "--skills: the condition none has no skills. Name another with --condition."
        )


def _own_folder(root: Path, trial: Found) -> Path | None:
    """Where a suite, a folder of variants, or a tree like that of the logs has a task's skills."""
    groups = [folder.name for folder in trial.path.parents[:2]] if trial.origin == "log" else []
    for task in filter(_is_plain, (trial.task, trial.task.rpartition("/")[2], *groups)):
        places = [f"{task}/environment/skills", f"{task}/skills", task]
        if _is_plain(trial.condition):
            places = [f"{task}/{trial.condition}", f"{trial.condition}/{task}", *places]
        if place := next((place for place in places if _holds_skills(root / place)), None):
            return root / place
    if _is_plain(trial.condition) and _holds_skills(root / trial.condition):
        return root / trial.condition
    return None


def _is_plain(name: str) -> bool:
    return bool(re.fullmatch(r"[^/\0]{1,200}", name)) and name not in (".", "..")


def _holds_skills(folder: Path) -> bool:
    """A folder of skills, and not a skill that happens to be named like the task."""
    skills = find_skills(folder) if folder.is_dir() else []
    return folder not in skills and any(skill.parent == folder for skill in skills)
