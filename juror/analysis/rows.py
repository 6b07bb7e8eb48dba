"""Turn what was found in a trial into rows of the database."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from juror.analysis.catalog import Catalog
from juror.analysis.judge.panel import Finding, agreement
from juror.analysis.measures import realisation, routing, seen_sections
from juror.analysis.trial import Trial
from juror.store.analyses import HEURISTIC, Rows, Subject
from juror.store.tables.analyses import (
    Analysis,
    SectionUse,
    SkillFile,
    StoredAccess,
    TrialAnalysis,
    Vote,
)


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


def file_rows(analysis: Analysis, subject: Subject, catalog: Catalog) -> list[SkillFile]:
    """The files that the trial had, so that unopened ones can be listed."""
    return [
        SkillFile(
            analysis_id=analysis.id,
            task=subject.task,
            condition=subject.condition,
            skill=_clean(file.skill),
            path=_clean(file.path),
            role=catalog.role(file),
        )
        for file in catalog.resources.values()
    ]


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
