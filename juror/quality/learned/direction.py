"""One metric's arithmetic: from windows' states to a standardised score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from juror.quality.learned.backbone import POOLINGS
from juror.quality.learned.reading import Batch, Floats, Rows
from juror.quality.metrics import METRICS
from juror.store.vectors import Vector

#: The width of the bend at the threshold, in standard deviations of windows' projections.
_SOFTNESS = 0.25


@dataclass(frozen=True)
class Scale:
    """Turns a skill's evidence into standard deviations of real skills, whatever its length."""

    #: Added before logarithms are taken, so that next to nothing is not an extreme.
    least_evidence: float
    least_description: float
    least_body: float
    #: Never negative: a correction that paid for length would pay for padding.
    description_slope: float = 0.0
    body_slope: float = 0.0
    mean: float = 0.0
    deviation: float = 1.0

    def logarithms(self, description: Floats, body: Floats) -> Floats:
        return np.log([description + self.least_description, body + self.least_body])

    def z(self, evidence: Floats, description: Floats, body: Floats) -> Floats:
        slopes = np.array([self.description_slope, self.body_slope])
        expected = slopes @ self.logarithms(description, body) + self.mean
        return np.asarray((np.log(evidence + self.least_evidence) - expected) / self.deviation)


@dataclass(frozen=True)
class Direction:
    metric: str
    layer: int
    pooling: str
    #: The mean and the standard deviation of each dimension, over real windows.
    centre: Vector
    spread: Vector
    vector: Vector
    #: A window is evidence of the property as far as its projection passes this.
    threshold: float
    scale: Scale
    #: The scores of real skills, at evenly spaced ranks from the lowest to the highest.
    ranks: Floats

    def units(self, states: Vector, layers: Sequence[int]) -> Vector:
        """Its own part of a backbone's states, standardised."""
        own = states[:, layers.index(self.layer), POOLINGS.index(self.pooling)]
        return standardised(own, self.centre, self.spread)

    def evidence(self, batch: Batch, units: Vector) -> Floats:
        """For each window that the metric reads."""
        return excess(project(self.metric, batch, units, self.vector), self.threshold)

    def z(self, batch: Batch, units: Vector) -> Floats:
        total = rows_of(self.metric, batch).total(self.evidence(batch, units))
        return self.scale.z(total, batch.description.size, batch.body.size)

    def percentile(self, z: float) -> float:
        return float(np.interp(z, self.ranks, np.linspace(0, 100, len(self.ranks))))


def rows_of(metric: str, batch: Batch) -> Rows:
    return batch.description if METRICS[metric].reads == "description" else batch.body


def unit(vectors: Vector) -> Vector:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


def standardised(states: Vector, centre: Vector, spread: Vector) -> Vector:
    """A few dimensions of most models dwarf the rest, and short windows have long states."""
    return unit((states - centre) / spread)


def pooled(rows: Rows, units: Vector, weight: Floats | None = None) -> Vector:
    """Each skill's mean state."""
    weight = rows.weight if weight is None else weight
    means = np.zeros((len(rows.size), units.shape[1]), np.float32)
    for skill, own in enumerate(_spans(rows)):
        means[skill] = weight[own] @ units[rows.index[own]] / max(weight[own].sum(), 1e-12)
    return means


def project(metric: str, batch: Batch, units: Vector, vector: Vector) -> Floats:
    """A relation is read from the element-wise product of a window and its description."""
    rows = rows_of(metric, batch)
    if METRICS[metric].reads != "both":
        return np.asarray((units @ vector)[rows.index], np.float64)
    probes = unit(pooled(batch.description, units)) * vector
    found = np.zeros(len(rows.index))
    for probe, own in zip(probes, _spans(rows), strict=True):
        found[own] = units[rows.index[own]] @ probe
    return found


def project_all(
    metric: str, batches: Sequence[Batch], units: Vector, vector: Vector
) -> list[Floats]:
    """As ``project``, with each window that the batches share projected once."""
    if METRICS[metric].reads == "both":
        return [project(metric, batch, units, vector) for batch in batches]
    found = np.asarray(units @ vector, np.float64)
    return [found[rows_of(metric, batch).index] for batch in batches]


def excess(projections: Floats, threshold: float) -> Floats:
    """Text without the property adds next to nothing, however weak the rest of the skill is."""
    return np.asarray(_SOFTNESS * np.logaddexp(0, (projections - threshold) / _SOFTNESS))


def _spans(rows: Rows) -> list[slice]:
    edges = np.searchsorted(rows.owner, np.arange(len(rows.size) + 1)).tolist()
    return list(map(slice, edges, edges[1:]))
