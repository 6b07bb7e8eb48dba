"""``juror query``."""

import math
import sys
from itertools import islice
from typing import Annotated

from typer import Argument, Option, Typer

from juror.cli import options
from juror.errors import JurorError

_TABLE_ROWS = 2000


def register(app: Typer) -> None:
    app.command()(query)


def query(
    sql: Annotated[str, Argument(metavar="SQL", help="One SELECT statement.")],
    db: options.Db = None,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
    as_json: options.Json = False,
) -> None:
    """Run read-only SQL, such as "SELECT * FROM task_deltas"."""
    from juror.cli.output import note, print_json, print_table
    from juror.report.spreadsheet import write_csv
    from juror.settings import load_settings
    from juror.store.database import Store
    from juror.store.query import query as run_query

    if as_csv and as_json:
        raise JurorError("choose one of --csv and --json.")
    with run_query(Store(load_settings(db=db).db), sql) as answer:
        rows = ([_plain(value) for value in row] for row in answer.rows)
        if as_csv:
            write_csv(sys.stdout, answer.columns, rows)
        elif as_json:
            keys = _distinct(answer.columns)
            print_json([dict(zip(keys, row, strict=True)) for row in rows])
        else:
            print_table(answer.columns, islice(rows, _TABLE_ROWS), missing="NULL")
            if next(rows, None):
                note(f"Only the first {_TABLE_ROWS} rows are shown; --csv and --json give all.")


def _plain(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value.hex() if isinstance(value, bytes) else value


def _distinct(columns: list[str]) -> list[str]:
    """A join can give two columns one name, and a JSON object would keep only the last."""
    return [
        f"{name}:{earlier}" if (earlier := columns[:at].count(name)) else name
        for at, name in enumerate(columns)
    ]
