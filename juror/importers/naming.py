"""Check the options, and give trials the task and the condition that the user named."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from juror.errors import JurorError
from juror.importers.model import FoundTrial, Options
from juror.skills.find import find_skills

_FIELDS = {"{task}": "(?P<task>[^/]+?)", "{condition}": "(?P<condition>[^/]+?)", "*": "[^/]*"}


def check_options(options: Options) -> None:
    for flag in ("run", "condition", "task", "reward"):
        value = getattr(options, flag)
        if value is not None and not (value.strip() and value.isprintable()):
            raise JurorError(f"--{flag}: give a name, on one line.")
    if options.decimal not in (None, ".", ","):
        raise JurorError("--decimal: give '.' or ','.")
    if options.pass_mark is not None and not math.isfinite(options.pass_mark):
        raise JurorError("--pass-mark: give a number.")
    if options.layout is not None:
        _pattern(options.layout)
    if options.skills is not None and not find_skills(options.skills):
        raise JurorError(
            f"{options.skills}: holds no SKILL.md. Give the skills that the agent had."
        )


def apply_names(root: Path, trials: Sequence[FoundTrial], options: Options) -> None:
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


def _from_layout(root: Path, trial: FoundTrial, layout: str) -> dict[str, str]:
    base = root if root.is_dir() else root.parent
    relative = trial.path.relative_to(base).as_posix().encode(errors="replace").decode()
    stem = relative.removesuffix(trial.path.suffix) if trial.path.is_file() else relative
    pattern = _pattern(layout)
    if not (match := pattern.match(stem) or pattern.match(relative)):
        raise JurorError(f"{trial.path}: '{relative}' does not fit --layout '{layout}'.")
    return match.groupdict()
