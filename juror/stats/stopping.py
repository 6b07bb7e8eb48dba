"""Whether a sequential run may stop at a look."""

import math
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum

from pydantic import BaseModel
from scipy import special

from juror.stats.boundary import SHAPE, Look
from juror.stats.effects import Changes, Decision, Method, decide
from juror.stats.power import PowerModel

#: Go on only while the chance of a decision by the last look is at least this.
_WORTH_TRYING = 0.1


class Stop(StrEnum):
    DECIDED = "decided"
    FUTILE = "futile"


class StoppingRule(BaseModel):
    """A run's sequential rule, fixed before its first trial, and the looks taken under it."""

    schedule: tuple[int, ...]
    shape: float = SHAPE
    baseline: str | None
    metric: str = "pass_rate"
    margin: float
    these_tasks: bool
    #: How many of the scheduled looks have been taken.
    looks: int = 0
    stopped: Stop | None = None

    def look(self, number: int) -> Look:
        """Counted from 1. Before the first look, its level applies."""
        return Look(self.schedule, max(number, 1) - 1, self.shape)


def reason_to_stop(
    comparisons: Sequence[Changes], look: Look, margin: float, *, these_tasks: bool
) -> Stop | None:
    """Stop once each of these comparisons is decided or is unlikely ever to be."""
    method = Method(look, these_tasks)
    decisions = decide([each.gain(method) for each in comparisons], margin)
    undecided = [
        each
        for each, decision in zip(comparisons, decisions, strict=True)
        if decision is Decision.UNDECIDED
    ]
    if not undecided:
        return Stop.DECIDED
    if all(
        len(each.differences) > 1 and _chance(each, look, margin, these_tasks) < _WORTH_TRYING
        for each in undecided
    ):
        return Stop.FUTILE
    return None


def _chance(changes: Changes, look: Look, margin: float, these_tasks: bool) -> float:
    """The predictive probability that the last look decides, with a flat prior on the effect."""
    tasks, pairs = len(changes.differences.tasks), len(changes.differences)
    last = replace(look, index=len(look.schedule) - 1)
    repeats_to_come = look.schedule[-1] - look.schedule[look.index]
    if not repeats_to_come:
        return 0.0
    spread = changes.spread
    model = PowerModel(0, spread, last.alpha, these_tasks, changes.binary)
    reach = model.half_width(tasks, look.schedule[-1])
    # A few pairs that all agree do not show that the next ones will.
    within = max(spread.within, 2 / (pairs + 2))
    drift = math.sqrt(within * (1 / pairs - 1 / (pairs + tasks * repeats_to_come)))

    def ends_within(distance: float) -> float:
        mean = changes.size
        return float(
            special.ndtr((distance - mean) / drift) - special.ndtr((-distance - mean) / drift)
        )

    return 1 - ends_within(reach) + ends_within(min(reach, max(0.0, margin - reach)))
