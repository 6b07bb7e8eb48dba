"""Pearson's correlation with an interval, for points that may come in dependent groups."""

import math
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from juror.stats.estimates import ALPHA, ENOUGH_TASKS, critical_value
from juror.stats.samples import Floats

#: Values that differ by less are one value, and arithmetic made the difference.
_SAME = 1e-9
_NEARLY_ONE = 1 - 1e-12


@dataclass(frozen=True)
class Correlation:
    r: float
    #: ``None`` with too few points, or where one point alone makes the correlation.
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None


def is_constant(values: Floats) -> bool:
    return not len(values) or float(np.ptp(values)) < _SAME


def correlate(x: Floats, y: Floats) -> Correlation | None:
    """Of independent points; ``None`` for fewer than three, or if either side is constant.

    The interval is on Fisher's scale. Its usual error holds for normal data only, and pass rates
    are far from normal, so the jackknife's is taken where that is larger.
    """
    count = len(x)
    if count < 3 or is_constant(x) or is_constant(y):
        return None
    r = _pearson(x, y)
    if count < ENOUGH_TASKS or any(_hangs_on_one(side) for side in (x, y)):
        return Correlation(r)
    jackknife = (count - 1) * float(np.var(_fisher(_pearson_without_each(x, y))))
    error, z, df = math.sqrt(max(jackknife, 1 / (count - 3))), float(_fisher(r)), count - 1
    reach = critical_value(df, ALPHA) * error
    low, high = min(r, math.tanh(z - reach)), max(r, math.tanh(z + reach))
    return Correlation(r, low, high, 2 * float(special.stdtr(df, -abs(z) / error)))


def linked_groups(labels: Sequence[Collection[Hashable]]) -> list[list[int]]:
    """The indexes of the items, in groups that share a label directly or through others."""
    groups: list[tuple[set[Hashable], list[int]]] = []
    for index, own in enumerate(labels):
        linked = [group for group in groups if not group[0].isdisjoint(own)]
        groups = [group for group in groups if group[0].isdisjoint(own)]
        members = [member for _, indexes in linked for member in indexes]
        groups.append((set(own).union(*(known for known, _ in linked)), [*members, index]))
    return sorted(sorted(indexes) for _, indexes in groups)


def group_means(values: Sequence[float], groups: Sequence[Sequence[int]]) -> Floats:
    return np.array([np.mean([values[index] for index in group]) for group in groups])


def _hangs_on_one(values: Floats) -> bool:
    ordered = np.sort(values)
    return is_constant(ordered[1:]) or is_constant(ordered[:-1])


def _pearson(x: Floats, y: Floats) -> float:
    return float(np.corrcoef(x, y)[0, 1])


def _pearson_without_each(x: Floats, y: Floats) -> Floats:
    x, y, weight = x - x.mean(), y - y.mean(), len(x) / (len(x) - 1)
    xy, xx, yy = (a @ b - weight * a * b for a, b in ((x, y), (x, x), (y, y)))
    return np.asarray(xy / np.sqrt(np.maximum(xx * yy, np.finfo(float).tiny)))


def _fisher(r: Floats | float) -> Floats:
    return np.asarray(np.arctanh(np.clip(r, -_NEARLY_ONE, _NEARLY_ONE)))
