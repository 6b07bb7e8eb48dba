"""One split's skills, with their weakened and padded copies, laid out for the arithmetic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from juror.quality.learned.corpus import Source, Text, texts_of
from juror.quality.learned.reading import Batch, Floats, Indexes, WindowReader
from juror.quality.learned.weakening.blur import prevalence
from juror.quality.learned.weakening.padding import PADDINGS, padded
from juror.quality.learned.weakening.pairs import Method


@dataclass(frozen=True)
class WeakenedPairs:
    """Weakened copies, and for each its original's place."""

    copies: list[Text]
    batch: Batch
    originals: Indexes


@dataclass(frozen=True)
class Material:
    texts: list[Text]
    #: For each skill, its source's number.
    sources: Indexes
    batch: Batch
    #: By method, then by the metric that was weakened.
    pairs: dict[str, dict[str, WeakenedPairs]]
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

    def sifted(self, substance: Floats) -> "Material":
        pairs = {
            name: {key: replace(p, batch=p.batch.sifted(substance)) for key, p in each.items()}
            for name, each in self.pairs.items()
        }
        paddings = {how: batch.sifted(substance) for how, batch in self.paddings.items()}
        return replace(self, batch=self.batch.sifted(substance), pairs=pairs, paddings=paddings)


def prepare(
    sources: Sequence[Source],
    methods: Mapping[str, Method],
    reader: WindowReader,
    filler: Sequence[str] = (),
) -> Material:
    """Without ``filler``, no padded copies are made."""
    texts = texts_of(sources)
    pairs: dict[str, dict[str, WeakenedPairs]] = {name: {} for name in methods}
    for name, method in methods.items():
        for metric, by_place in method(texts).items():
            copies = list(by_place.values())
            batch = reader.read(copies)
            pairs[name][metric] = WeakenedPairs(copies, batch, np.array(list(by_place), np.intp))
    paddings = {
        how: reader.read([padded(text, *how, filler) for text in texts])
        for how in PADDINGS
        if filler
    }
    numbers = np.repeat(np.arange(len(sources)), [len(source.texts) for source in sources])
    return Material(texts, numbers, reader.read(texts), pairs, paddings)
