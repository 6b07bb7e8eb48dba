"""Tell idle talk from real text, so that filler is evidence of nothing, whatever its heading."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from juror.quality.learned.backbone import POOLINGS
from juror.quality.learned.reading import Batch, Floats, Indexes, WindowReader
from juror.quality.learned.sentences import filler, plain, vague
from juror.quality.learned.units import moments, standardised
from juror.store.vectors import Vector

#: The log-odds of being idle at which a window starts to lose weight, and has lost it.
_EDGES = (-1.5, 0.0)
#: Not nothing, so that a text of idle talk alone still has a mean state.
_LEAST = 0.01
_PASSAGES = 300
#: What each kind of example weighs in all, against the penalty on the vector's length.
_IDLE = {"vague": 1000, "praise": 1000, "filler": 2500, "evasive": 1000}
_WEIGHTS = {**_IDLE, "plain": 2500, "real": 4000}


@dataclass(frozen=True)
class Sieve:
    layer: int
    centre: Vector
    spread: Vector
    vector: Vector
    offset: float

    def substance(self, states: Vector, layers: Sequence[int]) -> Floats:
        """For each text, how far it counts."""
        units = standardised(_means(states, layers, self.layer), self.centre, self.spread)
        return np.asarray(np.interp(units @ self.vector + self.offset, _EDGES, [1, _LEAST]))


@dataclass(frozen=True)
class Examples:
    """Places in a reader's texts."""

    #: By kind. Most real skills are technical: without ``plain``, simple words would pass for idle.
    train: dict[str, Indexes]
    #: In other words, to choose the layer on.
    filler: Indexes
    plain: Indexes


def sieve_examples(real: Batch, reader: WindowReader) -> Examples:
    rng = random.Random(0)

    def passages(sentences: Sequence[str]) -> Indexes:
        made = [" ".join(rng.sample(sentences, rng.choice([1, 2, 3]))) for _ in range(_PASSAGES)]
        return reader.places(made)

    def both(sentences: Sequence[str]) -> Indexes:
        """A description is read a sentence at a time."""
        return np.concatenate([passages(sentences), reader.places(sentences)])

    train = {
        "vague": passages([sentence for bank in vague.VAGUE.values() for sentence in bank]),
        "praise": reader.places(vague.VAGUE["A2"]),
        "filler": both(filler.TRAINING),
        "evasive": both(vague.EVASIONS),
        "plain": both(plain.TRAINING),
        "real": np.union1d(real.description.bare, real.body.bare),
    }
    return Examples(train, passages(filler.VALIDATION), passages(plain.VALIDATION))


def fit_sieve(examples: Examples, states: Vector, layers: Sequence[int]) -> Sieve:
    def errors(sieve: Sieve) -> float:
        passed, kept = (
            sieve.substance(states[e], layers) for e in (examples.filler, examples.plain)
        )
        return float(passed.mean() + 1 - kept.mean())

    return min((_fitted(examples, _means(states, layers, n), n) for n in layers), key=errors)


def _fitted(examples: Examples, states: Vector, layer: int) -> Sieve:
    from sklearn.linear_model import LogisticRegression

    kinds = examples.train
    centre, spread = moments(states, kinds["real"])
    counts = [len(each) for each in kinds.values()]
    model = LogisticRegression(max_iter=1000).fit(
        standardised(states[np.concatenate(list(kinds.values()))], centre, spread),
        np.repeat([kind in _IDLE for kind in kinds], counts),
        np.repeat([_WEIGHTS[kind] / len(each) for kind, each in kinds.items()], counts),
    )
    vector = np.asarray(model.coef_[0], np.float32)
    return Sieve(layer, centre, spread, vector, float(model.intercept_[0]))


def _means(states: Vector, layers: Sequence[int], layer: int) -> Vector:
    return states[:, layers.index(layer), POOLINGS.index("mean")]
