"""What lies behind a run's figures: each trial, with its accesses and what the judges said."""

from collections import defaultdict
from collections.abc import Iterator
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
    analysed = "SELECT attempt_id, judge FROM trial_metrics WHERE run_id = ? AND accesses NOT NULL"
    with store.reading() as session:
        judges = dict(_rows(session, analysed, run_id))
        accesses, tests = _accesses(session, run_id), _tests(session, run_id)
        trials = [
            TrialEvidence(
                each, each.id in judges, judges.get(each.id), accesses[each.id], tests[each.id]
            )
            for each in session.exec(final.order_by(col(Attempt.task), col(Attempt.repeat)))
        ]
        return Evidence(trials, list(session.exec(select(Variant).filter_by(run_id=run_id))))


def _rows(session: Session, sql: str, run_id: str) -> Iterator[tuple[Any, ...]]:
    return map(tuple, session.connection().exec_driver_sql(sql, (run_id,)))


def _columns(kind: type) -> str:
    return ", ".join(field.name for field in fields(kind) if field.name != "votes")


def _accesses(session: Session, run_id: str) -> dict[int | None, list[JudgedAccess]]:
    votes = defaultdict(list)
    sql = f"""
        SELECT access_id, {_columns(JudgeVote)} FROM judge_votes WHERE run_id = ? ORDER BY judge"""
    for access_id, *row in _rows(session, sql, run_id):
        votes[access_id].append(JudgeVote(*row))
    accesses = defaultdict(list)
    sql = f"""
        SELECT attempt_id, access_id, {_columns(JudgedAccess)} FROM resource_accesses
        WHERE run_id = ? ORDER BY step IS NULL, step, access_id"""
    for attempt_id, access_id, *row in _rows(session, sql, run_id):
        row.append(votes[access_id])
        accesses[attempt_id].append(JudgedAccess(*row))
    return accesses


def _tests(session: Session, run_id: str) -> dict[int | None, list[CheckOutcome]]:
    tests = defaultdict(list)
    sql = """
        SELECT attempt_id, name, status = 'passed', message
        FROM test_results AS r JOIN attempts AS t ON t.id = attempt_id
        WHERE run_id = ? AND (graded_by NOT NULL OR status NOT IN ('passed', 'skipped', 'pending'))
        ORDER BY r.id"""
    for attempt_id, *row in _rows(session, sql, run_id):
        tests[attempt_id].append(CheckOutcome(*row))
    return tests
