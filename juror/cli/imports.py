"""``juror import``: trials that were run elsewhere."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from juror.cli.options import ApiBase, Budget, Db, Json, Judges, PassMark

if TYPE_CHECKING:
    from juror.importers.model import ImportSummary, RunChange

_MOST_LINES = 20
_NO_JUDGE = "no judge, so uptake is not measured (--judge MODEL)"


def register(app: typer.Typer) -> None:
    app.command("import")(import_trials)


def _named(flag: str, metavar: str, text: str) -> object:
    return Option(flag, metavar=metavar, help=text)


def import_trials(
    paths: Annotated[list[Path], Argument(metavar="PATH", help="Files or folder trees.")],
    condition: Annotated[
        str | None, _named("--condition", "NAME", "The condition that these trials ran under.")
    ] = None,
    skills: Annotated[
        Path | None, _named("--skills", "DIR", "The skills that the agent had, or their suite.")
    ] = None,
    tasks: Annotated[
        Path | None, _named("--tasks", "SUITE", "The tasks that were run, for their instructions.")
    ] = None,
    run: Annotated[
        str | None, _named("--run", "ID", "The imported run to add to, or a name for a new one.")
    ] = None,
    task: Annotated[str | None, _named("--task", "NAME", "The task of these logs.")] = None,
    layout: Annotated[
        str | None, _named("--layout", "PATTERN", "Names from paths, as in '{condition}/{task}'.")
    ] = None,
    reward: Annotated[
        str | None, _named("--reward", "NAME", "Which of several rewards or columns counts.")
    ] = None,
    pass_mark: PassMark = None,
    decimal: Annotated[
        str | None, _named("--decimal", "MARK", "A table's decimal mark, '.' or ','.")
    ] = None,
    judge: Judges = None,
    api_base: ApiBase = None,
    budget: Budget = None,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Import Harbor or BenchFlow jobs, agent logs, ATIF files or a table of results."""
    from dataclasses import asdict

    from juror.cli.output import print_json, warn
    from juror.cli.progress import display
    from juror.importers.importing import run_import
    from juror.importers.model import Options
    from juror.settings import load_settings

    settings = load_settings(db=db, judge=judge, api_base=api_base, budget=budget)
    options = Options(run, condition, task, layout, skills, tasks, reward, decimal, pass_mark)
    with display() as observer:
        summary = run_import(paths, options, settings, observer)
    for messages in (summary.damaged, summary.warnings):
        for message in messages[:_MOST_LINES]:
            warn(message)
        if len(messages) > _MOST_LINES:
            warn(f"... and {len(messages) - _MOST_LINES} more; --json lists them all.")
    if as_json:
        print_json(asdict(summary))
    else:
        _print(summary, settings.db)


def _print(summary: "ImportSummary", db: Path) -> None:
    from juror.cli.output import next_report, print_table
    from juror.report.text import printable

    for change in summary.runs:
        print(printable(_headline(change)))
        rows = [(name, count, change.errors[name]) for name, count in change.trials.items()]
        print_table(("condition", "trials", "without a reward"), rows)
        if change.trajectories:
            judge = f"judge: {change.judge}" if change.judge else _NO_JUDGE
            print(f"Analysed {change.trajectories} trajectories; {printable(judge)}.")
        print(next_report(change.run_id, db))


def _headline(change: "RunChange") -> str:
    counts = {
        "added": change.added,
        "updated": change.updated,
        "removed": change.removed,
        "already there": change.unchanged,
    }
    told = ", ".join(f"{n} {what}" for what, n in counts.items() if n or what == "added")
    skills = "; skills recorded" if change.skills_changed else ""
    return f"{'New run' if change.new else 'Run'} {change.run_id}: {told}{skills}."
