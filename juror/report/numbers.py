"""Figures as people read them, the same in every format."""

import math

from juror.report.metrics import Unit

MISSING = "-"
_DECIMALS = {Unit.FRACTION: 1, Unit.REWARD: 3, Unit.COUNT: 2, Unit.TOKENS: 0}


def format_value(value: float | None, unit: Unit = Unit.FRACTION) -> str:
    """Such as ``46.1%``, ``3.85``, ``$0.52`` or ``41.0 s``."""
    if value is None:
        return MISSING
    suffix = "%" if unit is Unit.FRACTION else ""
    return f"{'-' if value < 0 else ''}{_size(value, unit)}{suffix}"


def change(value: float | None, unit: Unit = Unit.FRACTION) -> str:
    """A signed difference. That of two fractions is in points: ``+4.1``."""
    if value is None:
        return MISSING
    return f"{'+' if value > 0 else '-' if value < 0 else ''}{_size(value, unit)}"


def interval(low: float | None, high: float | None, unit: Unit = Unit.FRACTION) -> str:
    if low is None or high is None:
        return MISSING
    return f"{change(low, unit)} to {change(high, unit)}"


def p_text(p_value: float | None) -> str:
    if p_value is None:
        return MISSING
    # Rounded down, so that no p-value below 0.05 reads as 0.050.
    return "<0.001" if p_value < 0.001 else f"{math.floor(p_value * 1000 + 1e-9) / 1000:.3f}"


def points(fraction: float) -> str:
    """An unsigned size in words: ``5 points``."""
    size = f"{abs(fraction) * 100:.1f}".removesuffix(".0")
    return f"{size} point{'' if size == '1' else 's'}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _size(value: float, unit: Unit) -> str:
    size = abs(value) * (100 if unit is Unit.FRACTION else 1)
    if unit is Unit.USD:
        return f"${size:,.{2 if size >= 1 or not size else 3 if size >= 0.01 else 5}f}"
    if unit is Unit.SECONDS:
        return f"{size:,.{0 if size >= 100 else 1 if size >= 1 else 2}f} s"
    return f"{size:,.{_DECIMALS[unit]}f}"
