"""The report in a terminal. It closes with the verdict."""

import os

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from juror.report.ablation import parts_table
from juror.report.expectations import expectation_table, summary_lines
from juror.report.model import Note, Report
from juror.report.numbers import counted
from juror.report.table import Table
from juror.report.tables import describe_run, report_tables, study_sentences
from juror.report.text import one_line
from juror.report.triggers import query_table
from juror.stats.effects import Decision

_NARROW = 12
_MOST_EXPECTATIONS = 16
_MOST_QUERIES = 24
_NOTES_FOR_AUTHORS = {
    *("errors", "flags", "model_graded", "these_tasks", "topped_up", "stopped_early")
}
_STYLES = {Decision.BETTER: "bold green", Decision.WORSE: "bold red"}


def print_report(report: Report, *, full: bool = False, brief: bool = False) -> None:
    console = Console(highlight=False)
    if (report.expectations or report.triggers or report.parts) and not full:
        _print_evals(console, report)
        return
    say(console, f"Run {report.run.id}", "bold")
    for line in describe_run(report):
        say(console, line)
    for table in report_tables(report, full=full, brief=brief):
        print_table(console, table)
    if brief and (report.files or report.breakdowns):
        console.print()
        say(console, "`juror report` adds tables by group of tasks and by file.", "dim")
    if report.notes:
        console.print()
    for note in report.notes:
        say_note(console, note)
    console.print()
    _print_verdicts(console, report)


def _print_evals(console: Console, report: Report) -> None:
    """About one screen, for a skill's author."""
    who = " with ".join(filter(None, (report.run.agent, report.run.model)))
    trials = counted(sum(each.trials for each in report.conditions), "trial")
    say(console, f"Run {report.run.id}: {trials} by {who}", "bold")
    if report.parts:
        print_table(console, parts_table(report.parts))
    elif report.triggers:
        print_table(console, query_table(report.triggers, _MOST_QUERIES))
    else:
        print_table(console, expectation_table(report, _MOST_EXPECTATIONS))
    console.print()
    for line in summary_lines(report):
        say(console, line)
    for note in report.notes:
        if note.warning or note.kind in _NOTES_FOR_AUTHORS:
            say_note(console, note)
    if report.verdicts or not report.triggers:
        console.print()
        _print_verdicts(console, report)


def _print_verdicts(console: Console, report: Report) -> None:
    for verdict in sorted(report.verdicts, key=lambda verdict: verdict.primary):
        say(
            console,
            verdict.sentence,
            _STYLES.get(verdict.decision, "bold") if verdict.primary else "",
        )
    if not report.verdicts:
        say(console, report.headline, "bold")
    if sentences := study_sentences(report):
        console.print()
        for sentence in sentences:
            say(console, sentence, "bold")


def say(console: Console, text: str, style: str = "") -> None:
    """Print one line. The terminal wraps it, so that it can be searched for and copied whole."""
    console.print(Text(one_line(text), style), soft_wrap=True)


def say_note(console: Console, note: Note) -> None:
    if note.warning:
        say(console, f"Warning: {note.text}", "yellow")
    else:
        say(console, f"Note: {note.text}")


def print_table(console: Console, table: Table) -> None:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    header = [one_line(name) for name in table.header]
    widths = [
        max((len(row[index]) for row in table.rows if len(row) > index), default=0)
        for index in range(len(header))
    ]
    wanted = sum(max(len(name), width) + 2 for name, width in zip(header, widths, strict=True))
    if not console.is_terminal and "COLUMNS" not in os.environ:
        console.width = max(console.width, 2 * wanted)  # In a pipe, each row stays on one line.
    for name in header[: table.text_columns]:
        grid.add_column(Text(name), overflow="fold")
    for name, width in list(zip(header, widths, strict=True))[table.text_columns :]:
        # To make room, headings wrap first and then names fold. Figures never do.
        heading = min(_NARROW, max(map(len, name.split()), default=0))
        room = max(width, heading if wanted > console.width else cell_len(name))
        grid.add_column(Text(name), justify="right", overflow="fold", width=room)
    indent = 2 if any(len(row) == 1 for row in table.rows) else 0
    for first, *rest in table.rows:
        label = (
            Padding.indent(Text(one_line(first)), indent) if rest else Text(one_line(first), "bold")
        )
        grid.add_row(label, *(Text(one_line(cell)) for cell in rest))
    console.print()
    say(console, table.title, "bold")
    console.print(grid)
    if table.caption:
        say(console, table.caption, "dim")
