"""A mean with its uncertainty. Its interval is the set of values that its test does not reject."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

import numpy as np
from scipy import special

from juror.stats.samples import Sample

ALPHA = 0.05
#: With fewer tasks, even a gain on every one of them is a coincidence one time in sixteen.
ENOUGH_TASKS = 6
#: A difference this small is an artefact of arithmetic.
ROUNDING = 1e-12
_FEWEST_VALUES = 3
_UNBOUNDED = (-math.inf, math.inf)


class Covers(StrEnum):
    """What an interval is about."""

    #: The mean over the tasks that were run, had they been repeated without end.
    THESE_TASKS = "these_tasks"
    #: The mean over all the tasks of which those that were run are a sample.
    SIMILAR_TASKS = "similar_tasks"

    @classmethod
    def of(cls, tasks: int, these_tasks: bool) -> "Covers":
        return cls.THESE_TASKS if these_tasks or tasks < ENOUGH_TASKS else cls.SIMILAR_TASKS


class ValueKind(Enum):
    """What sort of value a metric takes in one trial."""

    #: A pass, a reward or a share.
    SCORE = auto()
    COUNT = auto()
    #: Time, tokens or money.
    AMOUNT = auto()


@dataclass(frozen=True)
class Estimate:
    mean: float
    #: The variance of ``mean``, were the true value as given.
    variance: Callable[[float], float]
    #: The least standard error to work with, however well the values agree.
    least_error: float
    #: Infinite for a normal test.
    df: float
    bounds: tuple[float, float] = _UNBOUNDED

    def p_value(self) -> float:
        """Two-sided, against a true value of zero."""
        return 2 * float(special.stdtr(self.df, -self._distance(0.0)))

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        critical = critical_value(self.df, alpha)
        return self._limit(self.bounds[0], critical), self._limit(self.bounds[1], critical)

    def _distance(self, value: float) -> float:
        return abs(self.mean - value) / math.sqrt(max(self.variance(value), self.least_error**2))

    def _limit(self, bound: float, critical: float) -> float:
        if math.isinf(bound):
            reach = math.copysign(self.least_error, bound)
            while self._distance(self.mean + reach) <= critical:
                reach *= 2
            bound = self.mean + reach
        if self._distance(bound) <= critical:
            return bound
        return bisect(lambda value: self._distance(value) > critical, self.mean, bound)


def bisect(holds: Callable[[float], bool], no: float, yes: float) -> float:
    """Where ``holds`` turns true between two values. scipy.optimize is too slow to import."""
    for _ in range(44):
        middle = (no + yes) / 2
        no, yes = (no, middle) if holds(middle) else (middle, yes)
    return no


def critical_value(df: float, alpha: float) -> float:
    return -float(special.stdtrit(df, alpha / 2))


def least_error(units: float, df: float) -> float:
    """The rule of three: a share of about 3/n of all cases may be unlike each of the n seen."""
    return (1 - math.pow(ALPHA, 1 / units)) / critical_value(df, ALPHA)


def estimate_delta(differences: Sample, kind: ValueKind, covers: Covers) -> Estimate | None:
    """The mean of the per-task deltas; ``None`` if the data cannot say how uncertain it is."""
    bounded = kind is ValueKind.SCORE and differences.largest <= 1
    binary = bounded and differences.is_binary
    if binary and covers is Covers.THESE_TASKS:
        return _tango(differences)
    units = _units(differences, covers)
    step = max(units.largest, 1 if binary or kind is ValueKind.COUNT else 0)
    if len(units) < _FEWEST_VALUES or step < ROUNDING:
        return None
    bounds = (-1, 1) if bounded else _UNBOUNDED
    return _student(units, step, bounds, long_tailed=kind is ValueKind.AMOUNT)


def estimate_rate(passed: Sample, covers: Covers) -> Estimate:
    """One condition's pass rate. For ``THESE_TASKS`` the interval is Wilson's."""
    if covers is Covers.SIMILAR_TASKS:
        return _student(_units(passed, covers), 1, (0, 1))
    n = _effective_size(passed)
    return Estimate(
        passed.mean, lambda p: p * (1 - p) / n, least_error(n, math.inf), math.inf, (0, 1)
    )


def _units(sample: Sample, covers: Covers) -> Sample:
    """The independent observations."""
    return sample if covers is Covers.THESE_TASKS else Sample(sample.tasks, sample.means)


def _student(
    units: Sample, step: float, bounds: tuple[float, float], *, long_tailed: bool = False
) -> Estimate:
    """Student's t, widened on the side of a long tail. ``step`` is how far one case may stray."""
    n = 1 / float(units.weights @ units.weights)
    mean = min(max(units.mean, bounds[0]), bounds[1])
    parts = units.deviations
    squares = float(parts @ parts)
    # A sample with too few of a long tail's values understates both the mean and the variance.
    # Tilting it towards another mean changes the variance at this rate.
    seen = float((parts**3).sum()) / squares if squares else 0.0
    # An amount's delta grows with the size of its task, and a sample tends to lack the largest
    # tasks. So there is a tail on the far side from zero, even where none shows.
    unseen = 2 * float((np.abs(parts) ** 3).sum()) / squares if squares and long_tailed else 0.0
    slopes = (seen, math.copysign(unseen, mean), 0.0)
    variance = squares * n / (n - 1)
    return Estimate(
        mean,
        lambda value: variance + (max if value > mean else min)(slopes) * (value - mean),
        step * least_error(n, n - 1),
        n - 1,
        bounds,
    )


def _tango(differences: Sample) -> Estimate:
    """Tango's score interval for paired proportions. At zero, its test is McNemar's."""
    n = _effective_size(differences)
    disagree = float((differences.variances + differences.means**2).mean())
    won, lost = (max(0.0, disagree + sign * differences.mean) / 2 for sign in (1, -1))

    def variance(delta: float) -> float:
        b = (2 - won + lost) * delta - won - lost
        likeliest_lost = (math.sqrt(max(0, b * b + 8 * lost * delta * (1 - delta))) - b) / 4
        return (2 * likeliest_lost + delta * (1 - delta)) / n

    return Estimate(differences.mean, variance, least_error(n, math.inf), math.inf, (-1, 1))


def _effective_size(sample: Sample) -> float:
    """As many equally weighted values as would be this precise: all, if repeats are equal."""
    squares = sample.variances + (sample.means - sample.mean) ** 2
    kish = 1 / float(sample.weights @ sample.weights)
    observed = float((squares / sample.counts).mean()) / len(squares)
    return min(kish, float(squares.mean()) / observed) if observed > 1e-24 else kish
