"""One metric's arithmetic: from windows' states to a standardised score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from juror.quality.learned.backbone import POOLINGS
from juror.quality.learned.reading import Batch, Floats, WindowRows
from juror.quality.learned.units import Units, standardised, unit
from juror.quality.metrics import METRICS
from juror.store.vectors import Vector

#: The width of the bend at the threshold, in standard deviations of windows' projections.
_SOFTNESS = 0.25


@dataclass(frozen=True)
class Scale:
    """Longer skills have more evidence, so we subtract what is expected at their length."""

    #: Added before the logarithm is taken, so that next to nothing is not an extreme.
    least_evidence: float
    #: The expected logarithm of the evidence is this line in the logarithm of the length.
    slope: float
    intercept: float
    deviation: float

    def z(self, evidence: Floats, size: Floats) -> Floats:
        expected = self.slope * np.log(size) + self.intercept
        return np.asarray((np.log(evidence + self.least_evidence) - expected) / self.deviation)


@dataclass(frozen=True)
class Direction:
    metric: str
    layer: int
    pooling: str
    #: The mean and the standard deviation of each dimension, over real windows.
    centre: Vector
    spread: Vector
    #: The average heading's standardised state.
    heading: Vector
    vector: Vector
    #: A window is evidence of the property as far as its projection passes this.
    threshold: float
    scale: Scale
    #: The scores that are shown as evenly spaced percentiles, from 0 to 100.
    ranks: Floats

    def units(self, states: Vector, layers: Sequence[int]) -> Units:
        """Its own part of a backbone's states, standardised."""
        own = states[:, layers.index(self.layer), POOLINGS.index(self.pooling)]
        return units_for(self.metric, standardised(own, self.centre, self.spread), self.heading)

    def z(self, batch: Batch, units: Units) -> Floats:
        found = evidence(self.metric, batch, units, self.vector, self.threshold)
        return self.scale.z(found, rows_of(self.metric, batch).size)

    def percentile(self, z: float) -> float:
        return float(np.interp(z, self.ranks, np.linspace(0, 100, len(self.ranks))))


def rows_of(metric: str, batch: Batch) -> WindowRows:
    return batch.description if METRICS[metric].reads == "description" else batch.body


def units_for(metric: str, texts: Vector, heading: Vector) -> Units:
    """A heading says what kind of text is below it, which is nothing to a match of topics."""
    return Units(texts, heading if METRICS[metric].reads == "body" else None)


def project(metric: str, batch: Batch, units: Units, vector: Vector) -> Floats:
    """For each window that the metric reads."""
    if METRICS[metric].reads == "both":
        return _relation(batch, units, vector)
    return np.asarray(units.along(vector).of(rows_of(metric, batch))[:, 0], np.float64)


def evidence(metric: str, batch: Batch, units: Units, vector: Vector, threshold: float) -> Floats:
    """For each skill. Text without the property adds next to nothing, and takes nothing away."""
    excess = (project(metric, batch, units, vector) - threshold) / _SOFTNESS
    return rows_of(metric, batch).total(_SOFTNESS * np.logaddexp(0, excess))


def _relation(batch: Batch, units: Units, vector: Vector) -> Floats:
    """Of the element-wise product of each window and its description."""
    rows, probes = batch.body, unit(units.pooled(batch.description)) * vector
    edges = np.searchsorted(rows.owner, np.arange(len(rows.size) + 1)).tolist()
    found = np.zeros(len(rows.index))
    for probe, own in zip(probes, map(slice, edges, edges[1:]), strict=True):
        found[own] = units.texts[rows.index[own]] @ probe
    return found
