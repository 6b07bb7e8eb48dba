"""Store a run as it goes, and find out how far it got."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from sqlmodel import SQLModel, col, func, select, update

from juror.store.database import Store
from juror.store.tables.runs import Attempt, AttemptState, Run, RunTask, SingleTest, Variant

#: Task, condition and repeat.
TrialKey = tuple[str, str, int]


@dataclass
class History:
    #: The outcome of each trial that has a result.
    done: dict[TrialKey, str] = field(default_factory=dict)
    attempts: Counter[TrialKey] = field(default_factory=Counter)
    #: The error kinds of each open trial's earlier attempts.
    faults: dict[TrialKey, list[str]] = field(default_factory=dict)
    #: The models that gave rewards.
    graders: set[str] = field(default_factory=set)


def save(store: Store, rows: Iterable[SQLModel]) -> None:
    """Insert or replace rows, in order and all at once."""
    with store.writing() as session:
        for row in rows:
            session.merge(row)
            session.flush()


def update_run(store: Store, run_id: str, **values: object) -> None:
    with store.writing() as session:
        session.exec(update(Run).where(col(Run.id) == run_id).values(**values))


def stored_tasks(store: Store, run_id: str) -> dict[str, RunTask]:
    with store.reading() as session:
        rows = session.exec(select(RunTask).where(RunTask.run_id == run_id))
        return {row.task: row for row in rows}


def stored_variants(store: Store, run_id: str) -> list[Variant]:
    with store.reading() as session:
        return list(session.exec(select(Variant).where(Variant.run_id == run_id)))


def add_attempt(
    store: Store, attempt: Attempt, tests: Iterable[SingleTest], set_size: int, spent: float | None
) -> None:
    """Store an attempt. If that completes its matched set, the set's held results count too."""
    results = (
        col(Attempt.run_id) == attempt.run_id,
        col(Attempt.task) == attempt.task,
        col(Attempt.repeat) == attempt.repeat,
        col(Attempt.state) != AttemptState.SUPERSEDED,
    )
    with store.writing() as session:
        session.add(attempt)
        session.flush()
        for test in tests:
            session.add(test.sqlmodel_update({"attempt_id": attempt.id}))
        if session.exec(select(func.count()).where(*results)).one() >= set_size:
            session.exec(update(Attempt).where(*results).values(state=AttemptState.FINAL))
        session.exec(update(Run).where(col(Run.id) == attempt.run_id).values(spent_usd=spent))


def reopen(store: Store, run_id: str, error_kinds: Collection[str]) -> None:
    """Set aside the results that are errors of these kinds, so that their trials run again."""
    chosen = (col(Attempt.run_id) == run_id, col(Attempt.error_kind).in_(error_kinds))
    with store.writing() as session:
        session.exec(update(Attempt).where(*chosen).values(state=AttemptState.SUPERSEDED))


def history(store: Store, run_id: str) -> History:
    found = History()
    with store.reading() as session:
        query = select(Attempt).where(Attempt.run_id == run_id).execution_options(yield_per=500)
        for attempt in session.exec(query):
            key = (attempt.task, attempt.condition, attempt.repeat)
            found.attempts[key] = max(found.attempts[key], attempt.number)
            found.graders.update(filter(None, [attempt.graded_by]))
            if attempt.state == AttemptState.SUPERSEDED:
                found.faults.setdefault(key, []).append(str(attempt.error_kind))
            else:
                found.done[key] = attempt.outcome
    return found
