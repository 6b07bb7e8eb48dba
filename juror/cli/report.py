"""``juror report``: what a run shows, for a terminal, a program, a browser, a sheet or a paper."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
    paper: Annotated[
        Path | None,
        Option("--paper", metavar="DIR", help="Write LaTeX tables, figures and methods."),
    ] = None,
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
    if paper and (paper == STDOUT or paper.is_file()):
        raise JurorError(f"--paper: writes several files, so name a folder, not {paper}.")
    needs_trials = run or against or markdown or csv or paper or as_json
    if not needs_trials and _report_without_trials(db, html):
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
    if paper:
        _, chosen = _choices(db, baseline=baseline, these_tasks=these_tasks)
        _write_paper(paper, store, found, chosen | {"pass_mark": pass_mark}, documents, full=full)
    write_documents(documents)
    if as_json:
        print_json(asdict(found))
    elif not (documents or paper):
        print_report(found, full=full)


def _write_paper(
    folder: Path,
    store: "Store",
    found: "Report",
    choices: dict[str, Any],
    other_outputs: Iterable[Path],
    *,
    full: bool,
) -> None:
    from juror.cli.output import note
    from juror.report.numbers import counted
    from juror.report.paper.folder import RECORD, write_folder
    from juror.report.paper.render import render_paper
    from juror.report.paper.study import read_study

    paper = render_paper(read_study(store, found, **choices), full=full)
    if folder.resolve() in (each.resolve() for each in other_outputs):
        raise JurorError(f"{folder}: two outputs would go there. Give each its own name.")
    targets = [folder / name for name in (*paper.files, RECORD)]
    check_targets([*other_outputs, *targets], store, as_json=False)
    removed = write_folder(folder, paper.files)
    for each in (each for each in found.notes if each.warning and each.kind != "split_import"):
        note(f"Warning: {each.text}")
    for remark in paper.remarks:
        note(remark)
    if removed:
        note(f"Removed {counted(len(removed), 'file')} of an earlier export.")
    made = f"{counted(paper.tables, 'table')}, {counted(paper.figures, 'figure')} and the methods"
    note(f"Wrote {made} to {folder}. To see them all, run `pdflatex preview` there.")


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
    from juror.store.database import Store

    db, chosen = _choices(
        db, baseline=baseline, metric=metric, margin=margin, these_tasks=these_tasks
    )
    if against:
        chosen["baseline"] = baseline
    store = Store(db)
    return store, build_report(
        store, run, against=against, pass_mark=pass_mark, skill=skill, **chosen
    )


def _choices(db: Path | None, **flags: object) -> tuple[Path, dict[str, Any]]:
    """The database, and those of these settings that a flag, a variable or the file chooses."""
    from juror.settings import load_settings

    settings = load_settings(db=db, **flags)
    return settings.db, settings.model_dump(include=set(flags), exclude_unset=True)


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
