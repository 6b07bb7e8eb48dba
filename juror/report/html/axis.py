"""The horizontal axis of a plot of differences."""

from collections.abc import Iterable
from dataclasses import dataclass

_ROUND_FRACTIONS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)


@dataclass(frozen=True)
class Axis:
    """It runs from ``-reach`` to ``reach``, so that zero is always in the middle."""

    reach: float = 1.0

    @classmethod
    def fitting(cls, values: Iterable[float | None]) -> "Axis":
        return cls(max((abs(value) for value in values if value), default=1.0))

    def rounded(self) -> "Axis":
        """Widened to a round number of points."""
        return Axis(next((each for each in _ROUND_FRACTIONS if each >= self.reach), self.reach))

    @property
    def ticks(self) -> list[tuple[str, str]]:
        """Places, each with its label in points."""
        values = [self.reach * step / 2 for step in range(-2, 3)]
        return [(self.at(value), f"{value * 100:+.0f}" if value else "0") for value in values]

    def at(self, value: float) -> str:
        """A place as a share of the plot's width, so that the plot fits any screen."""
        return f"{50 + 50 * max(-1, min(1, value / self.reach)):.1f}%"

    def width(self, size: float) -> str:
        return f"{50 * min(2, size / self.reach):.1f}%"
