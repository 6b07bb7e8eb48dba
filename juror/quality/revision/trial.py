"""The commands that put a revision to the test."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from juror.settings import Settings
from juror.skills.find import find_skills
from juror.tasks.evals import evals_file
from juror.tasks.load import is_task


@dataclass(frozen=True)
class Trial:
    #: To be run first, if the skill has nothing to be tested on.
    setup: str | None
    command: str
    notes: list[str]


def plan_trial(original: Path, revised: Path, out: Path, settings: Settings) -> Trial:
    """On the suite that the user named, else the skill's evals, else its task."""
    setup, notes = None, []
    task = _task_of(original)
    if "tasks" in settings.model_fields_set:
        suite = settings.tasks
    elif evals_file(original):
        suite = _written(original)
    elif task:
        suite = _written(task)
        if len(find_skills(original.resolve().parent)) > 1:
            notes.append(
                "Both conditions give the agent this skill alone, without the task's others."
            )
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
    return Trial(setup, shlex.join([*words, "--these-tasks"]), notes)


def _task_of(skill: Path) -> Path | None:
    above = skill.resolve().parents
    places = [above[depth] for depth in (1, 2) if depth < len(above) and above[0].name == "skills"]
    return next((folder for folder in places if is_task(folder)), None)


def _written(path: Path) -> str:
    """So that it cannot be taken for a flag, a home folder or the name of a suite."""
    here = Path.cwd()
    short = path.relative_to(here) if path.is_relative_to(here) else path
    return str(short) if short.is_absolute() or not short.parts else f"./{short}"
