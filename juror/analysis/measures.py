"""The measures of one trial: paradigm realisation and routing quality."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from juror.analysis.access.model import Access, SeenBy
from juror.analysis.catalog import Catalog, Resource, Role
from juror.analysis.judge.cases import Verdict
from juror.analysis.judge.panel import Finding, agreement
from juror.analysis.trial import Trial

#: The share of a section's text that must be shown for it to count as seen.
_SEEN = 0.5


@dataclass(frozen=True)
class Realisation:
    witnesses: str
    witness_disagreements: int | None
    resources_touched: int
    resources_in_trajectory: int
    accesses: int
    failed_accesses: int
    root_first: bool | None
    steps: int
    skill_steps: int
    early_steps: int
    middle_steps: int
    late_steps: int


@dataclass(frozen=True)
class Routing:
    assessable: int
    unjudged: int
    uptake_events: int | None
    routed: int | None
    misapplied: int | None
    opened_unused: int | None
    references_offered: int | None
    references_unopened: int | None
    sections: int | None
    sections_seen: int | None
    sections_used: int | None
    judge_agreement: float | None


@dataclass(frozen=True)
class SeenSection:
    section: str
    shown: float
    used: bool | None


def realisation(trial: Trial) -> Realisation:
    done = [access for access in trial.accesses if access.succeeded]
    placed = [access for access in done if access.turn]
    steps = [turn for turn in trial.turns if turn.by_agent]
    using = {access.turn for access in placed}
    # A step belongs to the third of the trajectory in which its middle lies.
    thirds = Counter(
        3 * (2 * at + 1) // (2 * len(steps)) for at, s in enumerate(steps) if s in using
    )
    disputed = {access.resource for access in trial.accesses if _disputed(access)}
    return Realisation(
        witnesses=SeenBy.BOTH if trial.witnessed else SeenBy.TRAJECTORY,
        witness_disagreements=len(disputed) if trial.witnessed else None,
        resources_touched=len({access.resource for access in done}),
        resources_in_trajectory=len({access.resource for access in placed}),
        accesses=len(done),
        failed_accesses=len(trial.accesses) - len(done),
        root_first=_root_first(placed),
        steps=len(steps),
        skill_steps=thirds.total(),
        early_steps=thirds[0],
        middle_steps=thirds[1],
        late_steps=thirds[2],
    )


def routing(
    trial: Trial, findings: Sequence[Finding], seen: Sequence[SeenSection], *, has_judge: bool
) -> Routing:
    """What rests on verdicts is ``None`` unless every access that needs one has it.

    With no judge that holds for a trial without accesses too, or means would be of those alone.
    """
    asked = [finding for finding in findings if finding.assessable]
    opened = {finding.access.resource for finding in findings if finding.access.succeeded}
    unjudged = sum(finding.unjudged for finding in asked)
    settled = has_judge and not unjudged and bool(asked or not opened)
    acted_on = {f.access.resource for f in asked if f.verdict is not Verdict.UNUSED}
    catalog = trial.catalog
    references = _references(catalog) if catalog else None
    sections = len(catalog.sections) if catalog and catalog.sections else None
    shares = [share for f in asked if (share := agreement(list(f.votes.values()))) is not None]
    return Routing(
        assessable=len(asked),
        unjudged=unjudged,
        uptake_events=sum(bool(f.taken_up) for f in asked) if settled else None,
        routed=sum(f.routed for f in asked) if settled else None,
        misapplied=sum(f.verdict is Verdict.MISAPPLIED for f in asked) if settled else None,
        opened_unused=len({f.access.resource for f in asked} - acted_on) if settled else None,
        references_offered=None if references is None else len(references),
        references_unopened=None if references is None else len(references - opened),
        sections=sections,
        sections_seen=sum(section.shown >= _SEEN for section in seen) if sections else None,
        sections_used=sum(bool(section.used) for section in seen) if sections and settled else None,
        judge_agreement=fmean(shares) if shares else None,
    )


def seen_sections(catalog: Catalog | None, findings: Sequence[Finding]) -> list[SeenSection]:
    """The source sections of which the model was shown any part, wherever the layout put them."""
    if catalog is None:
        return []
    shown_lines: dict[Resource, set[int]] = {}
    open_sections: set[str | None] = set()
    for finding in findings:
        access = finding.access
        shown_lines.setdefault(access.resource, set()).update(access.lines)
        if finding.unjudged:
            open_sections.update(
                map(catalog.line_sections.get(access.resource, {}).get, access.lines)
            )
    whole, shown = Counter[str](), Counter[str]()
    for resource, sections in catalog.line_sections.items():
        for number, line in enumerate(catalog.lines(resource) or ()):
            if number in sections:
                whole[sections[number]] += len(line.strip())
                shown[sections[number]] += len(line.strip()) * (
                    number in shown_lines.get(resource, ())
                )
    used = {section for finding in findings for section in finding.sections}
    return [
        SeenSection(
            name, size / whole[name], name in used or (None if name in open_sections else False)
        )
        for name, size in shown.items()
        if size
    ]


def _references(catalog: Catalog) -> set[Resource]:
    return {file for file in catalog.resources.values() if catalog.role(file) is Role.REFERENCE}


def _disputed(access: Access) -> bool:
    contradicted = access.succeeded and access.filesystem is False
    return access.refuted or contradicted or access.witness is SeenBy.FILESYSTEM


def _root_first(accesses: Sequence[Access]) -> bool | None:
    first: dict[str, Resource] = {}
    for access in accesses:
        first.setdefault(access.resource.skill, access.resource)
    return all(resource.is_root for resource in first.values()) if first else None
