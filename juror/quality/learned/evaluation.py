"""How fitted directions do on skills that they have not seen."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.stats import binomtest

from juror.quality.learned import correlations
from juror.quality.learned.baselines import length_gaps, sieve_gaps, word_gaps
from juror.quality.learned.card import Accuracy, Padding, TestFigures
from juror.quality.learned.direction import Direction, rows_of
from juror.quality.learned.material import Material, WeakenedPairs
from juror.quality.learned.merit import RISE
from juror.quality.learned.reading import Batch, Floats, Indexes
from juror.store.vectors import Vector

_FEWEST_OF_A_SOURCE = 20


def evaluate(
    directions: Mapping[str, Direction],
    train: Material,
    test: Material,
    states: Vector,
    layers: Sequence[int],
) -> dict[str, TestFigures]:
    units = {metric: each.units(states, layers) for metric, each in directions.items()}

    def scores(batch: Batch) -> dict[str, Floats]:
        return {metric: each.z(batch, units[metric]) for metric, each in directions.items()}

    own = scores(test.batch)
    padded = {how: scores(batch) for how, batch in test.paddings.items()}
    lengths = np.log1p(test.batch.description.size + test.batch.body.size)

    def accuracy(metric: str, pairs: WeakenedPairs) -> Accuracy:
        if not pairs.copies:
            unknown = dict.fromkeys(("accuracy", "interval", "length_only", "bag_of_words"))
            return Accuracy(pairs=0, moves=dict.fromkeys(directions), **unknown)
        gaps = {key: own[key][pairs.originals] - z for key, z in scores(pairs.batch).items()}
        return Accuracy(
            pairs=len(pairs.copies),
            accuracy=_right(gaps[metric]),
            interval=_interval(gaps[metric]),
            worst_source=worst_source(gaps[metric], test.sources[pairs.originals]),
            length_only=_right(length_gaps(metric, train, test, pairs)),
            sieve_only=_right(sieve_gaps(metric, test, pairs)),
            bag_of_words=_right(word_gaps(metric, train, test, pairs)),
            moves={key: -float(gap.mean()) for key, gap in gaps.items()},
        )

    return {
        metric: TestFigures(
            pairs={name: accuracy(metric, each[metric]) for name, each in test.pairs.items()},
            length_correlation=correlations.correlation(own[metric], lengths),
            length_interval=correlations.interval(own[metric], lengths, test.sources),
            length_range=source_range(own[metric], lengths, test.sources),
            part_length_correlation=correlations.correlation(
                own[metric], np.log1p(rows_of(metric, test.batch).size)
            ),
            paddings=[_padding(*how, z[metric] - own[metric]) for how, z in padded.items()],
        )
        for metric in directions
    }


def worst_source(gaps: Floats, sources: Indexes) -> float | None:
    """Repositories differ by more than an interval over skills allows."""
    large = np.flatnonzero(np.bincount(sources) >= _FEWEST_OF_A_SOURCE)
    return min((_right(gaps[sources == each]) for each in large), default=None)


def source_range(scores: Floats, lengths: Floats, sources: Indexes) -> tuple[float, float] | None:
    found = correlations.by_source(scores, lengths, sources, _FEWEST_OF_A_SOURCE)
    return (min(found), max(found)) if found else None


def _right(gaps: Floats) -> float:
    return float((gaps > 0).mean())


def _interval(gaps: Floats) -> tuple[float, float]:
    bounds = binomtest(int((gaps > 0).sum()), len(gaps)).proportion_ci(method="wilson")
    return float(bounds.low), float(bounds.high)


def _padding(kind: str, part: str, changes: Floats) -> Padding:
    raised, mean, largest = (changes > RISE).mean(), changes.mean(), changes.max()
    return Padding(kind=kind, part=part, raised=raised, mean=mean, largest=largest)
