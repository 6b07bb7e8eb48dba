"""``juror tasks``: list, check, build and scaffold tasks."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from juror.cli import options, tasks_build, tasks_check

if TYPE_CHECKING:
    from juror.tasks.model import Task


def register(app: Typer) -> None:
    tasks_app = Typer(no_args_is_help=True, help="List, check, build and create tasks.")
    tasks_app.command("list")(list_tasks)
    tasks_check.register(tasks_app)
    tasks_build.register(tasks_app)
    tasks_app.command()(new)
    app.add_typer(tasks_app, name="tasks")


def list_tasks(
    tasks: options.Suite = None, task: options.TaskGlobs = None, as_json: options.Json = False
) -> None:
    """List a suite's tasks, their skills, and what would keep them from running."""
    from juror.cli.output import note, print_json, print_table, warn
    from juror.report.numbers import counted
    from juror.sandboxes.objections import foreseen_objections
    from juror.settings import load_settings
    from juror.tasks.suites import resolve_suite

    settings = load_settings(tasks=tasks, task=task)
    suite = resolve_suite(settings)
    objections = {found.name: foreseen_objections(found, settings) for found in suite.tasks}
    for message in suite.notes:
        warn(message)
    for name, reason in suite.broken.items():
        warn(f"{name} is left out: {reason}")
    if as_json:
        print_json([_describe(found, objections[found.name]) for found in suite.tasks])
        return
    rows = [
        (t.name, ", ".join(_skills(t)), t.category, t.difficulty, _remark(t, objections[t.name]))
        for t in suite.tasks
    ]
    print_table(["task", "skills", "category", "difficulty", "note"], rows)
    for name, reasons in objections.items():
        if reasons:
            warn(f"{name} would be refused: {'; '.join(reasons)}")
    commit = f" at commit {suite.commit[:12]}" if suite.commit else ""
    note(f"{counted(len(rows), 'task')} in {suite.name}{commit}")


def new(
    folder: Annotated[Path, Argument(help="The new task's folder.", show_default=False)],
    skill: Annotated[
        Path | None, Option("--skill", metavar="DIR", help="A skill to copy into the task.")
    ] = None,
) -> None:
    """Create a small working task, with a verifier and an oracle, to make your own."""
    import shlex

    from juror.cli.output import note
    from juror.settings import load_settings
    from juror.tasks.scaffold import new_task

    new_task(folder, load_settings(), skill)
    note(f"Created {folder}. Make it your own by editing:")
    note("  instruction.md     what the agent is asked to do")
    note("  environment/       the Dockerfile, the input files and the skills")
    note("  tests/verify.py    the checks that give the reward")
    note("  solution/solve.sh  one right answer")
    note(f"Then run: juror tasks check --tasks {shlex.quote(str(folder))}")


def _describe(task: "Task", objections: list[str]) -> dict[str, object]:
    return {
        "name": task.name,
        "skills": _skills(task),
        "path": str(task.path),
        "category": task.category,
        "difficulty": task.difficulty,
        "tags": task.tags,
        "has_oracle": task.solution is not None,
        "model_graded": task.model_graded,
        "unsupported": task.unsupported,
        "objections": objections,
    }


def _skills(task: "Task") -> list[str]:
    from juror.skills.find import find_skills

    return [folder.name for folder in find_skills(task.skills)] if task.skills else []


def _remark(task: "Task", objections: list[str]) -> str:
    if task.unsupported:
        return f"cannot run: needs {', '.join(task.unsupported)}"
    if objections:
        return "would be refused"
    if task.expectations:
        return "model-graded" if task.model_graded else "checked by code"
    return "" if task.solution else "no oracle"
