"""The horizontal axis of a plot of differences."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from juror.report.metrics import Unit
from juror.report.numbers import change

_ROUND_NUMBERS = (1, 2, 3, 4, 5, 6, 8, 10)


@dataclass(frozen=True)
class Axis:
    """It runs from ``-reach`` to ``reach``, so that zero is always in the middle."""

    reach: float = 1.0
    unit: Unit = Unit.FRACTION
    #: Then a fall has the colour of a gain.
    lower_is_better: bool = False

    @classmethod
    def fitting(cls, values: Iterable[float | None]) -> "Axis":
        return cls(max((abs(value) for value in values if value), default=1.0))

    def rounded(self) -> "Axis":
        """Widened to a round number, which for a share is a multiple of 10 points."""
        power = 10 ** math.floor(math.log10(self.reach))
        step = max(power, 0.1) if self.unit is Unit.FRACTION else power
        wide_enough = (n * step for n in _ROUND_NUMBERS if n * step >= self.reach - 1e-12)
        return replace(self, reach=next(wide_enough))

    @property
    def ticks(self) -> list[tuple[str, str]]:
        """Places, each with its label. Shares are in points; other labels are longer, and fewer."""
        if self.unit is not Unit.FRACTION:
            ends = [(self.at(end), change(end, self.unit)) for end in (-self.reach, self.reach)]
            return [ends[0], (self.at(0), "0"), ends[1]]
        values = [self.reach * step / 2 for step in range(-2, 3)]
        return [(self.at(value), f"{value * 100:+.0f}" if value else "0") for value in values]

    def at(self, value: float) -> str:
        """A place as a share of the plot's width, so that the plot fits any screen."""
        return f"{50 + 50 * max(-1, min(1, value / self.reach)):.1f}%"

    def width(self, size: float) -> str:
        return f"{50 * min(2, size / self.reach):.1f}%"
