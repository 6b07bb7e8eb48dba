"""From two arms' differences to an effect: its size, interval and p-value, and what it decides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from juror.stats.boundary import FIXED, Look, TopUp
from juror.stats.estimates import ALPHA, ROUNDING, Covers, ValueKind, estimate_delta, estimate_rate
from juror.stats.power import Spread
from juror.stats.samples import Arm, Floats, Pairs, Sample, UnpairedDifferences

#: The column that is 1 for a pass, 0 for a failure and NaN for an error.
PASSED = "passed"
#: With fewer passes in an arm, a ratio to them is too unsteady for an interval.
_FEWEST_PASSES = 10


@dataclass(frozen=True, kw_only=True)
class Effect:
    """The mean of the per-task deltas. What the data cannot give is ``None``."""

    delta: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    tasks: int = 0
    pairs: int = 0
    #: The tasks on which the condition's value was higher, equal and lower.
    wins: int = 0
    ties: int = 0
    losses: int = 0
    covers: Covers = Covers.THESE_TASKS


class Decision(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    EQUIVALENT = "equivalent"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Method:
    """How a run is analysed. Every figure of its report goes through one of these."""

    look: Look | TopUp = FIXED
    #: Draw conclusions about the tasks that were run alone, however many they are.
    these_tasks: bool = False

    def covers(self, tasks: int) -> Covers:
        return Covers.of(tasks, self.these_tasks)

    def effect(self, differences: Sample, kind: ValueKind = ValueKind.SCORE) -> Effect:
        if not differences:
            return Effect()
        covers = self.covers(len(differences.tasks))
        estimate = estimate_delta(differences, kind, covers)
        low, high = estimate.interval(self.look.alpha) if estimate else (None, None)
        wins, ties, losses = _tally(differences.means)
        return Effect(
            delta=differences.mean if abs(differences.mean) > ROUNDING else 0.0,
            ci_low=low,
            ci_high=high,
            p_value=self.look.adjust(estimate.p_value()) if estimate else None,
            tasks=len(differences.tasks),
            pairs=len(differences),
            wins=wins,
            ties=ties,
            losses=losses,
            covers=covers,
        )

    def rate_interval(self, passed: Sample) -> tuple[float, float]:
        return estimate_rate(passed, self.covers(len(passed.tasks))).interval(self.look.alpha)

    def normalised_gain(self, pairs: Pairs) -> Effect:
        """The delta in pass rate as a share of what the baseline fails. Its test is the delta's."""
        effect = self.effect(pairs.differences(PASSED))
        baseline = pairs.having(PASSED).baseline.sample(PASSED)
        delta, low, high = effect.delta, effect.ci_low, effect.ci_high
        if delta is None or low is None or high is None or baseline.mean == 1:
            return Effect()
        effect = replace(effect, delta=delta / (1 - baseline.mean), ci_low=None, ci_high=None)
        rooms = [max(1 - rate, ROUNDING) for rate in self.rate_interval(baseline)]
        if low < 0 and ROUNDING in rooms:  # A loss out of no headroom has no limit.
            return effect
        # Each limit is divided by the headroom that puts it furthest out.
        gains = [end / room for end in (low, high) for room in rooms]
        return replace(effect, ci_low=min(gains), ci_high=min(1.0, max(gains)))

    def per_pass(self, pairs: Pairs, column: str) -> Effect:
        """The change in what one pass takes, failed trials included, by the delta method."""
        pairs = pairs.having(column).having(PASSED)
        arms = (pairs.baseline, pairs.condition)
        passes = min(arm.columns[PASSED].sum() for arm in arms)
        if not passes:
            return Effect()
        before, after = (_linearised(arm, column) for arm in arms)
        effect = self.effect(pairs.subtract(before, after), ValueKind.AMOUNT)
        wins, ties, losses = _tally(_task_ratios(arms[1], column) - _task_ratios(arms[0], column))
        effect = replace(effect, wins=wins, ties=ties, losses=losses)
        if passes < _FEWEST_PASSES:
            return replace(effect, ci_low=None, ci_high=None, p_value=None)
        return effect


@dataclass(frozen=True)
class Changes:
    """The differences that a verdict rests on, and how to read them against the margin."""

    differences: Sample
    kind: ValueKind = ValueKind.SCORE
    #: What the margin is a share of: 1 for a pass rate, or the baseline's mean for a cost.
    scale: float = 1
    lower_is_better: bool = False
    #: Whether each trial either passed or failed.
    binary: bool = True

    def effect(self, method: Method) -> Effect:
        return method.effect(self.differences, self.kind)

    def gain(self, method: Method) -> Effect:
        """The effect as a share of ``scale``, and positive where the condition is better."""
        effect, factor = self.effect(method), (-1 if self.lower_is_better else 1) / self.scale
        if effect.delta is None:
            return effect
        if effect.ci_low is not None and effect.ci_high is not None:
            low, high = sorted((effect.ci_low * factor, effect.ci_high * factor))
            effect = replace(effect, ci_low=low, ci_high=high)
        return replace(effect, delta=effect.delta and effect.delta * factor)

    @property
    def size(self) -> float:
        """How far the mean is from zero, as a share of ``scale``."""
        return abs(self.differences.mean) / self.scale

    @property
    def spread(self) -> Spread:
        raw = Spread.of(self.differences)
        return Spread(raw.within / self.scale**2, raw.between / self.scale**2)


def difference_of_effects(first: Sample, second: Sample, kind: ValueKind, method: Method) -> Effect:
    """How much larger the second effect is, given each one's differences.

    The two were measured on the same tasks, but in trials that are not matched with each other.
    """
    both = UnpairedDifferences.of(first, second)
    # A difference of two differences runs from -2 to 2, which is not the range of a score.
    effect = method.effect(both, ValueKind.COUNT if kind is ValueKind.SCORE else kind)
    unpaired = any(isinstance(each, UnpairedDifferences) for each in (first, second))
    if unpaired and effect.covers is Covers.THESE_TASKS:
        # Such differences hold only each task's mean, and hide how much its repeats vary.
        return replace(effect, ci_low=None, ci_high=None, p_value=None)
    return effect


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down correction. A missing p-value is no test, and stays missing."""
    tested = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, index) in enumerate(tested):
        highest = adjusted[index] = min(1.0, max(highest, (len(tested) - rank) * p))
    return adjusted


def correct(effects: Sequence[Effect], primary: Sequence[bool]) -> list[float | None]:
    """Correct a primary comparison for the primary ones alone, and any other for all of them."""
    p_values = [effect.p_value for effect in effects]
    among_primary = holm([p if asked else None for p, asked in zip(p_values, primary, strict=True)])
    return [
        few if asked else every
        for asked, few, every in zip(primary, among_primary, holm(p_values), strict=True)
    ]


def decide(
    effects: Sequence[Effect], margin: float, primary: Sequence[bool] | None = None
) -> list[Decision]:
    """What each comparison's gain shows. Unless told otherwise, all are primary."""
    corrected = correct(effects, [True] * len(effects) if primary is None else primary)
    return [_decide(effect, p, margin) for effect, p in zip(effects, corrected, strict=True)]


def _decide(effect: Effect, p_holm: float | None, margin: float) -> Decision:
    if p_holm is None or effect.ci_low is None or effect.ci_high is None:
        return Decision.UNDECIDED
    if p_holm < ALPHA:
        return Decision.BETTER if effect.ci_low + effect.ci_high > 0 else Decision.WORSE
    if -margin < effect.ci_low and effect.ci_high < margin:
        return Decision.EQUIVALENT
    return Decision.UNDECIDED


def _tally(deltas: Floats) -> tuple[int, int, int]:
    """Wins, ties and losses. NaN is none of them."""
    wins, losses = int((deltas > ROUNDING).sum()), int((deltas < -ROUNDING).sum())
    return wins, int(np.isfinite(deltas).sum()) - wins - losses, losses


def _linearised(arm: Arm, column: str) -> Floats:
    """Values whose mean is the arm's amount per pass, and which vary as that ratio does."""
    rate = arm.sample(PASSED).mean
    ratio = arm.sample(column).mean / rate
    return ratio + (arm.columns[column] - ratio * arm.columns[PASSED]) / rate


def _task_ratios(arm: Arm, column: str) -> Floats:
    rates = arm.sample(PASSED).means
    return arm.sample(column).means / np.where(rates > 0, rates, np.nan)
