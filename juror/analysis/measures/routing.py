"""Routing quality: whether the agent found the text that it needed, and used what it opened."""

from statistics import fmean

from juror.analysis.catalog import FileRole, Resource
from juror.analysis.judge.cases import AccessVerdict
from juror.analysis.judge.panel import agreement
from juror.analysis.judged_trial import JudgedTrial
from juror.analysis.measures.base import Dimension, Unit, measure, share, unreported

#: The share of a section's text that must be shown for it to count as seen.
_SEEN = 0.5


@measure("Uptake events", Dimension.ROUTING, Unit.COUNT, judged=True)
def uptake_events(trial: JudgedTrial) -> int:
    """Accesses whose content was then used."""
    return sum(bool(result.taken_up) for result in trial.assessable)


@measure("Uptake rate", Dimension.ROUTING, Unit.FRACTION, judged=True)
def uptake_rate(trial: JudgedTrial) -> float | None:
    """The share of accesses that were taken up, leaving out those that only routed."""
    return share(uptake_events(trial), sum(not result.routed for result in trial.assessable))


@measure("Opened but unused", Dimension.ROUTING, Unit.COUNT, judged=True)
def opened_unused(trial: JudgedTrial) -> int:
    """Files that were opened and not used."""
    opened = {result.access.resource for result in trial.assessable}
    acted_on = {
        r.access.resource for r in trial.assessable if r.verdict is not AccessVerdict.UNUSED
    }
    return len(opened - acted_on)


@measure("References unopened", Dimension.ROUTING, Unit.COUNT)
def references_unopened(trial: JudgedTrial) -> int | None:
    """References never opened."""
    references, opened = _references(trial), {access.resource for access in trial.accesses}
    return None if references is None else len(references - opened)


@measure("Sections seen", Dimension.ROUTING, Unit.FRACTION)
def sections_seen_share(trial: JudgedTrial) -> float | None:
    """The share of the source's sections that the model was shown."""
    return share(sections_seen(trial), sections(trial))


@measure("Sections used", Dimension.ROUTING, Unit.FRACTION, judged=True)
def sections_used_share(trial: JudgedTrial) -> float | None:
    """The share of the source's sections that it used."""
    return share(sections_used(trial), sections(trial))


@measure("Routed", Dimension.ROUTING, Unit.COUNT, judged=True)
def routed(trial: JudgedTrial) -> int:
    """Accesses that only led to another file."""
    return sum(result.routed for result in trial.assessable)


@unreported(judged=True)
def misapplied(trial: JudgedTrial) -> int:
    return sum(result.verdict is AccessVerdict.MISAPPLIED for result in trial.assessable)


@unreported()
def references_offered(trial: JudgedTrial) -> int | None:
    references = _references(trial)
    return None if references is None else len(references)


@unreported()
def sections(trial: JudgedTrial) -> int | None:
    catalog = trial.parsed.catalog
    return len(catalog.sections) if catalog and catalog.sections else None


@unreported()
def sections_seen(trial: JudgedTrial) -> int | None:
    return sum(each.shown >= _SEEN for each in trial.seen_sections) if sections(trial) else None


@unreported(judged=True)
def sections_used(trial: JudgedTrial) -> int | None:
    return sum(bool(each.used) for each in trial.seen_sections) if sections(trial) else None


@unreported()
def judge_agreement(trial: JudgedTrial) -> float | None:
    shares = (agreement(list(result.votes.values())) for result in trial.assessable)
    known = [each for each in shares if each is not None]
    return fmean(known) if known else None


def _references(trial: JudgedTrial) -> set[Resource] | None:
    """``None`` if juror has no copy of the skills."""
    if (catalog := trial.parsed.catalog) is None:
        return None
    return {file for file in catalog.resources.values() if catalog.role(file) is FileRole.REFERENCE}
