"""Turn what was found in a trial into rows of the database."""

from dataclasses import asdict
from typing import Any

from juror.analysis.access.model import SeenBy
from juror.analysis.catalog import Catalog
from juror.analysis.judge.panel import AccessResult, agreement
from juror.analysis.judged_trial import JudgedTrial
from juror.analysis.measures import measure_trial
from juror.store.analyses import HEURISTIC, AnalysisRows, TrialRef
from juror.store.tables.analyses import (
    Analysis,
    SectionUse,
    SkillFile,
    StoredAccess,
    TrialAnalysis,
    Vote,
)


def trial_rows(analysis: Analysis, ref: TrialRef, trial: JudgedTrial | None) -> AnalysisRows:
    """``trial`` is ``None`` if it left no trajectory that can be read."""
    key: dict[str, Any] = {"analysis_id": analysis.id, "attempt_id": ref.attempt_id}
    if trial is None:
        return AnalysisRows(TrialAnalysis(**key))
    summary = TrialAnalysis(
        **key,
        witnesses=SeenBy.BOTH if trial.parsed.witnessed else SeenBy.TRAJECTORY,
        accesses=len(trial.accesses),
        assessable=len(trial.assessable),
        unjudged=sum(result.unjudged for result in trial.results),
        measures=measure_trial(trial),
    )
    return AnalysisRows(
        summary,
        [(_access_row(key, result), _vote_rows(result)) for result in trial.results],
        [SectionUse(**key, **asdict(section)) for section in trial.seen_sections],
    )


def file_rows(analysis: Analysis, ref: TrialRef, catalog: Catalog) -> list[SkillFile]:
    """The files that the trial had, so that unopened ones can be listed."""
    assert analysis.id is not None
    return [
        SkillFile(
            analysis_id=analysis.id,
            task=ref.task,
            condition=ref.condition,
            skill=_clean(file.skill),
            path=_clean(file.path),
            role=catalog.role(file),
        )
        for file in catalog.resources.values()
    ]


def _access_row(key: dict[str, Any], result: AccessResult) -> StoredAccess:
    access, judgement = result.access, result.judgement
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
        assessable=result.assessable,
        verdict=result.verdict,
        taken_up=result.taken_up,
        cited_step=judgement.step if judgement else None,
        quote=judgement.quote if judgement else None,
        reason=judgement.reason if judgement else None,
        agreement=agreement(list(result.votes.values())),
    )


def _vote_rows(result: AccessResult) -> list[Vote]:
    """Only a model's judgements are votes. The heuristic's are in the access's row alone."""
    return [
        Vote(
            judge=judge,
            verdict=vote.verdict,
            cited_step=vote.step,
            quote=vote.quote,
            reason=vote.reason,
            questions=list(vote.questions),
        )
        for judge, vote in result.votes.items()
        if judge != HEURISTIC
    ]


def _clean(name: str) -> str:
    """A file's name need not be valid Unicode; a database's text must be."""
    return name.encode(errors="backslashreplace").decode()
