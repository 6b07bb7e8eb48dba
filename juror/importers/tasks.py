"""Find the tasks that imported trials ran, for their instruction and their verifier's script."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from juror.errors import JurorError
from juror.files import LITTER
from juror.importers.faults import check_verifier
from juror.importers.model import FoundTrial
from juror.importers.staging import Intake
from juror.outcomes import Outcome
from juror.tasks.load import is_task, load_task
from juror.tasks.model import Task


def task_folders(suite: Path) -> dict[str, Path]:
    """The tasks at any depth of a folder, by name. A name that several share is left out."""
    found: dict[str, list[Path]] = {}
    for place, folders, _ in os.walk(suite):
        folder = Path(place)
        folders[:] = set(folders) - LITTER
        linked = [folder / name for name in folders if (folder / name).is_symlink()]
        for task in filter(is_task, [folder, *linked]):
            found.setdefault(task.resolve().name if task == suite else task.name, []).append(task)
            if task == folder:
                folders.clear()
                break
    return {name: paths[0] for name, paths in found.items() if len(paths) == 1}


def complete_from_tasks(trials: Sequence[FoundTrial], intake: Intake) -> None:
    """Check each verifier's output, and give a log without its prompt the task's instruction."""
    given, pass_mark = intake.options.tasks, intake.options.pass_mark
    suite = given or intake.options.skills
    folders = task_folders(suite) if suite else {}
    if given and not folders:
        raise JurorError(f"{given}: holds no task. Give the folder of the tasks that were run.")
    load = cache(_load)
    for trial in trials:
        names = (trial.task, trial.task.rpartition("/")[2])
        folder = next((folders[name] for name in names if name in folders), None)
        if given and not folder:
            intake.summary.warn(f"{given}: has no task named {trial.task}, or several.")
        task = load(folder or trial.task_path)
        if trial.origin in ("harbor", "benchflow"):
            with intake.tolerating():
                check_verifier(trial.result, trial.path, task, pass_mark)
            passed = Outcome.of(trial.result.reward, pass_mark) is Outcome.PASSED
            trial.verifier_in_doubt = not (task or passed)
        if task and task.instruction and trial.lacks_instruction:
            intake.add_instruction(trial, task.instruction)


def _load(folder: Path | None) -> Task | None:
    with suppress(JurorError, OSError, ValueError):
        return load_task(folder) if folder else None
    return None
