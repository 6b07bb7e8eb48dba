"""The commands that put a revision to the test."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from juror.settings import Settings
from juror.tasks.evals.find import find_evals, is_skill
from juror.tasks.load import is_task
from juror.tasks.snapshots import copy_skill


@dataclass(frozen=True)
class TrialCommands:
    #: To be run first, if the skill has nothing to be tested on.
    setup: str | None
    command: str
    notes: list[str]


def prepare_trial(original: Path, revised: Path, out: Path, settings: Settings) -> TrialCommands:
    """On the suite that the user named, else the skill's evals, else its task."""
    setup, notes = None, []
    named, evals, task = (
        "tasks" in settings.model_fields_set,
        find_evals(original),
        _task_of(original),
    )
    if task and (named or not evals):
        suite = settings.tasks if named else _written(task)
        if _copy_neighbours(original, revised, settings):
            original, revised = original.resolve().parent, revised.parent
            notes.append("The task needs its other skills too, so they lie beside the revision.")
    elif named or evals:
        suite = settings.tasks if named else _written(original)
    else:
        suite = _written(out / "trial-task")
        setup = shlex.join(["juror", "tasks", "new", suite, "--skill", _written(original)])
        notes.append(
            "The skill has no evals, so the first command makes a sample task. Put your own "
            "instruction and checks in it: the sample says nothing about your skill."
        )
    conditions = f"old={_written(original)},new={_written(revised)}"
    if conditions.count(",") > 1:
        notes.append("--conditions takes no path with a comma: rename that folder first.")
    words = ["juror", "run", "--tasks", suite, "--conditions", conditions, "--baseline", "old"]
    words += ["--model", settings.model or "MODEL"]
    words += ["--api-base", settings.api_base] if settings.api_base else []
    return TrialCommands(setup, shlex.join([*words, "--these-tasks"]), notes)


def _copy_neighbours(original: Path, revised: Path, settings: Settings) -> bool:
    """A condition replaces all of a task's skills. Without the others, both arms would fail."""
    home = original.resolve()
    neighbours = [each for each in home.parent.iterdir() if each != home and is_skill(each)]
    for each in neighbours:
        copy_skill(each, revised.parent / each.name, settings)
    return bool(neighbours)


def _task_of(skill: Path) -> Path | None:
    above = skill.resolve().parents
    places = [above[depth] for depth in (1, 2) if depth < len(above) and above[0].name == "skills"]
    return next((folder for folder in places if is_task(folder)), None)


def _written(path: Path) -> str:
    """So that it cannot be taken for a flag, a home folder or the name of a suite."""
    here = Path.cwd()
    short = path.relative_to(here) if path.is_relative_to(here) else path
    return str(short) if short.is_absolute() or not short.parts else f"./{short}"
