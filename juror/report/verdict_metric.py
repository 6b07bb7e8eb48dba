"""The metric that a run's verdicts, its gate and its sequential rule rest on: ``--metric``."""

from dataclasses import dataclass, replace

import numpy as np

from juror.errors import JurorError
from juror.report.arms import COLUMNS, SPENT
from juror.report.metrics import MEAN_REWARD, METRICS, PASS_RATE, Metric, Unit
from juror.report.numbers import change, counted, interval, points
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
    def span(self) -> float | None:
        """The width of a score's range; ``None`` for an amount."""
        return self.bounds[1] - self.bounds[0] if self.bounds else None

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
        if self.span:
            return Changes(differences, self.kind, self.span, binary=self.name == PASS_RATE)
        if self.baseline_is_free(pairs):
            differences = Sample(np.empty(0, np.intp), np.empty(0))
        scale = self.baseline_mean(pairs) or 1
        return Changes(differences, self.kind, scale, lower_is_better=True, binary=False)

    def baseline_mean(self, pairs: Pairs) -> float | None:
        baseline = pairs.having(self.column).baseline.sample(self.column)
        return baseline.mean if baseline else None

    def baseline_is_free(self, pairs: Pairs) -> bool:
        """Then the margin has no size, and nothing can be decided."""
        return self.bounds is None and self.baseline_mean(pairs) == 0

    def with_errors_as(self, pairs: Pairs, *, worst: bool) -> Changes:
        """Had each missing value gone against the condition, or else its way.

        A missing amount is taken to be as extreme as any that was seen, but no less than what
        that trial had spent.
        """
        arms = (pairs.baseline, pairs.condition)
        seen = np.concatenate([arm.sample(self.column).values for arm in arms])
        bad, good = self.bounds or (seen.max(initial=0), seen.min() if len(seen) else 0)
        baseline, condition = (
            fill if self.bounds else np.fmax(fill, arm.columns[SPENT[self.column]])
            for arm, fill in zip(arms, (good, bad) if worst else (bad, good), strict=True)
        )
        return self.changes(
            pairs, pairs.imputed(self.column, baseline=baseline, condition=condition)
        )

    def lost_trials(self, count: int) -> str:
        """Those without a value. An amount can be missing from a trial that was scored."""
        why = "lost to errors" if self.bounds else f"with an error or no known {self.words}"
        return f"{counted(count, 'trial')} {why}"

    def figures(self, effect: Effect) -> str:
        """Such as ``+4.1 points, 95% interval +0.3 to +7.9``."""
        unit = self.unit
        suffix = {Unit.FRACTION: " points", Unit.TOKENS: " tokens"}.get(unit, "")
        limits = interval(effect.ci_low, effect.ci_high, unit)
        return f"{change(effect.delta, unit)}{suffix}, 95% interval {limits}"

    def share_in_words(self, share: float) -> str:
        """A margin or an effect, in words that hold for every run of a study."""
        if self.bounds == (0, 1):
            return points(share)
        whole = "the rewards' range" if self.bounds else "the baseline's mean"
        return f"{share * 100:.3g}% of {whole}"

    def size_in_words(self, size: float) -> str:
        """The same for one run: ``5 points``, ``5%``, or ``50 (5% of the rewards' range)``."""
        if self.span is None:
            return f"{size * 100:.3g}%"
        share = self.share_in_words(size)
        return share if self.bounds == (0, 1) else f"{size * self.span:g} ({share})"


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
