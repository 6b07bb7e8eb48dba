"""One metric's arithmetic: from windows' states to a standardised score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from juror.quality.learned.backbone import POOLINGS
from juror.quality.learned.reading import Batch, Floats, WindowRows
from juror.quality.learned.scale import Scale
from juror.quality.learned.units import Units, standardised, unit
from juror.quality.metrics import METRICS
from juror.store.vectors import Vector

#: The width of the bend at the threshold, in standard deviations of windows' projections.
_SOFTNESS = 0.25
#: Read with "Troubleshooting" or "Output" in front, any text would pass for these. A step, though,
#: is often named only in its heading.
_BARE = ("C2", "D1")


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
    #: The scores of real skills, at evenly spaced ranks from the lowest to the highest.
    ranks: Floats

    def units(self, states: Vector, layers: Sequence[int]) -> Units:
        """Its own part of a backbone's states, standardised."""
        own = states[:, layers.index(self.layer), POOLINGS.index(self.pooling)]
        return units_for(self.metric, standardised(own, self.centre, self.spread), self.heading)

    def evidence(self, batch: Batch, units: Units) -> Floats:
        """For each window that the metric reads."""
        return excess(project(self.metric, [batch], units, self.vector)[0], self.threshold)

    def totals(self, batch: Batch, units: Units) -> Floats:
        """Each skill's evidence."""
        return rows_of(self.metric, batch).total(self.evidence(batch, units))

    def z(self, batch: Batch, units: Units) -> Floats:
        return self.scale.z(self.totals(batch, units), batch.description.size, batch.body.size)

    def percentile(self, z: float) -> float:
        return float(np.interp(z, self.ranks, np.linspace(0, 100, len(self.ranks))))


def rows_of(metric: str, batch: Batch) -> WindowRows:
    return batch.description if METRICS[metric].reads == "description" else batch.body


def units_for(metric: str, texts: Vector, heading: Vector) -> Units:
    """A heading says what kind of text is below it, which is nothing to a match of topics."""
    return Units(texts, heading if METRICS[metric].reads == "body" else None, metric in _BARE)


def project(metric: str, batches: Sequence[Batch], units: Units, vector: Vector) -> list[Floats]:
    """For each batch, its windows' projections."""
    if METRICS[metric].reads == "both":
        return [_relation(batch, units, vector) for batch in batches]
    line = units.along(vector)
    return [np.asarray(line.of(rows_of(metric, batch))[:, 0], np.float64) for batch in batches]


def excess(projections: Floats, threshold: float) -> Floats:
    """Text without the property adds next to nothing, however weak the rest of the skill is."""
    return np.asarray(_SOFTNESS * np.logaddexp(0, (projections - threshold) / _SOFTNESS))


def _relation(batch: Batch, units: Units, vector: Vector) -> Floats:
    """Of the element-wise product of each window and its description."""
    rows, probes = batch.body, unit(units.pooled(batch.description)) * vector
    edges = np.searchsorted(rows.owner, np.arange(len(rows.size) + 1)).tolist()
    found = np.zeros(len(rows.index))
    for probe, own in zip(probes, map(slice, edges, edges[1:]), strict=True):
        found[own] = units.texts[rows.index[own]] @ probe
    return found
