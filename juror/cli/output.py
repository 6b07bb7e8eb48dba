"""Where commands print: results on stdout; progress and warnings on stderr."""

import json
import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from juror.errors import JurorError
from juror.report.text import printable


def console(*, stderr: bool = False) -> Console:
    """A console that prints users' text as it is, with no markup or emoji codes read from it."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def warn(message: str) -> None:
    console(stderr=True).print(f"warning: {printable(message)}", style="yellow", soft_wrap=True)


def note(message: str) -> None:
    console(stderr=True).print(printable(message), soft_wrap=True)


def next_report(run_id: str, db: Path, *flags: str) -> str:
    """The command that reports this very run, whatever else the database comes to hold."""
    from juror.settings import load_settings

    elsewhere = ["--db", str(db)]
    with suppress(JurorError):  # A flag of this command may have outranked a bad setting.
        if db == load_settings().db:
            elsewhere = []
    return f"Next: {shlex.join(['juror', 'report', '--run', run_id, *elsewhere, *flags])}"


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False, default=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], missing: str = "") -> None:
    """No cell is cut short. In a pipe, each row stays on one line."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title in header:
        table.add_column(printable(title), overflow="fold")
    for row in rows:
        table.add_row(*(missing if value is None else _cell(value) for value in row))
    out = console()
    if out.is_terminal:
        out.print(table)
        return
    out.width = 100_000
    with out.capture() as padded:
        out.print(table)
    print(re.sub(r"(?m)(?<! ) +$", "", padded.get()), end="")


def _cell(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float) else printable(str(value))
