"""Store what an analysis finds, and the judges' answers."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import ColumnElement, delete, exists, func
from sqlmodel import Session, and_, col, select

from juror.models.base import Usage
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
from juror.trajectories.catalog import Catalog
from juror.trajectories.measures import realisation, routing, seen_sections
from juror.trajectories.trial import Trial
from juror.trajectories.uptake.cases import Verdict
from juror.trajectories.uptake.heuristic import HEURISTIC
from juror.trajectories.uptake.panel import Finding, agreement
from juror.trajectories.uptake.prompt import PROMPT_VERSION


@dataclass(frozen=True)
class Subject:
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
class Rows:
    """What is stored of one trial. It holds nothing of the trajectory but quotes."""

    measures: TrialAnalysis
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


def subjects(store: Store, run_id: str, *conditions: ColumnElement[bool]) -> list[Subject]:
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
        return [Subject(*row) for row in session.connection().execute(query)]


def unread(store: Store, analysis: Analysis) -> list[Subject]:
    """The trials that the analysis has yet to look at."""
    return subjects(store, analysis.run_id, ~_measured(analysis))


def unreadable(store: Store, analysis: Analysis) -> list[Subject]:
    """The trials in which it found no trajectory that could be read."""
    no_measures = col(TrialAnalysis.accesses).is_(None)
    return subjects(store, analysis.run_id, _measured(analysis, no_measures))


def unjudged(store: Store, analysis: Analysis, again: Collection[int] = ()) -> list[Subject]:
    """The trials that lack verdicts. Of those that the judges failed at, only ``again``."""
    failed = {attempt for attempt, _ in judge_failures(store, analysis.run_id)}.difference(again)
    lacking = subjects(store, analysis.run_id, _measured(analysis, col(TrialAnalysis.unjudged) > 0))
    return [subject for subject in lacking if subject.attempt_id not in failed]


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


def rows_of(
    analysis: Analysis, subject: Subject, trial: Trial | None, findings: Sequence[Finding]
) -> Rows:
    key: dict[str, Any] = {"analysis_id": analysis.id, "attempt_id": subject.attempt_id}
    if trial is None:
        return Rows(TrialAnalysis(**key))
    seen = seen_sections(trial.catalog, findings)
    quality = routing(trial, findings, seen, has_judge=analysis.judge is not None)
    return Rows(
        TrialAnalysis(**key, **asdict(realisation(trial)), **asdict(quality)),
        [(_access_row(key, finding), _vote_rows(finding)) for finding in findings],
        [SectionUse(**key, **asdict(section)) for section in seen],
    )


def save(store: Store, trials: Sequence[Rows]) -> None:
    """Store trials, each in place of what its analysis held of it."""
    with store.writing() as session:
        for rows in trials:
            _remove(session, rows.measures.analysis_id, rows.measures.attempt_id)
        session.add_all(rows.measures for rows in trials)
        session.add_all(section for rows in trials for section in rows.sections)
        accesses = [pair for rows in trials for pair in rows.accesses]
        session.add_all(access for access, _ in accesses)
        session.flush()
        for access, votes in accesses:
            session.add_all(vote.sqlmodel_update({"access_id": access.id}) for vote in votes)


def save_files(store: Store, analysis: Analysis, subject: Subject, catalog: Catalog) -> None:
    """Record the files that a task had under a condition, so that unopened ones can be listed."""
    arm: dict[str, Any] = {
        "analysis_id": analysis.id,
        "task": subject.task,
        "condition": subject.condition,
    }
    with store.writing() as session:
        session.exec(delete(SkillFile).filter_by(**arm))
        session.add_all(
            SkillFile(
                **arm, skill=_clean(file.skill), path=_clean(file.path), role=catalog.role(file)
            )
            for file in catalog.resources.values()
        )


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
        func.count().filter(col(access.verdict) == Verdict.ROUTING),
        func.avg(access.agreement),
    ).where(access.analysis_id == analysis.id, col(access.attempt_id).in_(final))
    with store.reading() as session:
        trials, analysed, accesses, lacking = session.exec(of_trials).one()
        events, routed, agreed = session.exec(of_accesses).one()
    counts = (None, None) if analysis.judge is None else (events, routed)
    return Totals(trials, analysed, accesses or 0, lacking or 0, *counts, agreed)


class StoredCalls:
    """Each call is stored as soon as it is paid for, so an interruption wastes none."""

    def __init__(self, store: Store | None, analysis_id: int | None) -> None:
        self._store = store
        self._analysis_id = analysis_id
        #: What each call recorded here consumed.
        self.usages: list[Usage] = []

    def answers(self, judge: str, question: str) -> Sequence[str]:
        """Oldest first. A refused answer may still hold valid verdicts on some accesses."""
        if self._store is None:
            return []
        query = select(JudgeCall.answer).filter_by(judge=judge, question=question)
        with self._store.reading() as session:
            return session.exec(query.order_by(col(JudgeCall.id))).all()

    def record(
        self, judge: str, question: str, answer: str, problem: str | None, usage: Usage
    ) -> None:
        call = JudgeCall(
            analysis_id=self._analysis_id,
            judge=judge,
            prompt_version=PROMPT_VERSION,
            question=question,
            answer=answer,
            problem=problem,
            tokens_in=usage.tokens_in,
            tokens_out=usage.tokens_out,
            cost_usd=usage.cost_usd,
        )
        self.usages.append(usage)
        if self._store:
            with self._store.writing() as session:
                session.add(call)


def _remove(session: Session, analysis_id: int, attempt_id: int) -> None:
    key = {"analysis_id": analysis_id, "attempt_id": attempt_id}
    if session.exec(delete(TrialAnalysis).filter_by(**key)).rowcount:
        accesses = select(StoredAccess.id).filter_by(**key)
        session.exec(delete(Vote).where(col(Vote.access_id).in_(accesses)))
        session.exec(delete(StoredAccess).filter_by(**key))
        session.exec(delete(SectionUse).filter_by(**key))


def _access_row(key: dict[str, Any], finding: Finding) -> StoredAccess:
    access, ruling = finding.access, finding.ruling
    return StoredAccess(
        **key,
        step=access.turn.step if access.turn else None,
        subagent=access.turn.subagent if access.turn else None,
        call_id=access.call.id if access.call else None,
        skill=_clean(access.resource.skill),
        path=_clean(access.resource.path),
        kind=access.kind,
        succeeded=access.succeeded,
        witness=access.witness,
        filesystem=access.filesystem,
        shown=access.shown,
        assessable=finding.assessable,
        verdict=finding.verdict,
        taken_up=finding.taken_up,
        cited_step=ruling.step if ruling else None,
        quote=ruling.quote if ruling else None,
        reason=ruling.reason if ruling else None,
        agreement=agreement(list(finding.votes.values())),
    )


def _vote_rows(finding: Finding) -> list[Vote]:
    """Only a model's rulings are votes. The heuristic's are in the access's row alone."""
    return [
        Vote(
            judge=judge,
            verdict=vote.verdict,
            cited_step=vote.step,
            quote=vote.quote,
            reason=vote.reason,
            questions=list(vote.questions),
        )
        for judge, vote in finding.votes.items()
        if judge != HEURISTIC
    ]


def _clean(name: str) -> str:
    """A file's name need not be valid Unicode; a database's text must be."""
    return name.encode(errors="backslashreplace").decode()
