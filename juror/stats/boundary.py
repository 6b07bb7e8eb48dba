"""How much each look at a run's results must demand, so that false positives stay rare."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from scipy import special

from juror.stats.estimates import ALPHA, bisect, critical_value
from juror.stats.samples import Floats

MOST_LOOKS = 5
#: Wang and Tsiatis's parameter: 0 gives O'Brien and Fleming's boundary, 0.5 gives Pocock's.
SHAPE = 0.25
#: What all the top-ups of a run together may add to the false positives of its first look.
TOP_UP_ALPHA = 0.02
#: Looks that are closer than this ratio count as this far apart, which errs on the safe side.
_LEAST_GROWTH = 1.01


@dataclass(frozen=True)
class Look:
    """One of the analyses that a run has planned. The default is a fixed design's only one."""

    #: After how many repeats each look is taken.
    schedule: tuple[int, ...] = (1,)
    index: int = 0
    shape: float = SHAPE

    @property
    def alpha(self) -> float:
        """The level that this look tests at, and builds its intervals with."""
        if len(self.schedule) == 1:
            return ALPHA
        return 2 * float(special.ndtr(-_height(self.schedule, self.shape) * self._factor))

    def adjust(self, p_value: float) -> float:
        """The repeated p-value: below 0.05 exactly when ``p_value`` is below ``alpha``."""
        if len(self.schedule) == 1 or p_value <= 0:
            return p_value
        height = critical_value(math.inf, p_value) / self._factor
        return min(1.0, max(p_value, _crossing(self.schedule, self.shape, height)))

    @property
    def _factor(self) -> float:
        return math.pow(self.schedule[self.index] / self.schedule[-1], self.shape - 0.5)


FIXED = Look()


@dataclass(frozen=True)
class TopUp:
    """The latest look at a run that went on after it had ended, which nobody planned.

    The first look was at the full level, since nothing said that more would follow. The first
    ``k`` top-ups spend ``k / (k + 2)`` of ``TOP_UP_ALPHA``, so there may be any number of them.
    """

    #: The number of pairs at each look, this one last.
    sizes: tuple[int, ...]

    @property
    def alpha(self) -> float:
        """The level that this look tests at, and builds its intervals with."""
        return _top_up_level(self.sizes)

    def adjust(self, p_value: float) -> float:
        """Below 0.05 exactly when ``p_value`` is below ``alpha``."""
        return min(1.0, p_value * ALPHA / self.alpha)


def top_up_share(number: int) -> float:
    """What this top-up, counted from 1, may add to the false positives. Its level is no lower."""
    return TOP_UP_ALPHA * (number / (number + 2) - (number - 1) / (number + 1))


def plan_looks(repeats: int) -> tuple[int, ...]:
    """Evenly spaced looks, the last of them after all the repeats."""
    looks = min(repeats, MOST_LOOKS)
    return tuple(math.ceil(repeats * number / looks) for number in range(1, looks + 1))


@cache
def _height(schedule: tuple[int, ...], shape: float) -> float:
    return bisect(lambda height: _crossing(schedule, shape, height) < ALPHA, 1, 5)


def _crossing(schedule: tuple[int, ...], shape: float, height: float) -> float:
    """The chance that a walk with no drift ever leaves the boundary, by Armitage's recursion."""
    walk, crossed = _Walk.start(), 0.0
    for repeats in schedule:
        time = repeats / schedule[-1]
        edge = height * time**shape
        crossed += walk.crossing(time, edge)
        walk = walk.within(time, edge, nodes=48)
    return crossed


@cache
def _top_up_level(sizes: tuple[int, ...]) -> float:
    """Lan and DeMets's method: a look's edge is the first crossed as often as it may spend."""
    time, edge = 1.0, critical_value(math.inf, ALPHA)
    walk = _Walk.start()
    for number, (before, after) in enumerate(pairwise(sizes), 1):
        walk = walk.within(time, edge, nodes=200)
        time *= max(after / before, _LEAST_GROWTH)
        edge = walk.edge_crossed(time, top_up_share(number))
    return 2 * float(special.ndtr(-edge / math.sqrt(time)))


@dataclass(frozen=True)
class _Walk:
    """Where a random walk with no drift may be at one time, if no look has stopped it."""

    time: float
    places: Floats
    chances: Floats

    @classmethod
    def start(cls) -> "_Walk":
        return cls(0.0, np.zeros(1), np.ones(1))

    def crossing(self, time: float, edge: float) -> float:
        """The chance that it is beyond ``edge``, on either side, at a later time."""
        step = math.sqrt(time - self.time)
        return 2 * float(self.chances @ special.ndtr((self.places - edge) / step))

    def edge_crossed(self, time: float, chance: float) -> float:
        """The edge that it crosses with this chance, but no nearer than a single look's."""
        nearest, furthest = (z * math.sqrt(time) for z in (critical_value(math.inf, ALPHA), 8))
        return bisect(lambda edge: self.crossing(time, edge) < chance, nearest, furthest)

    def within(self, time: float, edge: float, *, nodes: int) -> "_Walk":
        """The walk at a later time, less what is then beyond ``edge``."""
        points, widths = _quadrature(nodes)
        step = math.sqrt(time - self.time)
        moves = (edge * points[:, None] - self.places) / step
        density = np.exp(-(moves**2) / 2) @ self.chances / (step * math.sqrt(2 * math.pi))
        return _Walk(time, edge * points, edge * widths * density)


@cache
def _quadrature(nodes: int) -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(nodes)
