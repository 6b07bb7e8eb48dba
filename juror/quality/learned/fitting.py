"""Fit each metric's direction on training pairs, and choose its layer on validation pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import logit

from juror.events import Observer
from juror.quality.learned.backbone import POOLINGS
from juror.quality.learned.corpus import Text
from juror.quality.learned.direction import Direction, Scale, evidence, project, rows_of, units_for
from juror.quality.learned.reading import Batch, Floats, Indexes, WindowReader
from juror.quality.learned.units import Units, average_heading, moments, standardised, unit
from juror.quality.learned.weakening import Method, mismatched
from juror.quality.learned.windows import PassageForm
from juror.quality.metrics import LEARNED, METRICS
from juror.store.vectors import Vector

#: By the part that is read: the share of real text that is below a direction's threshold. Most of
#: a description is meant to be clear, while most of a body is not about any one property.
_BELOW_THRESHOLD = {"description": 0.25, "body": 0.75, "both": 0.75}
_PERCENTILES = np.linspace(0, 1, 201)


@dataclass(frozen=True)
class PairedSkills:
    """One split's skills, and their weakened copies."""

    skills: Batch
    #: By metric: the copies, and for each its original's place and its kind.
    copies: dict[str, Batch]
    originals: dict[str, Indexes]
    kinds: dict[str, list[str]]

    @classmethod
    def read(cls, texts: Sequence[Text], method: Method, reader: WindowReader) -> "PairedSkills":
        weakened = method(texts).items()
        return cls(
            reader.read(texts),
            {metric: reader.read([each.text for each in some]) for metric, some in weakened},
            {metric: np.array([each.original for each in some], int) for metric, some in weakened},
            {metric: [each.kind for each in some] for metric, some in weakened},
        )

    def gaps(self, direction: Direction, units: Units) -> Floats:
        """By how much each original outscores its copy."""
        own = direction.z(self.skills, units)[self.originals[direction.metric]]
        return own - direction.z(self.copies[direction.metric], units)


@dataclass(frozen=True)
class Reference:
    """The real skills that set the scale, and the same with their descriptions swapped."""

    skills: Batch
    swapped: Batch

    @classmethod
    def read(cls, texts: Sequence[Text], reader: WindowReader) -> "Reference":
        return cls(reader.read(texts), reader.read(mismatched(texts)))


def fit_directions(
    train: PairedSkills,
    validation: PairedSkills,
    reference: Reference,
    states: Vector,
    layers: Sequence[int],
    observer: Observer,
) -> dict[str, Direction]:
    """``states`` are those of the reader that laid out all the skills."""
    best: dict[str, tuple[float, Direction]] = {}
    observer.stage("Fitting", len(layers) * len(POOLINGS))
    for (at, layer), (by, pooling) in product(enumerate(layers), enumerate(POOLINGS)):
        for direction, units in _candidates(train, reference, states[:, at, by], layer, pooling):
            gap = float(validation.gaps(direction, units).mean())
            if direction.metric not in best or gap > best[direction.metric][0]:
                best[direction.metric] = gap, direction
        observer.advance()
    return {metric: direction for metric, (_, direction) in best.items()}


def _candidates(
    train: PairedSkills, reference: Reference, states: Vector, layer: int, pooling: str
) -> Iterator[tuple[Direction, Units]]:
    """Each metric's direction in one layer, under one pooling."""
    centre, spread = moments(states, train.skills.body.index)
    texts = standardised(states, centre, spread)
    heading = average_heading(train.skills.body, texts)
    for metric in LEARNED:
        units = units_for(metric, texts, heading)
        vector, threshold = _direction(metric, train, units)
        found = evidence(metric, reference.skills, units, vector, threshold)
        size = rows_of(metric, reference.skills).size
        scale = fit_scale(metric, found, size)
        if METRICS[metric].reads == "both":
            swapped = evidence(metric, reference.swapped, units, vector, threshold)
            ranks = _chances(scale.z(found, size), scale.z(swapped, size))
        else:
            ranks = np.quantile(scale.z(found, size), _PERCENTILES)
        space = layer, pooling, centre, spread, heading
        yield Direction(metric, *space, vector, threshold, scale, ranks), units


def _direction(metric: str, train: PairedSkills, units: Units) -> tuple[Vector, float]:
    """The mean way from a copy's state to its original's, less the confounds; and the threshold."""
    strong = _pooled(metric, train.skills, units)[train.originals[metric]]
    ways = unit(strong - _pooled(metric, train.copies[metric], units))
    kinds = np.array(train.kinds[metric])
    way = np.sum([unit(ways[kinds == kind].mean(axis=0)) for kind in np.unique(kinds)], axis=0)
    if METRICS[metric].reads == "body":
        confounds = _confounds(train.skills, units)
        way -= np.linalg.lstsq(confounds.T, way)[0] @ confounds
    projections = project(metric, train.skills, units, way)
    weights, deviation = rows_of(metric, train.skills).weight, projections.std() or 1
    share = _BELOW_THRESHOLD[METRICS[metric].reads]
    threshold = np.quantile(projections, share, weights=weights, method="inverted_cdf")
    return np.asarray(way / deviation, np.float32), float(threshold / deviation)


def _pooled(metric: str, batch: Batch, units: Units) -> Vector:
    means = units.pooled(rows_of(metric, batch))
    if METRICS[metric].reads == "both":
        return means * unit(units.pooled(batch.description))
    return means


def _confounds(skills: Batch, units: Units) -> Vector:
    """The directions along which real windows differ with their skill's length, and in tables.

    Code and numbered lists are left in: they are what two of the properties are made of.
    """
    rows = skills.body
    is_table = [window.form is PassageForm.TABLE for window in rows.windows]
    marks = np.array([np.log(rows.size)[rows.owner], is_table], np.float64)
    marks -= np.average(marks, axis=1, weights=rows.weight)[:, None]
    return unit((marks * rows.weight).astype(np.float32) @ units.of(rows))


def fit_scale(metric: str, found: Floats, size: Floats) -> Scale:
    """A description is not corrected for length, which would reward one that says nothing."""
    least = float(0.01 * found.mean() + 1e-9)
    raw, lengths = np.log(found + least), np.log(size)
    is_corrected = METRICS[metric].reads != "description" and np.ptp(lengths) > 0
    # A negative slope would pay for padding.
    slope = max(0.0, float(np.polyfit(lengths, raw, 1)[0])) if is_corrected else 0.0
    rest = raw - slope * lengths
    return Scale(least, slope, float(rest.mean()), float(rest.std()) or 1.0)


def _chances(own: Floats, swapped: Floats) -> Floats:
    """The scores at which a description is the body's own with a chance of 0%, 0.5%, and so on.

    Nearly all real skills are consistent, so a rank among them would put a sound one last.
    """
    from sklearn.linear_model import LogisticRegression

    is_own = np.repeat([True, False], [len(own), len(swapped)])
    model = LogisticRegression().fit(np.concatenate([own, swapped])[:, None], is_own)
    odds = logit(np.clip(_PERCENTILES, 1e-3, 1 - 1e-3))
    return np.asarray((odds - model.intercept_[0]) / max(model.coef_[0, 0], 1e-6))
