"""The report in a terminal. It closes with the verdict."""

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from juror.report.model import Note, Report
from juror.report.tables import Table, describe_run, report_tables
from juror.report.text import one_line
from juror.stats.effects import Decision

_STYLES = {Decision.BETTER: "bold green", Decision.WORSE: "bold red"}


def print_report(report: Report, *, full: bool = False) -> None:
    console = Console(highlight=False)
    say(console, f"Run {report.run.id}", "bold")
    for line in describe_run(report):
        say(console, line)
    for table in report_tables(report, full=full):
        print_table(console, table)
    if report.notes:
        console.print()
    for note in report.notes:
        say_note(console, note)
    console.print()
    for verdict in sorted(report.verdicts, key=lambda verdict: verdict.primary):
        say(
            console,
            verdict.sentence,
            _STYLES.get(verdict.decision, "bold") if verdict.primary else "",
        )
    if not report.verdicts:
        say(console, report.headline, "bold")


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
    for index, name in enumerate(table.header):
        widest = max(
            len(row[index]) for row in [("",) * (index + 1), *table.rows] if len(row) > index
        )
        if index < table.labels:
            grid.add_column(Text(one_line(name)), overflow="fold")
        else:
            # Names fold to make room; figures never do.
            grid.add_column(
                Text(one_line(name)), justify="right", overflow="fold", min_width=widest
            )
    indent = "  " if any(len(row) == 1 for row in table.rows) else ""
    for first, *rest in table.rows:
        label = Text(indent + one_line(first)) if rest else Text(one_line(first), "bold")
        grid.add_row(label, *(Text(one_line(cell)) for cell in rest))
    console.print()
    say(console, table.title, "bold")
    console.print(grid)
    if table.caption:
        say(console, table.caption, "dim")
