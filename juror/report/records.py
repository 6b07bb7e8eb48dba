"""The report's tables as flat records, for CSV and for data frames."""

import io
from collections.abc import Callable
from dataclasses import asdict, fields

from juror.errors import JurorError
from juror.outcomes import Flag
from juror.report.metrics import METRICS
from juror.report.model import Breakdown, ConditionSummary, Contrast, Report, Summary, TaskDelta
from juror.report.spreadsheet import write_csv
from juror.store.results import FileUse

Record = dict[str, object]

_NAMES_FIRST = ("task", "baseline", "condition", "metric", "dimension", "by", "group")
_COUNTS = ("trials", "passed", "failed", "errors")


def _columns(kind: type) -> list[str]:
    names = [field.name for field in fields(kind)]
    return list(dict.fromkeys([*(name for name in _NAMES_FIRST if name in names), *names]))


def _flat(summary: Summary) -> Record:
    return asdict(summary) | summary.values


def _condition(summary: ConditionSummary) -> Record:
    return _flat(summary) | {f"flag_{flag}": summary.flags.get(flag, 0) for flag in Flag}


#: A table with figures of uptake says in the column ``judge`` what counted them.
_TABLES: dict[str, tuple[list[str], Callable[[Report], list[Record]]]] = {
    "contrasts": (
        [*_columns(Contrast), "judge"],
        lambda report: list(map(asdict, report.contrasts)),
    ),
    "task_deltas": (
        [*_columns(TaskDelta), "judge"],
        lambda report: list(map(asdict, report.task_deltas)),
    ),
    "conditions": (
        [
            "condition",
            "tasks",
            *_COUNTS,
            *METRICS,
            "judge",
            "retries",
            *(f"flag_{flag}" for flag in Flag),
        ],
        lambda report: list(map(_condition, report.conditions)),
    ),
    "tasks": (
        ["task", "category", "difficulty", "condition", *_COUNTS, *METRICS, "judge"],
        lambda report: [
            vars(task) | _flat(cell) for task in report.tasks for cell in task.conditions
        ],
    ),
    "breakdowns": (_columns(Breakdown), lambda report: list(map(asdict, report.breakdowns))),
    "files": ([*_columns(FileUse), "judge"], lambda report: list(map(asdict, report.files))),
}


def records(report: Report, table: str) -> list[Record]:
    columns, read = _table(table)
    judge = {"judge": ", ".join(report.judges) or None}
    rows = (record | judge for record in read(report))
    return [{name: row[name] for name in columns} for row in rows]


def render_csv(report: Report, table: str) -> str:
    file = io.StringIO()
    write_csv(file, _table(table)[0], (list(row.values()) for row in records(report, table)))
    return file.getvalue()


def _table(name: str) -> tuple[list[str], Callable[[Report], list[Record]]]:
    if found := _TABLES.get(name.lower().replace("-", "_")):
        return found
    raise JurorError(f"There is no table '{name}'. Choose one of: {', '.join(_TABLES)}.")
