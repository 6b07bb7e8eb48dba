"""What lies behind a run's figures: each trial, with its accesses and what the judges said."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

from sqlmodel import Session, col, select

from juror.store.database import Store
from juror.store.tables.runs import Attempt, AttemptState, Variant


@dataclass(frozen=True, slots=True)
class JudgeVote:
    judge: str
    verdict: str | None
    cited_step: int | None
    quote: str | None
    reason: str | None


@dataclass(frozen=True, slots=True)
class JudgedAccess:
    """A row of the view ``resource_accesses``."""

    step: int | None
    subagent: str | None
    call_id: str | None
    skill: str
    path: str
    kind: str
    succeeded: bool
    witness: str
    shown: float | None
    assessable: bool
    verdict: str | None
    taken_up: bool | None
    cited_step: int | None
    quote: str | None
    reason: str | None
    votes: list[JudgeVote]


@dataclass(frozen=True, slots=True)
class CheckOutcome:
    name: str
    passed: bool
    message: str | None


@dataclass(frozen=True)
class TrialEvidence:
    attempt: Attempt
    #: Whether its accesses were looked for.
    analysed: bool
    #: What counted its uptake; ``None`` if nothing did.
    judge: str | None
    accesses: list[JudgedAccess]
    #: A verifier's failed tests, or all of an eval's expectations.
    tests: list[CheckOutcome]


@dataclass(frozen=True)
class Evidence:
    trials: list[TrialEvidence]
    variants: list[Variant]


def read_evidence(store: Store, run_id: str) -> Evidence:
    """A run's final attempts under its latest analysis, as they stood at one moment."""
    final = select(Attempt).filter_by(run_id=run_id, state=AttemptState.FINAL)
    with store.reading() as session:
        attempts = session.exec(final.order_by(col(Attempt.task), col(Attempt.repeat))).all()
        trials = _trials(session, attempts, "run_id", run_id)
        return Evidence(trials, list(session.exec(select(Variant).filter_by(run_id=run_id))))


def read_attempts(store: Store, ids: Sequence[int]) -> list[TrialEvidence]:
    """Those of these attempts that exist, in any state. Only a final one can be analysed."""
    with store.reading() as session:
        attempts = filter(None, (session.get(Attempt, each) for each in ids))
        return [_trials(session, [each], "attempt_id", each.id)[0] for each in attempts]


def _trials(
    session: Session, attempts: Sequence[Attempt], column: str, value: object
) -> list[TrialEvidence]:
    """The attempts must be among those that have this value in this column."""
    sql = f"SELECT attempt_id, judge FROM trial_metrics WHERE {column} = ? AND accesses NOT NULL"
    judges = dict(_rows(session, sql, value))
    accesses, tests = _accesses(session, column, value), _tests(session, column, value)
    return [
        TrialEvidence(
            each, each.id in judges, judges.get(each.id), accesses[each.id], tests[each.id]
        )
        for each in attempts
    ]


def _rows(session: Session, sql: str, value: object) -> Iterator[tuple[Any, ...]]:
    return map(tuple, session.connection().exec_driver_sql(sql, (value,)))


def _columns(kind: type) -> str:
    return ", ".join(field.name for field in fields(kind) if field.name != "votes")


def _accesses(session: Session, column: str, value: object) -> dict[int | None, list[JudgedAccess]]:
    votes = defaultdict(list)
    sql = f"""
        SELECT access_id, {_columns(JudgeVote)} FROM judge_votes
        WHERE {column} = ? ORDER BY judge"""
    for access_id, *row in _rows(session, sql, value):
        votes[access_id].append(JudgeVote(*row))
    accesses = defaultdict(list)
    sql = f"""
        SELECT attempt_id, access_id, {_columns(JudgedAccess)} FROM resource_accesses
        WHERE {column} = ? ORDER BY step IS NULL, step, access_id"""
    for attempt_id, access_id, *row in _rows(session, sql, value):
        row.append(votes[access_id])
        accesses[attempt_id].append(JudgedAccess(*row))
    return accesses


def _tests(session: Session, column: str, value: object) -> dict[int | None, list[CheckOutcome]]:
    tests = defaultdict(list)
    sql = f"""
        SELECT attempt_id, name, status = 'passed', message
        FROM test_results AS r JOIN attempts AS t ON t.id = attempt_id
        WHERE {column} = ?
          AND (graded_by NOT NULL OR status NOT IN ('passed', 'skipped', 'pending'))
        ORDER BY r.id"""
    for attempt_id, *row in _rows(session, sql, value):
        tests[attempt_id].append(CheckOutcome(*row))
    return tests
