"""Set a direction's scale and percentiles by real skills."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from juror.quality.learned.direction import Direction
from juror.quality.learned.reading import Batch, Floats
from juror.quality.learned.scale import Scale, fit_scale
from juror.quality.learned.units import Units

_RANKS = 201


def calibrate(metric: str, evidence: Floats, batches: Sequence[Batch]) -> tuple[Scale, Floats]:
    """The scale and the ranks. ``evidence`` has a total for each untouched skill of ``batches``."""
    descriptions = np.concatenate([each.description.size for each in batches])
    bodies = np.concatenate([each.body.size for each in batches])
    scale = fit_scale(metric, evidence, descriptions, bodies)
    return scale, np.quantile(scale.z(evidence, descriptions, bodies), np.linspace(0, 1, _RANKS))


def recalibrated(direction: Direction, batches: Sequence[Batch], units: Units) -> Direction:
    evidence = np.concatenate([direction.totals(each, units) for each in batches])
    scale, ranks = calibrate(direction.metric, evidence, batches)
    return replace(direction, scale=scale, ranks=ranks)
