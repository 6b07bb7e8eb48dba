"""Store a run as it goes, and find out how far it got."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, Update, case
from sqlmodel import SQLModel, col, func, select, update

from juror.outcomes import ErrorKind, Fault, Flag, Remedy
from juror.store.database import Store
from juror.store.tables.runs import Attempt, AttemptState, Run, RunTask, SingleTest, Variant
from juror.trajectories.atif import total
from juror.trials.rewards import OVERALL, Scoring

#: Task, condition and repeat.
TrialKey = tuple[str, str, int]


@dataclass
class History:
    #: The outcome of each trial that has a result.
    done: dict[TrialKey, str] = field(default_factory=dict)
    attempts: Counter[TrialKey] = field(default_factory=Counter)
    #: The error kind of each trial whose result is an error that the agent did not cause.
    errors: dict[TrialKey, str] = field(default_factory=dict)
    #: The tasks whose verifier has given a verdict.
    verified: set[str] = field(default_factory=set)
    #: The tasks with an error that is the agent's failure if their verifier is sound.
    in_doubt: set[str] = field(default_factory=set)
    #: By task and repeat, what the agents cost; ``None`` if that is not known of each.
    costs: dict[tuple[str, int], float | None] = field(default_factory=dict)
    #: The models that gave rewards.
    graders: set[str] = field(default_factory=set)

    @property
    def unscored(self) -> bool:
        """Whether a trial waits for ``--reward`` or ``--pass-mark``."""
        return ErrorKind.REWARD_UNCLEAR in self.errors.values()

    def add(self, attempt: Attempt) -> None:
        key = (attempt.task, attempt.condition, attempt.repeat)
        self.attempts[key] = max(self.attempts[key], attempt.number)
        self.graders.update(filter(None, [attempt.graded_by]))
        if attempt.state == AttemptState.SUPERSEDED:
            return
        self.done[key] = attempt.outcome
        if attempt.reward_if_sound is not None:
            self.in_doubt.add(attempt.task)
        elif attempt.error_kind:
            self.errors[key] = attempt.error_kind
        if attempt.reward is not None and Flag.FILLED_DISK not in attempt.flags:
            self.verified.add(attempt.task)
        matched = (attempt.task, attempt.repeat)
        self.costs[matched] = total([self.costs.get(matched, 0), attempt.cost_usd])


def save(store: Store, rows: Iterable[SQLModel]) -> None:
    """Insert or replace rows, in order and all at once."""
    with store.writing() as session:
        for row in rows:
            session.merge(row)
            session.flush()


def update_run(store: Store, run_id: str, **values: object) -> None:
    with store.writing() as session:
        session.exec(update(Run).where(col(Run.id) == run_id).values(**values))


def add_spending(store: Store, run_id: str, usd: float) -> None:
    """An import has no total of its own, and gets none."""
    so_far = case((col(Run.origin) == "run", func.coalesce(Run.spent_usd, 0)))
    update_run(store, run_id, spent_usd=so_far + usd)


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
    """Store an attempt. If that completes its matched set, the set's held results count too.

    A result takes the place of the error that ``--retry-errors`` ran it for.
    """
    results = (
        col(Attempt.run_id) == attempt.run_id,
        col(Attempt.task) == attempt.task,
        col(Attempt.repeat) == attempt.repeat,
        col(Attempt.state) != AttemptState.SUPERSEDED,
    )
    with store.writing() as session:
        if attempt.number > 1 and attempt.state != AttemptState.SUPERSEDED:
            session.exec(_supersede(*results, col(Attempt.condition) == attempt.condition))
        session.add(attempt)
        session.flush()
        for test in tests:
            session.add(test.sqlmodel_update({"attempt_id": attempt.id}))
        if session.exec(select(func.count()).where(*results)).one() >= set_size:
            session.exec(update(Attempt).where(*results).values(state=AttemptState.FINAL))
        session.exec(update(Run).where(col(Run.id) == attempt.run_id).values(spent_usd=spent))


def reopen(store: Store, run_id: str, trials: Iterable[TrialKey]) -> None:
    """Set these trials' results aside, so that they run again when the run resumes."""
    with store.writing() as session:
        for task, condition, repeat in trials:
            session.exec(
                _supersede(
                    col(Attempt.run_id) == run_id,
                    col(Attempt.task) == task,
                    col(Attempt.condition) == condition,
                    col(Attempt.repeat) == repeat,
                )
            )


def _supersede(*which: ColumnElement[bool]) -> Update:
    return update(Attempt).where(*which).values(state=AttemptState.SUPERSEDED)


def fail_errors_in_doubt(store: Store, run_id: str, task: str, scoring: Scoring) -> None:
    """The task's verifier is sound, so where it gave no verdict, the agent's work was at fault."""
    query = select(Attempt).where(
        Attempt.run_id == run_id,
        Attempt.task == task,
        Attempt.state != AttemptState.SUPERSEDED,
        col(Attempt.reward_if_sound).is_not(None),
    )
    with store.writing() as session:
        for attempt in session.exec(query):
            attempt.reward, attempt.reward_if_sound = attempt.reward_if_sound, None
            attempt.outcome, attempt.error_kind = scoring.outcome(attempt.reward), None
            attempt.flags = sorted([*attempt.flags, Flag.BROKE_VERIFIER])


def rescore(store: Store, run_id: str, scoring: Scoring) -> None:
    """Score a run's trials from their stored rewards. Changes none if one stays unclear."""
    with store.writing() as session:
        for attempt in session.exec(select(Attempt).where(Attempt.run_id == run_id)):
            if attempt.reward is None and attempt.error_kind != ErrorKind.REWARD_UNCLEAR:
                continue
            try:
                attempt.reward = scoring.reward(attempt.rewards or {OVERALL: attempt.reward})
                if attempt.error_kind:
                    attempt.error_kind = attempt.error = None
            except Fault as fault:
                if fault.remedy is Remedy.ASK_USER:
                    raise Fault(fault.kind, f"{attempt.task}: {fault}") from None
                attempt.reward, attempt.reward_if_sound = None, 0
                attempt.error_kind, attempt.error = fault.kind, str(fault)
            attempt.outcome = scoring.outcome(attempt.reward)


def history(store: Store, run_id: str) -> History:
    found = History()
    with store.reading() as session:
        query = select(Attempt).where(Attempt.run_id == run_id).execution_options(yield_per=500)
        for attempt in session.exec(query):
            found.add(attempt)
    return found
