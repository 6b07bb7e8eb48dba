"""Fit each metric's direction on training pairs, and choose among candidates on validation data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from scipy.optimize import nnls

from juror.observer import Observer
from juror.quality.learned.backbone import POOLINGS
from juror.quality.learned.direction import (
    Direction,
    Scale,
    excess,
    pooled,
    project,
    project_all,
    rows_of,
    standardised,
    unit,
)
from juror.quality.learned.material import Material, Pairs
from juror.quality.learned.merit import merit
from juror.quality.learned.reading import Batch, Floats, Rows
from juror.quality.learned.windows import Form
from juror.quality.metrics import LEARNED, METRICS
from juror.store.vectors import Vector

#: How far the windows' covariance is divided out. At 0 a direction is the plain mean difference.
#: A description is mostly its topic: unless that is divided out, jargon passes for clarity.
_WHITENINGS = {"body": (0.0, 0.5, 0.9), "description": (0.9,), "both": (0.0,)}
#: The weight of stock sentences in a difference. They weigh less, or they are all that it finds.
#: Of a description they may be nearly all, so there they weigh least.
_STOCK_WEIGHTS = {"body": (0.05, 0.3, 0.6), "description": (0.05,), "both": (0.05,)}
#: The share of real text that is below the threshold. The lowest is close to a plain mean.
_QUANTILES = (0.25, 0.5, 0.75, 0.9)
#: The main ways in which skills' bodies differ, which a description is not to be judged by.
_TOPICS = 8
_RANKS = 201


@dataclass(frozen=True)
class Choice:
    """The candidate that did best on validation data."""

    direction: Direction
    whitening: float
    stock_weight: float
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
        real = states[np.unique(train.batch.body.index)]
        self.centre, self.spread = real.mean(axis=0), real.std(axis=0) + np.float32(1e-6)
        self.units = standardised(states, self.centre, self.spread)

    @cached_property
    def _axes(self) -> tuple[Floats, Floats]:
        real = self.units[np.unique(self.train.batch.body.index)]
        variances, axes = np.linalg.eigh(np.cov(real, rowvar=False))
        return np.maximum(variances, 0) / variances.mean(), axes

    def whitened(self, vectors: Floats, whitening: float) -> Floats:
        variances, axes = self._axes
        return np.asarray(vectors @ axes / np.sqrt(whitening * variances + 1 - whitening) @ axes.T)

    def difference(self, metric: str, pairs: Pairs, stock_weight: float) -> Floats:
        """The mean, over pairs, of the way from the copy's pooled state to the original's."""
        rows = rows_of(metric, pairs.batch)
        weight = rows.weight * (1 - (1 - stock_weight) * pairs.is_stock(rows))
        strong = self._pooled(metric, self.train.batch, None)[pairs.originals]
        weak = self._pooled(metric, pairs.batch, weight)
        return np.asarray(unit(strong - weak).mean(axis=0), np.float64)

    def confounds(self, metric: str) -> Floats:
        """The directions along which real windows differ with length and with formatting."""
        batch = self.train.batch
        rows = rows_of(metric, batch)
        features = self.units[rows.index]
        if METRICS[metric].reads == "both":
            features = features * unit(pooled(batch.description, self.units))[rows.owner]
        marks = _marks(rows)
        if rows is batch.description:
            bodies = pooled(batch.body, self.units)
            topics = np.linalg.svd(bodies - bodies.mean(axis=0), full_matrices=False).U
            marks = np.vstack([marks, topics[rows.owner, : min(_TOPICS, len(bodies) // 10)].T])
        marks -= np.average(marks, axis=1, weights=rows.weight + 1e-9)[:, None]
        return np.asarray((marks * rows.weight).astype(np.float32) @ features, np.float64)

    def _pooled(self, metric: str, batch: Batch, weight: Floats | None) -> Vector:
        means = pooled(rows_of(metric, batch), self.units, weight)
        if METRICS[metric].reads == "both":
            return means * unit(pooled(batch.description, self.units))
        return means


def _marks(rows: Rows) -> Floats:
    """Code and numbered lists are left in: they are what two of the properties are made of."""
    table = [window.form is Form.TABLE for window in rows.windows]
    headed = [window.headed for window in rows.windows]
    return np.array([np.log1p(rows.size)[rows.owner], table, headed], np.float64)


def _vectors(metric: str, space: _Space) -> Iterator[tuple[float, float, Vector]]:
    (pairs,) = (by_metric[metric] for by_metric in space.train.pairs.values())
    confounds = space.confounds(metric)
    has_stock = any(copy.stock for copy in pairs.copies)
    reads = METRICS[metric].reads
    for stock_weight in _STOCK_WEIGHTS[reads] if has_stock else (1.0,):
        difference = space.difference(metric, pairs, stock_weight)
        for whitening in _WHITENINGS[reads]:
            way, others = (space.whitened(each, whitening) for each in (difference, confounds))
            others = others / np.maximum(np.linalg.norm(others, axis=1, keepdims=True), 1e-12)
            way -= np.linalg.lstsq(others.T, way)[0] @ others
            yield whitening, stock_weight, space.whitened(way, whitening).astype(np.float32)


def _candidates(metric: str, space: _Space, validation: Material) -> Iterator[Choice]:
    """Each is calibrated before it is judged, so that what is judged is what users get."""
    train, batches = space.train.batch, validation.batches
    untouched = [train, validation.batch]
    descriptions = np.concatenate([each.description.size for each in untouched])
    bodies = np.concatenate([each.body.size for each in untouched])
    weights = rows_of(metric, train).weight + 1e-9
    for whitening, stock_weight, way in _vectors(metric, space):
        vector = way / np.float32(project(metric, train, space.units, way).std() or 1)
        projections = project_all(metric, [train, *batches], space.units, vector)
        cuts = np.quantile(projections[0], _QUANTILES, weights=weights, method="inverted_cdf")
        for quantile, threshold in zip(_QUANTILES, cuts.tolist(), strict=True):
            trained, *totals = (
                rows_of(metric, batch).total(excess(found, threshold))
                for batch, found in zip([train, *batches], projections, strict=True)
            )
            real = np.concatenate([trained, totals[0]]), descriptions, bodies
            scale = _scale(metric, *real)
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
                vector,
                threshold,
                scale,
                ranks=np.quantile(scale.z(*real), np.linspace(0, 1, _RANKS)),
            )
            worth = merit(metric, validation, scores)
            yield Choice(direction, whitening, stock_weight, quantile, worth)


def _scale(metric: str, evidence: Floats, description: Floats, body: Floats) -> Scale:
    """Standardise on these untouched skills, and take out what their length explains."""
    # Far less evidence than length, so that an empty text ranks near the bottom.
    floors = 0.01 * evidence.mean() + 1e-9, np.median(description) / 4, np.median(body) / 4
    scale = Scale(*map(float, floors))
    reads = METRICS[metric].reads
    used = np.array([[reads != "body"], [reads != "description"]])
    lengths, raw = scale.logarithms(description, body) * used, np.log(evidence + floors[0])
    slopes, _ = nnls((lengths - lengths.mean(axis=1, keepdims=True)).T, raw - raw.mean())
    rest = raw - slopes @ lengths
    return replace(
        scale,
        description_slope=float(slopes[0]),
        body_slope=float(slopes[1]),
        mean=float(rest.mean()),
        deviation=float(rest.std()) or 1.0,
    )
