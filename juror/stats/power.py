"""The chance that a design detects a difference, and the design that is enough."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from juror.stats.estimates import ALPHA, ROUNDING, Covers, critical_value, least_error
from juror.stats.samples import Sample

TARGET_POWER = 0.8
MOST_REPEATS = 1_000
MOST_TASKS = 100_000
_EXACT_UP_TO = 2_000


@dataclass(frozen=True)
class Spread:
    """The two variances of a matched pair's difference."""

    #: Between repeats of one task. More repeats average it away.
    within: float
    #: Between the tasks' true effects. Only more tasks do.
    between: float

    @classmethod
    def of(cls, differences: Sample) -> "Spread":
        """Estimate both by moments. Where no task has two pairs, all counts as ``within``."""
        means, counts = differences.means, differences.counts
        observed = float(means.var(ddof=1)) if len(means) > 1 else 0.0
        if counts.max() < 2:
            return cls(observed, 0.0)
        within = float(counts @ differences.variances / (counts - 1).sum())
        return cls(within, max(0.0, observed - within * float((1 / counts).mean())))

    def at(self, effect: float) -> "Spread":
        """No less than what pairs must vary by to differ by ``effect`` on average."""
        return Spread(max(self.within, effect * (1 - effect) - self.between, 1e-9), self.between)


@dataclass(frozen=True)
class PowerModel:
    """All that power depends on, but for the numbers of tasks and repeats."""

    #: The size of the true difference.
    effect: float
    spread: Spread
    alpha: float = ALPHA
    these_tasks: bool = False
    #: Whether each trial passes or fails, as opposed to having a reward or a cost.
    binary: bool = True

    def power(self, tasks: int, repeats: int) -> float:
        """The chance of the right verdict, better or worse."""
        if not self.binary:
            error, df = self._error(tasks, repeats)
            critical = critical_value(df, self.alpha)
            return float(special.stdtr(df, self.effect / error - critical)) if df > 1 else 0.0
        if Covers.of(tasks, self.these_tasks) is Covers.THESE_TASKS:
            return self._over_pairs(tasks, repeats)
        return self._over_tasks(tasks, repeats)

    def repeats_needed(self, tasks: int, power: float = TARGET_POWER) -> int | None:
        return least(lambda repeats: self.power(tasks, repeats) >= power, MOST_REPEATS)

    def tasks_needed(self, repeats: int, power: float = TARGET_POWER) -> int | None:
        return least(lambda tasks: self.power(tasks, repeats) >= power, MOST_TASKS)

    def half_width(self, tasks: int, repeats: int) -> float:
        """How far the interval typically reaches on each side."""
        if not self.binary:
            error, df = self._error(tasks, repeats)
            return critical_value(max(df, 1), self.alpha) * error
        within, between = self.spread.within, self.spread.between
        if Covers.of(tasks, self.these_tasks) is Covers.THESE_TASKS:
            pairs, z = tasks * repeats, critical_value(math.inf, self.alpha)
            return max(z * math.sqrt((within + between) / pairs), z * z / (pairs + z * z))
        error = max(math.sqrt((between + within / repeats) / tasks), least_error(tasks, tasks - 1))
        return critical_value(tasks - 1, self.alpha) * error

    def _error(self, tasks: int, repeats: int) -> tuple[float, int]:
        """For a reward or an amount: the standard error, and its degrees of freedom."""
        within, between = self.spread.within, self.spread.between
        if Covers.of(tasks, self.these_tasks) is Covers.THESE_TASKS:
            units, variance = tasks * repeats, within + between
        else:
            units, variance = tasks, between + within / repeats
        least = self.effect * least_error(units, max(units - 1, 1))
        return max(math.sqrt(variance / units), least, ROUNDING), units - 1

    def _over_tasks(self, tasks: int, repeats: int) -> float:
        """The t test's power, averaged over the standard errors that a sample may show."""
        spread, df = self.spread.at(self.effect), tasks - 1
        error = math.sqrt((spread.between + spread.within / repeats) / tasks)
        shown = error * np.sqrt(special.chdtri(df, (np.arange(200) + 0.5) / 200) / df)
        critical = critical_value(df, self.alpha)
        # Noise tends to give a sample a tail towards zero, and its interval is widened there.
        noise = spread.within / (spread.within + spread.between * repeats)
        reach = critical * shown * (1 + noise * critical / (2 * tasks))
        # A delta is a whole number of pairs, so the rule of three bites between two of them.
        pairs = tasks * repeats
        needed = np.maximum(
            reach, (math.floor(critical * least_error(tasks, df) * pairs) + 0.5) / pairs
        )
        return float(special.ndtr((self.effect - needed) / error).mean())

    def _over_pairs(self, tasks: int, repeats: int) -> float:
        """McNemar's power, summed over the number of pairs that disagree."""
        spread, pairs = self.spread.at(self.effect), tasks * repeats
        variance = spread.within + spread.between * (1 - 1 / tasks)
        disagree = min(1.0, max(self.effect, variance + self.effect**2))
        z = critical_value(math.inf, self.alpha)
        if pairs > _EXACT_UP_TO:
            lead = self.effect * math.sqrt(pairs) - z * math.sqrt(disagree)
            return float(special.ndtr(lead / math.sqrt(spread.within)))
        count = np.arange(pairs + 1)
        chance = np.diff(special.bdtr(count, pairs, disagree), prepend=0)
        too_few = np.minimum(count, np.floor((count + z * np.sqrt(count)) / 2))
        power = chance @ special.bdtrc(too_few, count, (1 + self.effect / disagree) / 2)
        # The sum treats pairs as alike. Those of fixed tasks vary less, by this factor.
        steadier = math.sqrt(variance / spread.within)
        return float(special.ndtr(special.ndtri(np.clip(power, 0, 1)) * steadier))


def least(enough: Callable[[int], bool], most: int) -> int | None:
    found = bisect.bisect_left(range(1, most + 1), True, key=enough) + 1
    return found if found <= most else None
