"""The metric that a run's verdicts, its gate and its sequential rule rest on: ``--metric``."""

from dataclasses import dataclass, replace

import numpy as np

from juror.errors import JurorError
from juror.report.arms import COLUMNS
from juror.report.metrics import MEAN_REWARD, METRICS, PASS_RATE, Metric, Unit
from juror.report.numbers import change, interval, points
from juror.stats.effects import Changes, Effect
from juror.stats.estimates import ValueKind
from juror.stats.samples import Pairs, Sample

#: The metric of the report that each value of ``--metric`` stands for.
_NAMES = {PASS_RATE: PASS_RATE, MEAN_REWARD: MEAN_REWARD, "cost": "cost_usd", "tokens": "tokens"}


@dataclass(frozen=True)
class VerdictMetric:
    metric: Metric
    #: The least and the greatest value of a trial; ``None`` for an amount, which has no greatest.
    bounds: tuple[float, float] | None

    @property
    def name(self) -> str:
        return self.metric.name

    @property
    def column(self) -> str:
        return COLUMNS[self.name]

    @property
    def unit(self) -> Unit:
        return self.metric.unit

    @property
    def kind(self) -> ValueKind:
        if self.bounds is None:
            return ValueKind.AMOUNT
        return ValueKind.SCORE if self.bounds == (0, 1) else ValueKind.COUNT

    @property
    def lower_is_better(self) -> bool:
        return self.bounds is None

    @property
    def words(self) -> str:
        return self.metric.label.lower()

    @property
    def qualifier(self) -> str:
        """What follows "better than flat". The usual metric goes without saying."""
        return "" if self.name == PASS_RATE else f" in {self.words}"

    @property
    def title(self) -> str:
        """Of a table of differences."""
        return self.metric.label + (", in points" if self.unit is Unit.FRACTION else "")

    def gain(self, effect: Effect) -> float:
        """The delta, positive where the condition is better, and 0 if there is none."""
        return (effect.delta or 0) * (-1 if self.lower_is_better else 1)

    def changes(self, pairs: Pairs, differences: Sample | None = None) -> Changes:
        """The margin is a share of the range of a score, or of the baseline's mean amount."""
        differences = pairs.differences(self.column) if differences is None else differences
        if self.bounds:
            scale = self.bounds[1] - self.bounds[0]
            return Changes(differences, self.kind, scale, binary=self.name == PASS_RATE)
        baseline = pairs.having(self.column).baseline.sample(self.column)
        scale = (baseline.mean if baseline else 0) or 1
        return Changes(differences, self.kind, scale, lower_is_better=True, binary=False)

    def with_errors_as(self, pairs: Pairs, *, worst: bool) -> Changes:
        """Had each missing value gone against the condition, or else its way.

        A missing amount is taken to be as extreme as any that was seen.
        """
        seen = np.concatenate(
            [a.sample(self.column).values for a in (pairs.baseline, pairs.condition)]
        )
        bad, good = self.bounds or (seen.max(initial=0), seen.min() if len(seen) else 0)
        baseline, condition = (good, bad) if worst else (bad, good)
        return self.changes(
            pairs, pairs.imputed(self.column, baseline=baseline, condition=condition)
        )

    def figures(self, effect: Effect) -> str:
        """Such as ``+4.1 points, 95% interval +0.3 to +7.9``."""
        unit = self.unit
        suffix = {Unit.FRACTION: " points", Unit.TOKENS: " tokens"}.get(unit, "")
        limits = interval(effect.ci_low, effect.ci_high, unit)
        return f"{change(effect.delta, unit)}{suffix}, 95% interval {limits}"

    def size_in_words(self, size: float) -> str:
        """A margin or an effect in words: ``5 points`` of a score, or ``5%`` of an amount."""
        return points(size) if self.bounds else f"{size * 100:.3g}%"


def verdict_metric(
    name: str, reward_range: tuple[float, float] = (0, 1), *, of_evals: bool = False
) -> VerdictMetric:
    """``name`` is a value of ``--metric``, or the name of its metric in the report."""
    if (name := _NAMES.get(name, name)) not in _NAMES.values():
        raise JurorError(f"--metric: choose one of {', '.join(_NAMES)}, not '{name}'.")
    metric = METRICS[name]
    if of_evals and name == MEAN_REWARD:
        metric = replace(metric, label="The share of expectations met", unit=Unit.FRACTION)
    return VerdictMetric(metric, {PASS_RATE: (0, 1), MEAN_REWARD: reward_range}.get(name))
