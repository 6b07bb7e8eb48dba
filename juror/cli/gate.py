"""``juror gate``: a verdict on a run for CI."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from juror.cli.options import Baseline, Db, Json, Margin, Metric, RunId, TheseTasks
from juror.cli.report import (
    STDOUT,
    Against,
    Markdown,
    PassMark,
    check_targets,
    load_report,
    write_documents,
)


def register(app: typer.Typer) -> None:
    app.command()(gate)


def gate(
    run: RunId = None,
    baseline: Baseline = None,
    metric: Metric = None,
    margin: Margin = None,
    these_tasks: TheseTasks = None,
    against: Against = None,
    pass_mark: PassMark = None,
    markdown: Markdown = None,
    junit: Annotated[
        Path | None, Option("--junit", metavar="FILE", help="Write JUnit XML; - is stdout.")
    ] = None,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Exit 1 on a regression beyond the margin, or on too little evidence."""
    from dataclasses import asdict
    from functools import partial

    from juror.cli.output import console, print_json
    from juror.report.gate import (
        apply_gate,
        gate_junit,
        gate_markdown,
        runs_to_gate,
        split_for_gate,
    )
    from juror.report.model import Report
    from juror.report.terminal import say, say_note
    from juror.settings import load_settings
    from juror.store.database import Store

    store = Store(load_settings(db=db).db)

    def load(run_id: str, skill: str | None = None) -> Report:
        choices = (baseline, metric, margin, these_tasks, against, pass_mark)
        return load_report(db, run_id, *choices, skill)[1]

    reports = [
        report
        for each in runs_to_gate(store, run, against)
        for report in split_for_gate(load(each), partial(load, each))
    ]
    check_targets([markdown, junit], store, as_json=as_json)
    result = apply_gate(reports)
    documents = {markdown: gate_markdown(result, reports), junit: gate_junit(result)}
    write_documents({target: text for target, text in documents.items() if target})
    if as_json:
        print_json(asdict(result))
    else:
        out = console(stderr=STDOUT in documents)
        for warning in result.warnings:
            say_note(out, warning)
        for check in result.checks:
            say(out, check.message)
        say(out, f"Gate {result.status.words}.", "bold green" if result.passed else "bold red")
    if not result.passed:
        raise typer.Exit(1)
