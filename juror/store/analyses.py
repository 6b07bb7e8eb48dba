"""Store what an analysis finds, and the judges' answers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, exists, func
from sqlmodel import Session, and_, col, select

from juror.store.database import Store
from juror.store.tables.analyses import (
    Analysis,
    JudgeCall,
    SectionUse,
    SkillFile,
    StoredAccess,
    TrialAnalysis,
    Vote,
)
from juror.store.tables.runs import Attempt, AttemptState, Run, Variant

#: In ``analyses.judge``, where no model judged and uptake was guessed from repeated terms.
HEURISTIC = "heuristic"


@dataclass(frozen=True, slots=True)
class TrialRef:
    """A trial to analyse. Paths are relative to the database's folder."""

    attempt_id: int
    task: str
    condition: str
    artifacts: str | None
    skills: str | None
    evidence: str | None
    #: juror ran it, so a condition with no recorded skills had none.
    own: bool


@dataclass(frozen=True)
class AnalysisRows:
    """What is stored of one trial. It holds nothing of the trajectory but quotes."""

    trial: TrialAnalysis
    accesses: Sequence[tuple[StoredAccess, Sequence[Vote]]] = ()
    sections: Sequence[SectionUse] = ()


@dataclass(frozen=True)
class Totals:
    trials: int
    #: Those with a trajectory that could be read.
    analysed: int
    accesses: int
    unjudged: int
    #: In the accesses that have a verdict; ``None`` with no judge.
    uptake_events: int | None
    routed: int | None
    agreement: float | None


def latest_judges(store: Store, run_id: str) -> list[str]:
    """The models that last judged a run, if any did."""
    query = select(Analysis.judge).where(Analysis.run_id == run_id, Analysis.judge != HEURISTIC)
    with store.reading() as session:
        names = session.exec(query.order_by(col(Analysis.id).desc())).first()
    return names.split("+") if names else []


def latest_analysis(store: Store, run_id: str) -> Analysis | None:
    query = select(Analysis).where(Analysis.run_id == run_id).order_by(col(Analysis.id).desc())
    with store.reading() as session:
        return session.exec(query).first()


def add(store: Store, analysis: Analysis) -> Analysis:
    with store.writing() as session:
        session.add(analysis)
    return analysis


def trial_refs(store: Store, run_id: str, *conditions: ColumnElement[bool]) -> list[TrialRef]:
    """A run's trials, with those that share their skills next to each other."""
    given = and_(
        Variant.run_id == Attempt.run_id,
        Variant.task == Attempt.task,
        Variant.condition == Attempt.condition,
    )
    query = (
        select(Attempt.id, Attempt.task, Attempt.condition, Attempt.artifacts)
        .add_columns(col(Variant.path), col(Variant.evidence_path), col(Run.origin) == "run")
        .join(Run, col(Run.id) == Attempt.run_id)
        .outerjoin(Variant, given)
        .where(col(Attempt.run_id) == run_id, col(Attempt.state) == AttemptState.FINAL, *conditions)
        .order_by(col(Attempt.task), col(Attempt.condition), col(Attempt.repeat))
    )
    with store.reading() as session:
        return [TrialRef(*row) for row in session.connection().execute(query)]


def unread(store: Store, analysis: Analysis) -> list[TrialRef]:
    """The trials that the analysis has yet to look at."""
    return trial_refs(store, analysis.run_id, ~_measured(analysis))


def unreadable(store: Store, analysis: Analysis) -> list[TrialRef]:
    """The trials in which it found no trajectory that could be read."""
    no_measures = col(TrialAnalysis.accesses).is_(None)
    return trial_refs(store, analysis.run_id, _measured(analysis, no_measures))


def unmeasured(store: Store, analysis: Analysis, names: Collection[str]) -> list[TrialRef]:
    """The trials that were analysed before one of these measures was added."""
    stored = func.json_each(TrialAnalysis.measures).table_valued("key")
    present = select(func.count()).select_from(stored).where(stored.c.key.in_(names))
    readable = col(TrialAnalysis.accesses).is_not(None)
    lacking = present.scalar_subquery() < len(names)
    return trial_refs(store, analysis.run_id, _measured(analysis, readable, lacking))


def unjudged(store: Store, analysis: Analysis, again: Collection[int] = ()) -> list[TrialRef]:
    """The trials that lack verdicts. Of those that the judges failed at, only ``again``."""
    failed = {attempt for attempt, _ in judge_failures(store, analysis.run_id)}.difference(again)
    lacking = trial_refs(
        store, analysis.run_id, _measured(analysis, col(TrialAnalysis.unjudged) > 0)
    )
    return [ref for ref in lacking if ref.attempt_id not in failed]


def _measured(analysis: Analysis, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(
        col(TrialAnalysis.analysis_id) == analysis.id,
        col(TrialAnalysis.attempt_id) == Attempt.id,
        *conditions,
    )


def judge_failures(store: Store, run_id: str) -> list[tuple[int, str]]:
    """The attempt and the reason, for each access that the latest analysis got no verdict on."""
    latest = select(func.max(Analysis.id)).where(Analysis.run_id == run_id).scalar_subquery()
    query = select(StoredAccess.attempt_id, StoredAccess.reason).where(
        StoredAccess.analysis_id == latest,
        col(StoredAccess.verdict).is_(None),
        col(StoredAccess.reason).is_not(None),
    )
    with store.reading() as session:
        return [(attempt, str(reason)) for attempt, reason in session.exec(query)]


def save(store: Store, trials: Sequence[AnalysisRows]) -> None:
    """Store trials, each in place of what its analysis held of it."""
    with store.writing() as session:
        for rows in trials:
            _remove(session, rows.trial.analysis_id, rows.trial.attempt_id)
        session.add_all(rows.trial for rows in trials)
        session.add_all(section for rows in trials for section in rows.sections)
        accesses = [pair for rows in trials for pair in rows.accesses]
        session.add_all(access for access, _ in accesses)
        session.flush()
        for access, votes in accesses:
            session.add_all(vote.sqlmodel_update({"access_id": access.id}) for vote in votes)


def save_files(store: Store, files: Sequence[SkillFile]) -> None:
    """Record the files that one task had under one condition, in place of any earlier list."""
    if files:
        arm = files[0].model_dump(include={"analysis_id", "task", "condition"})
        with store.writing() as session:
            session.exec(delete(SkillFile).filter_by(**arm))
            session.add_all(files)


def totals(store: Store, analysis: Analysis) -> Totals:
    trial, access = TrialAnalysis, StoredAccess
    final = select(Attempt.id).filter_by(run_id=analysis.run_id, state=AttemptState.FINAL)
    of_trials = select(
        func.count(),
        func.count(col(trial.accesses)),
        func.coalesce(func.sum(trial.accesses), 0),
        func.coalesce(func.sum(trial.unjudged), 0),
    ).where(trial.analysis_id == analysis.id, col(trial.attempt_id).in_(final))
    of_accesses = select(
        func.count().filter(col(access.taken_up).is_(True)),
        func.count().filter(col(access.verdict) == "routing"),
        func.avg(access.agreement),
    ).where(access.analysis_id == analysis.id, col(access.attempt_id).in_(final))
    with store.reading() as session:
        trials, analysed, accesses, lacking = session.exec(of_trials).one()
        events, routed, agreed = session.exec(of_accesses).one()
    judged = analysis.judge is not None
    return Totals(
        trials,
        analysed,
        accesses or 0,
        lacking or 0,
        uptake_events=events if judged else None,
        routed=routed if judged else None,
        agreement=agreed,
    )


def judge_replies(store: Store, judge: str, question: str) -> Sequence[str]:
    """Oldest first. A refused reply may still hold valid verdicts on some accesses."""
    query = select(JudgeCall.answer).filter_by(judge=judge, question=question)
    with store.reading() as session:
        return session.exec(query.order_by(col(JudgeCall.id))).all()


def save_call(store: Store, call: JudgeCall) -> None:
    with store.writing() as session:
        session.add(call)


def _remove(session: Session, analysis_id: int, attempt_id: int) -> None:
    key = {"analysis_id": analysis_id, "attempt_id": attempt_id}
    if session.exec(delete(TrialAnalysis).filter_by(**key)).rowcount:
        accesses = select(StoredAccess.id).filter_by(**key)
        session.exec(delete(Vote).where(col(Vote.access_id).in_(accesses)))
        session.exec(delete(StoredAccess).filter_by(**key))
        session.exec(delete(SectionUse).filter_by(**key))
