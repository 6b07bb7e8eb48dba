"""One split's skills, with their weakened and padded copies, laid out for the arithmetic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from juror.quality.learned.corpus import Source, Text, texts_of
from juror.quality.learned.reading import Batch, Floats, Indexes, Reader, Rows
from juror.quality.learned.weakening.blur import prevalence
from juror.quality.learned.weakening.padding import PADDINGS, padded
from juror.quality.learned.weakening.pairs import Method, Weakened


@dataclass(frozen=True)
class Pairs:
    """Weakened copies, and for each its original's place."""

    copies: list[Weakened]
    batch: Batch
    originals: Indexes

    def is_stock(self, rows: Rows) -> Floats:
        """For each window, 1 if it only makes up the length."""
        ends = (window.text.rpartition("\n")[2] for window in rows.windows)
        found = [end in self.copies[at].stock for end, at in zip(ends, rows.owner, strict=True)]
        return np.array(found, np.float64)


@dataclass(frozen=True)
class Material:
    texts: list[Text]
    #: For each skill, its source's number.
    sources: Indexes
    batch: Batch
    #: By method, then by the metric that was weakened.
    pairs: dict[str, dict[str, Pairs]]
    #: By kind of padding and part of the skill; every skill has a copy in each.
    paddings: dict[tuple[str, str], Batch]

    @cached_property
    def prevalences(self) -> dict[str, Floats]:
        """By metric, for those that wording can show."""
        found = [prevalence(text) for text in self.texts]
        return {metric: np.array([each[metric] for each in found]) for metric in found[0]}

    @property
    def batches(self) -> list[Batch]:
        """The skills, then their padded copies, then their weakened ones."""
        weakened = (pairs.batch for each in self.pairs.values() for pairs in each.values())
        return [self.batch, *self.paddings.values(), *weakened]


def prepare(
    sources: Sequence[Source], methods: Mapping[str, Method], reader: Reader, *, pad: bool = True
) -> Material:
    texts = texts_of(sources)
    pairs: dict[str, dict[str, Pairs]] = {name: {} for name in methods}
    for name, method in methods.items():
        for metric, by_place in method(texts).items():
            copies = list(by_place.values())
            batch = reader.read([copy.text for copy in copies])
            pairs[name][metric] = Pairs(copies, batch, np.array(list(by_place), np.intp))
    paddings = {how: reader.read([padded(text, *how) for text in texts]) for how in PADDINGS if pad}
    numbers = np.repeat(np.arange(len(sources)), [len(source.texts) for source in sources])
    return Material(texts, numbers, reader.read(texts), pairs, paddings)
