"""How far runs have got, and their attempts a page at a time. Nothing here writes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlmodel import col, select

from juror.store.analyses import TrialRef
from juror.store.database import Store
from juror.store.tables.ablations import AblationDraw, AblationPart
from juror.store.tables.runs import Attempt, Run, Variant

_OF_RUNS = "run_id IN (SELECT value FROM json_each(:runs))"
#: A held attempt has its result, though it waits for the rest of its matched set.
_FINISHED = "state IN ('final', 'held')"
_WITHOUT_PASS_MARK = (
    f"SELECT DISTINCT run_id FROM trial_results WHERE {_OF_RUNS} AND outcome IS NULL"
)
_SHOWN = {
    "": _FINISHED,
    "passed": f"{_FINISHED} AND outcome = 'passed' AND run_id NOT IN ({_WITHOUT_PASS_MARK})",
    "failed": f"{_FINISHED} AND outcome = 'failed' AND run_id NOT IN ({_WITHOUT_PASS_MARK})",
    "error": f"{_FINISHED} AND outcome = 'error'",
    "retried": "state = 'superseded'",
    "reviewed": "id IN (SELECT attempt_id FROM reviews)",
}


@dataclass(frozen=True, slots=True)
class AttemptCount:
    """The attempts of one run and condition that ended alike."""

    run_id: str
    condition: str
    #: False for those that a fault has set aside.
    finished: bool
    outcome: str
    error_kind: str | None
    attempts: int
    #: These three leave out reused trials, which another run paid for.
    cost_usd: float | None
    unpriced: int
    tokens: int | None


@dataclass(frozen=True)
class TrialFilter:
    """An empty field lets every trial through."""

    run: str = ""
    condition: str = ""
    #: ``passed``, ``failed``, ``error``, ``retried`` or ``reviewed``.
    show: str = ""
    #: A part of the task's name, or of its query.
    task: str = ""


@dataclass(frozen=True)
class TrialPage:
    #: Of its attempts, the latest first.
    ids: list[int]
    #: How many more pass the filter, after this page's and before them.
    newer: int
    older: int


def count_attempts(store: Store, runs: Sequence[str]) -> list[AttemptCount]:
    sql = f"""
        SELECT run_id, condition, {_FINISHED}, outcome, error_kind, count(*),
               sum(cost_usd) FILTER (WHERE reused_from IS NULL),
               count(*) FILTER (WHERE reused_from IS NULL AND cost_usd IS NULL),
               sum(tokens_in + tokens_out) FILTER (WHERE reused_from IS NULL)
        FROM attempts WHERE {_OF_RUNS} AND state != 'replaced' GROUP BY 1, 2, 3, 4, 5"""
    return [AttemptCount(*row) for row in _rows(store, sql, runs)]


def count_tasks(store: Store, runs: Sequence[str]) -> dict[tuple[str, str | None], int]:
    """By run and ``None``, the tasks that can run. By run and condition, the rejected of those."""
    sql = f"""
        SELECT run_id, NULL, count(*) FROM tasks WHERE {_OF_RUNS} AND refusal IS NULL GROUP BY 1
        UNION ALL
        SELECT run_id, condition, count(*) FROM variants JOIN tasks USING (run_id, task)
        WHERE {_OF_RUNS} AND refusal IS NULL AND (NOT preserved OR path IS NULL) GROUP BY 1, 2"""
    return {(run, condition): count for run, condition, count in _rows(store, sql, runs)}


def with_unpriced_judging(store: Store, runs: Sequence[str]) -> set[str]:
    sql = f"""
        SELECT DISTINCT run_id FROM analyses AS a WHERE {_OF_RUNS}
        AND EXISTS (SELECT 1 FROM judge_calls WHERE analysis_id = a.id AND cost_usd IS NULL)"""
    return {run for (run,) in _rows(store, sql, runs)}


def without_pass_mark(store: Store, runs: Sequence[str]) -> set[str]:
    """The runs whose rewards need one. Their trials neither pass nor fail."""
    return {run for (run,) in _rows(store, _WITHOUT_PASS_MARK, runs)}


def count_reviews(store: Store, runs: Sequence[str]) -> dict[int, tuple[int, int]]:
    """By attempt: its reviews, and those of them that disagree."""
    sql = f"""
        SELECT attempt_id, count(*), count(*) FILTER (WHERE NOT agrees)
        FROM trial_reviews WHERE {_OF_RUNS} GROUP BY 1"""
    return {attempt: (count, against) for attempt, count, against in _rows(store, sql, runs)}


def read_queries(store: Store, runs: Sequence[str]) -> dict[tuple[str, str], dict[str, Any]]:
    """By run and task, the queries of a test of triggering."""
    sql = f"SELECT run_id, task, query FROM tasks WHERE {_OF_RUNS} AND query NOT NULL"
    return {(run, task): json.loads(query) for run, task, query in _rows(store, sql, runs)}


def page_of_trials(
    store: Store, runs: Sequence[str], wanted: TrialFilter, newest: int | None, size: int
) -> TrialPage:
    """``newest`` is the id of the attempt to start at; by default the latest."""
    sql = f"""
        SELECT id FROM attempts LEFT JOIN tasks USING (run_id, task)
        WHERE {_OF_RUNS} AND {_SHOWN.get(wanted.show, _FINISHED)}
          AND :run IN ('', run_id) AND :condition IN ('', condition)
          AND instr(lower(task || coalesce(json_extract(query, '$.text'), '')), lower(:task))
        ORDER BY id DESC"""
    ids = [each for (each,) in _rows(store, sql, runs, **vars(wanted))]
    newer = 0 if newest is None else sum(each > newest for each in ids)
    shown = ids[newer : newer + size]
    return TrialPage(shown, newer, len(ids) - newer - len(shown))


def neighbours(store: Store, runs: Sequence[str], attempt_id: int) -> tuple[int | None, int | None]:
    """The trials that finished just before and just after this one."""
    sql = f"""
        SELECT max(id) FILTER (WHERE id < :id), min(id) FILTER (WHERE id > :id)
        FROM attempts WHERE {_OF_RUNS} AND {_FINISHED}"""
    before, after = _rows(store, sql, runs, id=attempt_id)[0]
    return before, after


def matched_with(store: Store, attempt: Attempt) -> list[int]:
    """The ids of the finished trials of its task and repeat, its own too if it is one."""
    sql = f"SELECT id FROM attempts WHERE {_OF_RUNS} AND {_FINISHED} AND (task, repeat) = (:t, :r)"
    found = _rows(store, sql, [attempt.run_id], t=attempt.task, r=attempt.repeat)
    return [each for (each,) in found]


def trial_ref(store: Store, attempt: Attempt) -> TrialRef:
    """For an attempt in any state."""
    with store.reading() as session:
        run = session.get_one(Run, attempt.run_id)
        variant = session.get(Variant, (attempt.run_id, attempt.task, attempt.condition))
    assert attempt.id is not None
    skills, evidence = (variant.path, variant.evidence_path) if variant else (None, None)
    place = (attempt.id, attempt.task, attempt.condition, attempt.artifacts)
    return TrialRef(*place, skills, evidence, own=run.origin == "run")


def removed_parts(store: Store, attempt: Attempt) -> list[AblationPart] | None:
    """What an ablation took out of the skill for this trial; ``None`` in any other run."""
    parts = select(AblationPart).filter_by(run_id=attempt.run_id).order_by(col(AblationPart.number))
    with store.reading() as session:
        draw = session.get(AblationDraw, (attempt.run_id, attempt.task, attempt.repeat))
        return [p for p in session.exec(parts) if p.number not in draw.kept] if draw else None


def _rows(store: Store, sql: str, runs: Sequence[str], **values: object) -> list[tuple[Any, ...]]:
    with store.reading() as session:
        found = session.connection().exec_driver_sql(sql, {"runs": json.dumps(runs), **values})
        return [tuple(row) for row in found]
