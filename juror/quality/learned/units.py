"""A model's states as unit vectors, each window's with a share of the headings above it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from juror.quality.learned.reading import Indexes, WindowRows
from juror.store.vectors import Vector

#: What a window's headings weigh beside its own text. A template is an output's format, and a
#: command is a step, only by its heading; but with a larger share, headings would be enough.
_HEADINGS_SHARE = 0.25


@dataclass(frozen=True)
class Units:
    """One layer's standardised states, under one pooling."""

    #: For each of the reader's texts.
    texts: Vector
    #: The average heading, which lends nothing. Without one, windows are taken alone.
    heading: Vector | None = None

    def of(self, rows: WindowRows) -> Vector:
        """For each window."""
        return np.asarray(self.texts[rows.index] + self._lent(rows.above), np.float32)

    def pooled(self, rows: WindowRows) -> Vector:
        """Each skill's mean state."""
        share = rows.weight / rows.size[rows.owner]
        share, skills, count = share.astype(np.float32), len(rows.size), len(share)
        own = csr_array((share, (rows.owner, rows.index)), (skills, len(self.texts)))
        windows = csr_array((share, (rows.owner, np.arange(count))), (skills, count))
        return np.asarray(own @ self.texts + self._lent(windows @ rows.above), np.float32)

    def along(self, vector: Vector) -> "Units":
        """With a single dimension left, so that many windows are cheap."""
        heading = None if self.heading is None else self.heading @ vector[:, None]
        return Units(self.texts @ vector[:, None], heading)

    def _lent(self, above: csr_array) -> Vector | float:
        if self.heading is None:
            return 0.0
        headings = above @ self.texts[: above.shape[1]]
        return np.asarray(_HEADINGS_SHARE * (headings - np.outer(above.sum(axis=1), self.heading)))


def average_heading(rows: WindowRows, texts: Vector) -> Vector:
    counts = rows.above.sum(axis=0)
    return np.asarray(counts @ texts[: len(counts)] / max(counts.sum(), 1), np.float32)


def unit(vectors: Vector) -> Vector:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


def moments(states: Vector, real: Indexes) -> tuple[Vector, Vector]:
    """The mean and the standard deviation of each dimension, over real windows."""
    own = states[np.unique(real)]
    return own.mean(axis=0), own.std(axis=0) + np.float32(1e-6)


def standardised(states: Vector, centre: Vector, spread: Vector) -> Vector:
    """A few dimensions of most models dwarf the rest, and short windows have long states."""
    return unit((states - centre) / spread)
