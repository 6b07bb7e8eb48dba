"""A group-sequential boundary: how much each look must demand for 5% false positives in all."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from juror.stats.estimates import ALPHA, bisect, critical_value
from juror.stats.samples import Floats

MOST_LOOKS = 5
#: Wang and Tsiatis's parameter: 0 gives O'Brien and Fleming's boundary, 0.5 gives Pocock's.
SHAPE = 0.25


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


def plan_looks(repeats: int) -> tuple[int, ...]:
    """Evenly spaced looks, the last of them after all the repeats."""
    looks = min(repeats, MOST_LOOKS)
    return tuple(math.ceil(repeats * number / looks) for number in range(1, looks + 1))


@cache
def _height(schedule: tuple[int, ...], shape: float) -> float:
    return bisect(lambda height: _crossing(schedule, shape, height) < ALPHA, 1, 5)


def _crossing(schedule: tuple[int, ...], shape: float, height: float) -> float:
    """The chance that a walk with no drift ever leaves the boundary, by Armitage's recursion."""
    nodes, widths = _quadrature()
    places, mass = np.zeros(1), np.ones(1)
    crossed, before = 0.0, 0.0
    for repeats in schedule:
        time = repeats / schedule[-1]
        step, edge = math.sqrt(time - before), height * time**shape
        crossed += 2 * float(mass @ special.ndtr((places - edge) / step))
        moves = (edge * nodes[:, None] - places) / step
        density = np.exp(-(moves**2) / 2) @ mass / (step * math.sqrt(2 * math.pi))
        places, mass, before = edge * nodes, edge * widths * density, time
    return crossed


@cache
def _quadrature() -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(48)
