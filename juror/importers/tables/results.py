"""A table of results, one row a trial. One bad row refuses the whole table."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from juror.errors import JurorError
from juror.importers.logs import DEFAULT_CONDITION
from juror.importers.model import FoundTrial, ImportedResult, fingerprint, name_of
from juror.importers.staging import Intake
from juror.importers.tables.numbers import is_missing, marks_in, read_number
from juror.importers.tables.sheet import Row, column_key, read_sheet
from juror.outcomes import ErrorKind, Flag

_COLUMNS = {
    "task": ("task", "task_name", "task_id"),
    "condition": ("condition", "variant", "arm"),
    "repeat": ("repeat", "trial", "rep", "repetition", "replicate"),
    "reward": ("reward", "score", "passed"),
    "cost_usd": ("cost_usd", "cost"),
    "id": (
        *("trial_id", "trial_name", "trial_uuid", "rollout_id", "rollout_name", "attempt_id"),
        *("episode_id", "session_id", "result_id", "row_id", "uuid", "id"),
    ),
    "agent": (
        *("agent", "agent_name", "agent_type", "harness", "scaffold"),
        *("agent_info_name", "config_agent_name"),
    ),
    "model": (
        *("model", "model_name", "model_id", "model_slug", "llm", "llm_name", "llm_model"),
        *("agent_model", "agent_model_name", "base_model", "language_model"),
        *("agent_info_model_info_name", "config_agent_model_name"),
    ),
} | {
    name: (name,)
    for name in (
        *("outcome", "error_kind", "timed_out", "tokens_in", "tokens_out", "tokens_cached"),
        *("seconds", "category", "difficulty", "tags", "trajectory"),
        *("model_version", "reasoning_effort"),
    )
}
#: Together these name a model.
_MODEL = ("model", "model_version", "reasoning_effort")
_COUNTS = ("tokens_in", "tokens_out", "tokens_cached")
_AMOUNTS = ("cost_usd", "seconds")
_WORDS = dict.fromkeys(("true", "yes", "pass", "passed"), 1.0) | dict.fromkeys(
    ("false", "no", "fail", "failed"), 0.0
)
_BUILT_IN = ("none", "source", "flat", "pd")
_REPEAT = re.compile(r"(?:r|rep|repeat|run|trial|#)[-_ ]?(?=\d)", re.IGNORECASE)
_FOOTER = re.compile(
    r"(grand |sub)?(total[se]?|sum(a|me)?|mean|average|gesamt|mittelwert|somme|moyenne)\b",
    re.IGNORECASE,
)


def read_table(path: Path, intake: Intake) -> list[FoundTrial]:
    wanted = intake.options.reward
    columns = _COLUMNS | ({"reward": (column_key(wanted),)} if wanted else {})
    named = intake.options.condition or intake.options.layout
    sheet = read_sheet(
        path, columns, ("task", "reward") if named else ("task", "condition", "reward")
    )
    chosen, *others = (title for title in columns["reward"] if title in sheet.titles)
    if others:
        intake.summary.warn(
            f"{path}: '{chosen}' is read as the reward. "
            f"To count '{others[-1]}' instead, give --reward {others[-1]}."
        )
    rows = sheet.rows
    while rows and _is_footer(rows[-1]):
        intake.summary.warn(f"{path}, line {rows.pop().line}: passed over, as it is not a trial.")
    if not rows:
        raise JurorError(f"{path}: has a header but no rows.")
    marks = {
        mark
        for column in sheet.columns & {"reward", *_COUNTS, *_AMOUNTS}
        for mark in marks_in((row.cells[column] for row in rows), whole=column in _COUNTS)
    }
    # Where commas separate the cells, they are not also the decimal mark unless the cells say so.
    marks = marks or ({"."} if sheet.separator == "," else set())
    table = _Table(
        path, intake, intake.options.decimal or (marks.pop() if len(marks) == 1 else None)
    )
    trials = [table.read(row) for row in rows]
    _refuse_repeated_ids(path, rows, trials)
    return trials


def _refuse_repeated_ids(path: Path, rows: Sequence[Row], trials: Sequence[FoundTrial]) -> None:
    """A trial that is listed twice would count as two. Ids may begin anew in each task and arm."""
    named = [
        (row, trial)
        for row, trial in zip(rows, trials, strict=True)
        if not is_missing(row.cells.get("id", ""))
    ]
    ids = {(trial.task, row.cells["id"]) for row, trial in named}
    if len(ids) == len({task for task, _ in ids}):
        return  # One id a task: the column names tasks.
    lines = defaultdict(list)
    for row, trial in named:
        lines[row.cells["id"], trial.task, trial.condition, trial.agent, trial.model].append(
            row.line
        )
    if repeated := [(key[0], found) for key, found in lines.items() if len(found) > 1]:
        shown = ", ".join(
            f"'{name[:40]}' (lines {found[0]} and {found[1]})" for name, found in repeated[:5]
        )
        more = f" and {len(repeated) - 5} more" if len(repeated) > 5 else ""
        raise JurorError(
            f"{path}: these ids are repeated: {shown}{more}. Keep one row a trial, or rename the "
            "column if it does not identify trials."
        )


def _is_footer(row: Row) -> bool:
    """A note or a sum under the table."""
    if row.cells.get("repeat", "")[-1:].isdigit() and row.cells.get("condition"):
        return False
    filled = [cell for cell in row.cells.values() if cell]
    if not filled or _FOOTER.fullmatch(filled[0].rstrip(":")):
        return True
    if "condition" not in row.cells:
        return False
    return len(filled) <= 1 or bool(not row.cells["condition"] and _FOOTER.match(filled[0]))


class _Table:
    def __init__(self, path: Path, intake: Intake, mark: str | None) -> None:
        self._path, self._intake, self._mark = path, intake, mark
        self._source = fingerprint(path.resolve(), intake.options.condition)
        self._suite = name_of(path)
        self._spellings = {("condition", name): name for name in _BUILT_IN}
        self._rows: Counter[tuple[object, ...]] = Counter()
        self._lines: dict[tuple[object, ...], int] = {}

    def read(self, row: Row) -> FoundTrial:
        cells, stated = row.cells, "condition" in row.cells
        found = FoundTrial(
            origin="table",
            path=self._path,
            key=f"{self._source}/row",
            suite=self._suite,
            task=self._name(row, "task"),
            condition=self._name(row, "condition") if stated else DEFAULT_CONDITION,
            stated=stated,
            matched="repeat" in cells,
            result=self._result(row),
            agent=cells.get("agent") or None,
            model="@".join(filter(None, map(cells.get, _MODEL))) or None,
            category=self._name(row, "category") if cells.get("category") else None,
            difficulty=self._name(row, "difficulty") if cells.get("difficulty") else None,
            tags=tuple(filter(None, map(str.strip, re.split("[,;|]", cells.get("tags", ""))))),
        )
        found.repeat = self._repeat(row, (found.task, found.condition, found.agent, found.model))
        if log := cells.get("trajectory"):
            for session in self._intake.sessions([self._path.parent / log]):
                with self._intake.tolerating():
                    trajectory = self._intake.check(session.main.path, session.read()[0])
                    self._intake.attach(found, trajectory)
            if not found.result.artifacts:
                self._intake.summary.warn(f"{self._path}, line {row.line}: kept without its log.")
        return found

    def _refuse(self, row: Row, problem: str) -> JurorError:
        return JurorError(f"{self._path}, line {row.line}: {problem}")

    def _name(self, row: Row, column: str) -> str:
        if not (name := row.cells[column]):
            raise self._refuse(row, f"the {column} is empty. Fill it in on every row.")
        folded = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        first = self._spellings.setdefault((column, folded), name)
        if first != name and first not in _BUILT_IN:
            self._intake.summary.warn(f"{self._path}: the {column} '{name}' is read as '{first}'.")
        return first

    def _repeat(self, row: Row, cell: tuple[object, ...]) -> int:
        if "repeat" not in row.cells:
            self._rows[cell] += 1
            return self._rows[cell]
        row.cells["repeat"] = _REPEAT.sub("", row.cells["repeat"], count=1)
        if (repeat := self._number(row, "repeat")) is None:
            raise self._refuse(row, "the repeat is empty. Fill it in on every row.")
        if (line := self._lines.setdefault((*cell, repeat), row.line)) != row.line:
            raise self._refuse(
                row, f"has the task, condition and repeat of line {line}. Keep one row a trial."
            )
        return int(repeat)

    def _number(self, row: Row, column: str) -> float | None:
        cell = row.cells.get(column, "")
        if is_missing(cell) or (column == "reward" and cell.casefold() == "error"):
            return None
        if column in ("reward", "timed_out") and cell.casefold() in _WORDS:
            return _WORDS[cell.casefold()]
        try:
            value = read_number(cell, self._mark, whole=column in ("repeat", *_COUNTS))
            if abs(value) >= 2**53 or (value < 0 and column != "reward"):
                raise ValueError("is out of range")
        except ValueError as error:
            raise self._refuse(row, f"the {column} '{cell[:40]}' {error}.") from error
        return value

    def _result(self, row: Row) -> ImportedResult:
        reward, timed_out = self._number(row, "reward"), self._number(row, "timed_out")
        kind = row.cells.get("error_kind", "")
        kind = "" if is_missing(kind) else kind.casefold()
        if reward is not None and (kind or row.cells.get("outcome", "").casefold() == "error"):
            raise self._refuse(row, "is marked as an error but has a reward. Clear one of them.")
        tokens_in, tokens_out, tokens_cached = (
            None if (count := self._number(row, column)) is None else int(count)
            for column in _COUNTS
        )
        return ImportedResult(
            reward=reward,
            error_kind=kind or ErrorKind.NO_REWARD if reward is None else None,
            timed_out=None if timed_out is None else bool(timed_out),
            flags=[Flag.TIMED_OUT] if timed_out else [],
            tokens_in=tokens_in,
            tokens_out=tokens_out,
            tokens_cached=tokens_cached,
            cost_usd=self._number(row, "cost_usd"),
            seconds=self._number(row, "seconds"),
        )
