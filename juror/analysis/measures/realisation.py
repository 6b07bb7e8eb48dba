"""Paradigm realisation: which skill files the agent touched, and when."""

from juror.analysis.access.model import SeenBy
from juror.analysis.catalog import Resource
from juror.analysis.judged_trial import JudgedTrial
from juror.analysis.measures.base import Dimension, Unit, measure, share, unreported


@measure("Resources touched", Dimension.REALISATION, Unit.COUNT)
def resources_touched(trial: JudgedTrial) -> int:
    """Distinct skill files accessed."""
    return len({access.resource for access in trial.accesses})


@measure("Root read first", Dimension.REALISATION, Unit.FRACTION)
def root_first(trial: JudgedTrial) -> int | None:
    """Of the trials that touched a skill, those that began each skill with its SKILL.md."""
    first: dict[str, Resource] = {}
    for access in trial.accesses:
        if access.turn:
            first.setdefault(access.resource.skill, access.resource)
    return int(all(resource.is_root for resource in first.values())) if first else None


@measure("Steps using a skill", Dimension.REALISATION, Unit.FRACTION)
def skill_step_share(trial: JudgedTrial) -> float | None:
    """The share of steps with an access."""
    return share(skill_steps(trial), steps(trial))


@measure("Early use", Dimension.REALISATION, Unit.FRACTION)
def early_share(trial: JudgedTrial) -> float | None:
    """Of those steps, the share in the first third."""
    return share(_thirds(trial).count(0), skill_steps(trial))


@measure("Middle use", Dimension.REALISATION, Unit.FRACTION)
def middle_share(trial: JudgedTrial) -> float | None:
    """The share in the second third."""
    return share(_thirds(trial).count(1), skill_steps(trial))


@measure("Late use", Dimension.REALISATION, Unit.FRACTION)
def late_share(trial: JudgedTrial) -> float | None:
    """The share in the last third."""
    return share(_thirds(trial).count(2), skill_steps(trial))


@unreported()
def steps(trial: JudgedTrial) -> int:
    return len(trial.steps)


@unreported()
def skill_steps(trial: JudgedTrial) -> int:
    return len(_thirds(trial))


@unreported()
def resources_in_trajectory(trial: JudgedTrial) -> int:
    """Without the files whose access only the file system saw."""
    return len({access.resource for access in trial.accesses if access.turn})


@unreported()
def failed_accesses(trial: JudgedTrial) -> int:
    return len(trial.parsed.accesses) - len(trial.accesses)


@unreported()
def witness_disagreements(trial: JudgedTrial) -> int | None:
    """The files on which the trajectory and the file system differ."""
    disputed = {
        access.resource
        for access in trial.parsed.accesses
        if access.refuted
        or access.witness is SeenBy.FILESYSTEM
        or (access.succeeded and access.filesystem is False)
    }
    return len(disputed) if trial.parsed.witnessed else None


def _thirds(trial: JudgedTrial) -> list[int]:
    """For each step with an access, the third of the trajectory (0 to 2) that holds its middle."""
    with_access, count = {access.turn for access in trial.accesses}, len(trial.steps)
    places = (at for at, step in enumerate(trial.steps) if step in with_access)
    return [3 * (2 * at + 1) // (2 * count) for at in places]
