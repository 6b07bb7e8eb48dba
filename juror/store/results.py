"""Read what a run found, and record the looks of its sequential rule."""

import math
import sys
from array import array
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from statistics import fmean
from typing import Any

from pydantic_core import from_json
from sqlmodel import Session, col, func, select

from juror.outcomes import BY_CODE
from juror.settings import Settings
from juror.store.ablations import PartResult, read_parts
from juror.store.database import Store, stored_version
from juror.store.expectations import ExpectationCount, SkillLoads, count_expectations, count_loads
from juror.store.improvements import confirmed_by
from juror.store.tables.improvements import Improvement
from juror.store.tables.runs import Attempt, Run, RunTask, Variant
from juror.store.triggers import TriggerTrial, read_offers, read_trigger_trials

#: The SQL for each measure that comes with a trial's result, and not from its trajectory.
_RESULT_MEASURES = {
    "mean_reward": "t.reward",
    "seconds": "t.seconds",
    "tokens": "t.tokens_in + t.tokens_out",
    "cost_usd": "t.cost_usd",
    "total_seconds": "coalesce(t.total_seconds, t.seconds)",
    "unjudged": "m.unjudged",
}
#: What a run's calls to judges cost, as far as that is known.
_JUDGE_COST = """
    SELECT total(c.cost_usd) FROM judge_calls AS c JOIN analyses AS a ON a.id = c.analysis_id
    WHERE a.run_id = ?"""


@dataclass(frozen=True, slots=True)
class TrialResult:
    attempt_id: int
    task: str
    condition: str
    repeat: int
    #: Whether ``repeat`` pairs it with trials of other conditions.
    matched: bool
    agent: str | None
    model: str | None
    reward: float | None
    #: ``None`` where the run's rewards need a pass mark, and it has none.
    outcome: str | None
    error_kind: str | None
    graded_by: str | None
    judge: str | None
    flags: list[str]
    #: The values of its measures, NaN where one was not measured. A dict for each trial would
    #: take three times the memory.
    values: Sequence[float]
    #: Where each measure is in ``values``. Trials with the same measures share this.
    positions: Mapping[str, int]

    def measure(self, name: str) -> float:
        """NaN if it was not measured."""
        return self.values[self.positions[name]] if name in self.positions else math.nan

    @property
    def analysed(self) -> bool:
        return not math.isnan(self.measure("resources_touched"))


@dataclass(frozen=True)
class FileUse:
    """One file of a skill, on one task under one condition. The counts are of trials."""

    task: str
    condition: str
    skill: str
    path: str
    #: ``root``, ``reference``, ``helper`` or ``asset``.
    role: str | None
    trials: int
    opened: int
    #: These three and ``routed`` are ``None`` if there was no judge.
    used: int | None
    unused: int | None
    misapplied: int | None
    unjudged: int
    #: The mean share of the file that the model was shown, when it was opened.
    shown: float | None
    #: The trials in which it only led to another file.
    routed: int | None


@dataclass(frozen=True)
class Spend:
    """What a run cost, retried attempts included. A sum is ``None`` if no part of it is known."""

    agent_usd: float | None
    attempts: int
    #: Those whose cost is unknown, and so missing from ``agent_usd``.
    unpriced_attempts: int
    judge_usd: float | None
    judge_calls: int
    #: With graders, rewriters and abandoned attempts too.
    total_usd: float | None = None
    #: The part of the total that went to graders, rewriters and abandoned attempts.
    other_usd: float | None = None


@dataclass(frozen=True)
class Overhead:
    """What one trial of a run cost besides its agent."""

    grading_usd: float
    #: By the run's latest judges.
    judging_usd: float


@dataclass(frozen=True)
class Results:
    run: Run
    tasks: list[RunTask]
    variants: list[Variant]
    trials: list[TrialResult]
    files: list[FileUse]
    spend: Spend
    overhead: Overhead
    #: By condition and kind of fault, the attempts that a later one took the place of.
    retries: dict[str, dict[str, int]]
    #: The least reward that passes; ``None`` if the run needs one and has none.
    pass_mark: float | None
    #: The other runs of the same study or import.
    siblings: list[Run]
    #: These two are empty unless the tasks are evals.
    expectations: list[ExpectationCount]
    loads: list[SkillLoads]
    #: By condition and the run that they ran in, the trials that ``--reuse`` took.
    reused: dict[tuple[str, str], int]
    #: The search whose winner this run confirmed or failed to, if it did that.
    improvement: Improvement | None
    #: Empty unless the run is an ablation.
    parts: list[PartResult]
    #: Empty unless the run tests triggering.
    triggers: list[TriggerTrial]
    #: By condition, the skills that were ``cut`` or ``hidden`` in the agent's list.
    offers: dict[str, dict[str, list[str]]]
    #: By the judge's verdict and then by attempt, how many accesses got it.
    access_verdicts: dict[str, dict[int, int]]


def read_results(store: Store, run_id: str) -> Results:
    """All of a run that a report needs, as it stood at one moment."""
    with store.reading() as session:
        tasks = select(RunTask).where(RunTask.run_id == run_id).order_by(col(RunTask.task))
        variants = select(Variant).where(Variant.run_id == run_id).order_by(col(Variant.task))
        run, trials = session.get_one(Run, run_id), _trials(session, run_id)
        stated, expectations = run.settings.get("pass_mark"), count_expectations(session, run_id)
        spend = _spend(session, run_id)
        reused = """
            SELECT condition, reused_from, count(*) FROM attempts
            WHERE run_id = ? AND state = 'final' AND reused_from NOT NULL GROUP BY 1, 2"""
        return Results(
            run=run,
            tasks=list(session.exec(tasks)),
            variants=list(session.exec(variants)),
            trials=trials,
            files=_files(session, run_id),
            spend=spend,
            overhead=_overhead(session, run_id, spend),
            retries=_retries(session, run_id),
            pass_mark=1 if stated is None and all(t.outcome for t in trials) else stated,
            siblings=_siblings(session, run),
            parts=read_parts(session, run_id) if run.settings.get("ablate") else [],
            improvement=confirmed_by(session, run_id),
            triggers=read_trigger_trials(session, run_id),
            offers=read_offers(session, run_id),
            access_verdicts=_access_verdicts(session, run_id),
            expectations=expectations,
            loads=count_loads(session, run_id) if expectations else [],
            reused={(row[0], row[1]): row[2] for row in _rows(session, reused, run_id)},
        )


def list_runs(store: Store) -> list[Run]:
    """The oldest first."""
    with store.reading() as session:
        return list(session.exec(select(Run).order_by(col(Run.created_at))))


def read_trials(store: Store, run_id: str) -> list[TrialResult]:
    with store.reading() as session:
        return _trials(session, run_id)


def last_attempt_id(store: Store) -> int:
    """Every attempt that is stored later, in any run, has a higher id."""
    with store.reading() as session:
        return session.exec(select(func.max(Attempt.id))).one() or 0


def save_stopping(store: Store, run_id: str, stopping: dict[str, Any]) -> None:
    with store.writing() as session:
        session.get_one(Run, run_id).stopping = stopping


def _rows(session: Session, sql: str, run_id: str) -> list[tuple[Any, ...]]:
    return [tuple(row) for row in session.connection().exec_driver_sql(sql, (run_id,))]


def _trials(session: Session, run_id: str) -> list[TrialResult]:
    sql = f"""
        SELECT t.id, t.task, t.condition, t.repeat, t.matched, t.agent, t.model, t.reward,
               r.outcome, t.error_kind, t.graded_by, r.judge, t.flags, m.measures,
               {", ".join(_RESULT_MEASURES.values())}
        FROM trial_results AS r JOIN attempts AS t ON t.id = r.attempt_id
        LEFT JOIN trial_analyses AS m ON m.attempt_id = t.id
         AND m.analysis_id = (SELECT max(id) FROM analyses WHERE run_id = t.run_id)
        WHERE r.run_id = ? ORDER BY t.id"""
    trials = []
    # To save memory on large runs, rows are read one by one, and trials share equal strings.
    for row in session.connection().exec_driver_sql(sql, (run_id,)):
        columns: list[Any] = [sys.intern(v) if isinstance(v, str) else v for v in row[:12]]
        flags, measures = from_json(row[12]) or [], from_json(row[13] or "{}")
        measures.update(zip(_RESULT_MEASURES, row[14:], strict=True))
        values = array("d", [math.nan if each is None else each for each in measures.values()])
        positions = _positions(*measures)
        trials.append(TrialResult(*columns, flags, values, positions))  # type: ignore[call-arg]
    return trials


@cache
def _positions(*names: str) -> dict[str, int]:
    return {name: position for position, name in enumerate(names)}


def _retries(session: Session, run_id: str) -> dict[str, dict[str, int]]:
    sql = """
        SELECT condition, coalesce(error_kind, 'unknown') AS kind, count(*) AS retries
        FROM attempts AS t
        WHERE run_id = ? AND state = 'superseded' AND EXISTS (
            SELECT 1 FROM attempts
            WHERE (run_id, task, condition, repeat) = (t.run_id, t.task, t.condition, t.repeat)
              AND number > t.number
        )
        GROUP BY condition, kind ORDER BY retries DESC, kind"""
    retries: dict[str, dict[str, int]] = {}
    for condition, kind, count in _rows(session, sql, run_id):
        retries.setdefault(condition, {})[kind] = count
    return retries


def _access_verdicts(session: Session, run_id: str) -> dict[str, dict[int, int]]:
    sql = """
        SELECT verdict, attempt_id, count(*) FROM resource_accesses
        WHERE run_id = ? AND assessable AND verdict NOT NULL GROUP BY 1, 2"""
    counts: dict[str, dict[int, int]] = {}
    for verdict, attempt, count in _rows(session, sql, run_id):
        counts.setdefault(verdict, {})[attempt] = count
    return counts


def _siblings(session: Session, run: Run) -> list[Run]:
    if run.study_id is None:
        return []
    query = select(Run).where(Run.study_id == run.study_id, Run.id != run.id)
    return list(session.exec(query.order_by(col(Run.created_at))))


def list_siblings(store: Store, run: Run) -> list[Run]:
    """The other runs of the same study or import, the oldest first."""
    with store.reading() as session:
        return _siblings(session, run)


def _files(session: Session, run_id: str) -> list[FileUse]:
    columns = ", ".join(field.name for field in fields(FileUse))
    sql = f"""
        SELECT {columns} FROM file_usage WHERE run_id = ?
        ORDER BY task, condition, skill, role IS NOT 'root', path"""
    return [FileUse(*row) for row in _rows(session, sql, run_id)]


def _spend(session: Session, run_id: str) -> Spend:
    agent = """
        SELECT sum(cost_usd), count(*), count(*) - count(cost_usd)
        FROM attempts WHERE run_id = ? AND state != 'replaced' AND reused_from IS NULL"""
    judge = """
        SELECT CASE WHEN count(cost_usd) = count(*) THEN sum(cost_usd) END, coalesce(sum(calls), 0)
        FROM judge_costs WHERE run_id = ?"""
    total = "SELECT spent_usd FROM runs WHERE id = ?"
    spend = Spend(
        *(value for sql in (agent, judge, total) for value in _rows(session, sql, run_id)[0])
    )
    if spend.total_usd is None:
        return spend
    [(priced,)] = _rows(session, _JUDGE_COST, run_id)
    other = round(spend.total_usd - (spend.agent_usd or 0) - priced, 9)
    return replace(spend, other_usd=max(0.0, other))


def _overhead(session: Session, run_id: str, spend: Spend) -> Overhead:
    """Reused trials were graded in their own run, but are judged in this one."""
    counts = f"""
        SELECT count(*), total(reused_from IS NULL AND graded_by != '{BY_CODE}')
        FROM attempts WHERE run_id = ? AND state = 'final'"""
    latest_judges = """
        AND (SELECT instr('+' || judge || '+', '+' || c.judge || '+') FROM analyses
             WHERE run_id = a.run_id ORDER BY id DESC LIMIT 1)"""
    [(trials, graded)] = _rows(session, counts, run_id)
    [(judging,)] = _rows(session, _JUDGE_COST + latest_judges, run_id)
    grading = (spend.other_usd or 0) / spend.attempts if graded else 0
    return Overhead(grading, judging / max(trials, 1))


def usual_cost(
    settings: Settings,
    agent: str,
    model: str | None,
    suite: str,
    tasks: Collection[str],
    *,
    judged: bool,
) -> float | None:
    """The mean cost of a trial of these tasks in earlier runs of this agent, if there are any.

    It includes the grader, and with ``judged`` the judge of uptake. Tasks' names are unique only
    within a suite.
    """
    if settings.subscription or not stored_version(settings.db):
        return None
    query = (
        select(Attempt.run_id, func.avg(Attempt.cost_usd), func.count())
        .join(Run)
        .where(Run.agent == agent, Run.model == model, Run.suite == suite)
        .where(col(Attempt.task).in_(tasks), col(Attempt.reused_from).is_(None))
        .where(col(Attempt.cost_usd).is_not(None))
        .group_by(Attempt.run_id)
    )
    costs, counts = [], []
    with Store(settings.db).reading() as session:
        for run_id, mean, count in session.exec(query).all():
            extra = _overhead(session, run_id, _spend(session, run_id))
            costs.append(mean + extra.grading_usd + (extra.judging_usd if judged else 0))
            counts.append(count)
    return fmean(costs, counts) if costs else None
