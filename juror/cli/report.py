"""``juror report``: what a run shows, for a terminal, a program, a browser or a spreadsheet."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from juror.cli.options import Baseline, Db, Json, Margin, Metric, RunId, TheseTasks
from juror.cli.targets import refuse_to_overwrite
from juror.errors import JurorError

if TYPE_CHECKING:
    from juror.report.model import Report
    from juror.store.database import Store

Against = Annotated[
    str | None,
    Option("--against", metavar="ID", help="Compare each condition with its namesake in this run."),
]
Markdown = Annotated[
    Path | None, Option("--markdown", metavar="FILE", help="Write Markdown; - is stdout.")
]
Html = Annotated[
    Path | None, Option("--html", metavar="FILE", help="Write one self-contained page.")
]
PassMark = Annotated[
    float | None,
    Option("--pass-mark", metavar="X", help="For a run that has none: the least passing reward."),
]

STDOUT = Path("-")


def register(app: typer.Typer) -> None:
    app.command()(report)


def report(
    run: RunId = None,
    baseline: Baseline = None,
    metric: Metric = None,
    margin: Margin = None,
    these_tasks: TheseTasks = None,
    against: Against = None,
    pass_mark: PassMark = None,
    full: Annotated[bool, Option("--full", help="Show every comparison and every row.")] = False,
    html: Html = None,
    markdown: Markdown = None,
    csv: Annotated[
        Path | None, Option("--csv", metavar="FILE", help="Write one table as CSV; - is stdout.")
    ] = None,
    table: Annotated[
        str | None,
        Option(
            "--table",
            metavar="NAME",
            help="For --csv: contrasts, task_deltas, conditions, tasks, breakdowns or files. "
            "[default: contrasts]",
        ),
    ] = None,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Show what a run found, and what that supports."""
    from dataclasses import asdict

    from juror.cli.output import print_json
    from juror.report.markdown import render_markdown
    from juror.report.records import render_csv
    from juror.report.terminal import print_report

    if table and not csv:
        raise JurorError(
            "--table chooses what --csv writes. Add --csv FILE, or --csv - for stdout."
        )
    if not (run or against or markdown or csv or as_json) and _report_without_trials(db, html):
        return
    store, found = load_report(db, run, baseline, metric, margin, these_tasks, against, pass_mark)
    check_targets([html, markdown, csv], store, as_json=as_json)
    documents = {}
    if csv:
        documents[csv] = render_csv(found, table or "contrasts")
    if markdown:
        documents[markdown] = render_markdown(found, full=full)
    if html:
        from juror.report.html.page import render_html

        documents[html] = render_html(store, found)
    write_documents(documents)
    if as_json:
        print_json(asdict(found))
    elif not documents:
        print_report(found, full=full)


def _report_without_trials(db: Path | None, html: Path | None) -> bool:
    """Write the page of a database that holds routing runs or scores, but no trial run."""
    from juror.settings import load_settings
    from juror.store.database import Store
    from juror.store.runs import has_runs

    store = Store(load_settings(db=db).db)
    if has_runs(store):
        return False
    from juror.report.html.page import render_without_trials

    if (page := render_without_trials(store)) is None:
        return False
    if html is None:
        raise JurorError(
            f"{store.path}: holds no run of trials. See what it does hold with "
            "`juror report --html FILE`, or start one with `juror run`."
        )
    check_targets([html], store, as_json=False)
    write_documents({html: page})
    return True


def load_report(
    db: Path | None,
    run: str | None,
    baseline: str | None,
    metric: str | None,
    margin: float | None,
    these_tasks: bool | None,
    against: str | None,
    pass_mark: float | None,
    skill: str | None = None,
) -> tuple["Store", "Report"]:
    """What no flag, variable or settings file chooses is taken from the run itself."""
    from juror.report.build import build_report
    from juror.settings import load_settings
    from juror.store.database import Store

    flags = {"baseline": baseline, "metric": metric, "margin": margin, "these_tasks": these_tasks}
    settings = load_settings(db=db, **flags)
    chosen = settings.model_dump(include=set(flags), exclude_unset=True)
    if against:
        chosen["baseline"] = baseline
    store = Store(settings.db)
    return store, build_report(
        store, run, against=against, pass_mark=pass_mark, skill=skill, **chosen
    )


def check_targets(targets: Iterable[Path | None], store: "Store", *, as_json: bool) -> None:
    """Refuse, before anything is written, an output that would destroy another or the data."""
    taken = {STDOUT} if as_json else set()
    for target in filter(None, targets):
        place = target if target == STDOUT else target.resolve()
        if place in taken:
            name = "stdout" if target == STDOUT else target
            raise JurorError(f"{name}: two outputs would go there. Give each its own file.")
        if place != STDOUT and place.is_dir():
            raise JurorError(f"{target}: that is a folder. Name a file to write.")
        refuse_to_overwrite(target, store.path)
        taken.add(place)


def write_documents(documents: dict[Path, str]) -> None:
    from juror.cli.output import note
    from juror.files import write_atomically

    for target, text in documents.items():
        if target == STDOUT:
            print(text, end="")
            continue
        try:
            if target.exists() and not target.is_file():  # A pipe or a device is not replaced.
                target.write_text(text, encoding="utf-8")
            else:
                write_atomically(target.resolve(), text)
        except OSError as error:
            raise JurorError(f"{target}: cannot be written: {error.strerror}.") from error
        note(f"Wrote {target}")
