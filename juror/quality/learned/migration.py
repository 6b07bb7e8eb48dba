"""Convert the header of a directions file of format 2. Its arrays are read as they are."""

from typing import Any

import numpy as np
from pydantic import BaseModel, PositiveFloat

from juror.quality.metrics import METRICS

#: Most skills are within this factor of the median length.
_SPAN = 3


class _BentScale(BaseModel, allow_inf_nan=False):
    least_evidence: float
    median_description: PositiveFloat
    median_body: PositiveFloat
    #: For the description and the body below their medians, then above.
    slopes: tuple[float, float, float, float]
    mean: float
    deviation: float


class _Header(BaseModel):
    card: dict[str, Any]
    scales: dict[str, _BentScale]


def from_format_2(fields: dict[str, Any]) -> dict[str, Any]:
    """The card loses its test figures, which were of the scores before the conversion."""
    old = _Header.model_validate(fields)
    scales = {metric: _straightened(metric, scale) for metric, scale in old.scales.items()}
    return {**fields, "card": {**old.card, "test": {}}, "scales": scales}


def _straightened(metric: str, scale: _BentScale) -> dict[str, float]:
    """Format 2 corrected for length with a bent line. This is the straight one closest to it."""
    ratios = np.geomspace(1 / _SPAN, _SPAN)
    if METRICS[metric].reads == "description":
        median, (below, above) = scale.median_description, scale.slopes[0::2]
        lengths = np.log(np.hypot(ratios, 0.5) / np.hypot(1, 0.5))
    else:
        median, (below, above) = scale.median_body, scale.slopes[1::2]
        lengths = np.log((ratios + 0.25) / 1.25)
    expected = scale.mean + np.where(lengths < 0, below, above) * lengths
    slope, intercept = np.polyfit(np.log(ratios * median), expected, 1).tolist()
    kept = scale.model_dump(include={"least_evidence", "deviation"})
    return {**kept, "slope": slope, "intercept": intercept}
