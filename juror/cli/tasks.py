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
    """List a suite's tasks and their skills."""
    from juror.cli.output import note, print_json, print_table, warn
    from juror.settings import load_settings
    from juror.tasks.suites import resolve_suite

    suite = resolve_suite(load_settings(tasks=tasks, task=task))
    for message in suite.notes:
        warn(message)
    for name, reason in suite.broken.items():
        warn(f"{name} is left out: {reason}")
    if as_json:
        print_json([_describe(found) for found in suite.tasks])
        return
    rows = [
        (found.name, ", ".join(_skills(found)), found.category, found.difficulty, _remark(found))
        for found in suite.tasks
    ]
    print_table(["task", "skills", "category", "difficulty", "note"], rows)
    commit = f" at commit {suite.commit[:12]}" if suite.commit else ""
    note(f"{len(rows)} {'task' if len(rows) == 1 else 'tasks'} in {suite.name}{commit}")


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


def _describe(task: "Task") -> dict[str, object]:
    return {
        "name": task.name,
        "skills": _skills(task),
        "path": str(task.path),
        "category": task.category,
        "difficulty": task.difficulty,
        "tags": task.tags,
        "has_oracle": task.solution is not None,
        "model_graded": bool(task.expectations),
        "unsupported": task.unsupported,
    }


def _skills(task: "Task") -> list[str]:
    from juror.skills.find import find_skills

    return [folder.name for folder in find_skills(task.skills)] if task.skills else []


def _remark(task: "Task") -> str:
    if task.unsupported:
        return f"cannot run: needs {', '.join(task.unsupported)}"
    return "model-graded" if task.expectations else "" if task.solution else "no oracle"
