"""Fit each metric's direction on training pairs, and choose among candidates on validation data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from juror.events import Observer
from juror.quality.learned.backbone import POOLINGS
from juror.quality.learned.calibration import calibrate
from juror.quality.learned.direction import Direction, excess, project, rows_of, units_for
from juror.quality.learned.material import Material
from juror.quality.learned.merit import merit
from juror.quality.learned.reading import Batch, Floats, WindowRows
from juror.quality.learned.units import Units, average_heading, moments, standardised, unit
from juror.quality.learned.windows import PassageForm
from juror.quality.metrics import LEARNED, METRICS
from juror.store.vectors import Vector

#: How far the windows' covariance is divided out. At 0 a direction is the plain mean difference.
#: A description is mostly its topic: unless that is divided out, jargon passes for clarity.
_WHITENINGS = {"body": (0.0, 0.5, 0.9), "description": (0.9,), "both": (0.0,)}
#: The share of real text that is below the threshold. The lowest is close to a plain mean.
_QUANTILES = (0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True)
class Choice:
    """The candidate that did best on validation data."""

    direction: Direction
    whitening: float
    quantile: float
    merit: float


def fit_directions(
    train: Material, validation: Material, states: Vector, layers: Sequence[int], observer: Observer
) -> dict[str, Choice]:
    """``train`` has one method's pairs. ``states`` are those of the reader that laid out both."""
    best: dict[str, Choice] = {}
    observer.stage("Fitting", len(layers) * len(POOLINGS))
    for (at, layer), (by, pooling) in product(enumerate(layers), enumerate(POOLINGS)):
        space = _Space(train, layer, pooling, states[:, at, by])
        for metric in LEARNED:
            for choice in _candidates(metric, space, validation):
                if metric not in best or choice.merit > best[metric].merit:
                    best[metric] = choice
        observer.advance()
    return best


class _Space:
    """One layer's states under one pooling."""

    def __init__(self, train: Material, layer: int, pooling: str, states: Vector) -> None:
        self.train, self.layer, self.pooling = train, layer, pooling
        self.centre, self.spread = moments(states, train.batch.body.index)
        self._texts = standardised(states, self.centre, self.spread)
        self.heading = average_heading(train.batch.body, self._texts)
        real = self._texts[np.unique(train.batch.body.index)]
        variances, self._axes = np.linalg.eigh(np.cov(real, rowvar=False))
        self._variances = np.maximum(variances, 0) / variances.mean()

    def whitened(self, vectors: Floats, whitening: float) -> Floats:
        scales = np.sqrt(whitening * self._variances + 1 - whitening)
        return np.asarray(vectors @ self._axes / scales @ self._axes.T)

    def units(self, metric: str) -> Units:
        return units_for(metric, self._texts, self.heading)

    def difference(self, metric: str) -> Floats:
        """The mean, over pairs, of the way from the copy's pooled state to the original's."""
        (pairs,) = (by_metric[metric] for by_metric in self.train.pairs.values())
        strong = self._pooled(metric, self.train.batch)[pairs.originals]
        return np.asarray(unit(strong - self._pooled(metric, pairs.batch)).mean(axis=0), np.float64)

    def confounds(self, metric: str) -> Floats:
        """The directions along which real windows differ with length and with formatting."""
        batch, units = self.train.batch, self.units(metric)
        rows = rows_of(metric, batch)
        features = units.of(rows)
        if METRICS[metric].reads == "both":
            features = features * unit(units.pooled(batch.description))[rows.owner]
        marks = _marks(rows, units.bare)
        marks -= np.average(marks, axis=1, weights=rows.weight + 1e-9)[:, None]
        return np.asarray((marks * rows.weight).astype(np.float32) @ features, np.float64)

    def _pooled(self, metric: str, batch: Batch) -> Vector:
        units = self.units(metric)
        means = units.pooled(rows_of(metric, batch))
        if METRICS[metric].reads == "both":
            return means * unit(units.pooled(batch.description))
        return means


def _marks(rows: WindowRows, bare: bool) -> Floats:
    """Code and numbered lists are left in: they are what two of the properties are made of."""
    table = [window.form is PassageForm.TABLE for window in rows.windows]
    headed = [window.lead > 0 and not bare for window in rows.windows]
    return np.array([np.log1p(rows.size)[rows.owner], table, headed], np.float64)


def _vectors(metric: str, space: _Space) -> Iterator[tuple[float, Vector]]:
    difference, confounds = space.difference(metric), space.confounds(metric)
    for whitening in _WHITENINGS[METRICS[metric].reads]:
        way, others = (space.whitened(each, whitening) for each in (difference, confounds))
        others = others / np.maximum(np.linalg.norm(others, axis=1, keepdims=True), 1e-12)
        way -= np.linalg.lstsq(others.T, way)[0] @ others
        yield whitening, space.whitened(way, whitening).astype(np.float32)


def _candidates(metric: str, space: _Space, validation: Material) -> Iterator[Choice]:
    """Each is calibrated before it is judged, since its scale can make padding pay."""
    train, batches = space.train.batch, validation.batches
    untouched = [train, validation.batch]
    units, weights = space.units(metric), rows_of(metric, train).weight + 1e-9
    for whitening, way in _vectors(metric, space):
        vector = way / np.float32(project(metric, [train], units, way)[0].std() or 1)
        projections = project(metric, [train, *batches], units, vector)
        cuts = np.quantile(projections[0], _QUANTILES, weights=weights, method="inverted_cdf")
        for quantile, threshold in zip(_QUANTILES, cuts.tolist(), strict=True):
            trained, *totals = (
                rows_of(metric, batch).total(excess(found, threshold))
                for batch, found in zip([train, *batches], projections, strict=True)
            )
            scale, ranks = calibrate(metric, np.concatenate([trained, totals[0]]), untouched)
            scores = [
                scale.z(total, batch.description.size, batch.body.size)
                for batch, total in zip(batches, totals, strict=True)
            ]
            direction = Direction(
                metric,
                space.layer,
                space.pooling,
                space.centre,
                space.spread,
                space.heading,
                vector,
                threshold,
                scale,
                ranks,
            )
            worth = merit(metric, validation, scores)
            yield Choice(direction, whitening, quantile, worth)
