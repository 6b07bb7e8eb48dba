"""What length, the sieve or counts of words alone make of the same pairs, trained on the same."""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from juror.quality.learned.corpus import Text
from juror.quality.learned.direction import rows_of
from juror.quality.learned.material import Material, WeakenedPairs
from juror.quality.learned.reading import Floats
from juror.quality.learned.units import unit
from juror.quality.metrics import METRICS
from juror.store.vectors import Vector

_BUCKETS = 2**13
_TOKEN = re.compile(r"\w+|[^\w\s]")


def length_gaps(metric: str, train: Material, test: Material, pairs: WeakenedPairs) -> Floats:
    """Positive where the baseline prefers the original."""
    longer = np.sign(_extra_length(train, _training_pairs(metric, train))).sum() >= 0
    return _extra_length(test, pairs) * (1 if longer else -1)


def sieve_gaps(metric: str, test: Material, pairs: WeakenedPairs) -> Floats:
    """The characters that count, with no direction: stock wording gives a copy away by itself."""
    own, copies = (rows_of(metric, each).total(1) for each in (test.batch, pairs.batch))
    return own[pairs.originals] - copies


def word_gaps(metric: str, train: Material, test: Material, pairs: WeakenedPairs) -> Floats:
    """TF-IDF vectors in the place of hidden states; for a relation, their product."""
    present = [_counts(f"{text.description} {text.body}") > 0 for text in train.texts]
    rarity = np.log((1 + len(present)) / (1 + np.sum(present, axis=0))).astype(np.float32) + 1

    def differences(material: Material, some: WeakenedPairs) -> Vector:
        strong = _features(metric, [material.texts[at] for at in some.originals], rarity)
        return strong - _features(metric, some.copies, rarity)

    way = unit(differences(train, _training_pairs(metric, train))).mean(axis=0)
    return np.asarray(differences(test, pairs) @ way, np.float64)


def _training_pairs(metric: str, train: Material) -> WeakenedPairs:
    return next(iter(train.pairs.values()))[metric]


def _extra_length(material: Material, pairs: WeakenedPairs) -> Floats:
    own, copies = (each.description.size + each.body.size for each in (material.batch, pairs.batch))
    return own[pairs.originals] - copies


def _features(metric: str, texts: Sequence[Text], rarity: Vector) -> Vector:
    reads = METRICS[metric].reads
    features = np.ones((len(texts), _BUCKETS), np.float32)
    for part in ("description", "body") if reads == "both" else (reads,):
        features *= unit(np.stack([_counts(getattr(text, part)) for text in texts]) * rarity)
    return features


@lru_cache(maxsize=4096)
def _counts(text: str) -> Vector:
    tokens = _TOKEN.findall(text.lower())
    buckets = [zlib.crc32(token.encode(errors="replace")) % _BUCKETS for token in tokens]
    counts = np.bincount(np.array(buckets, np.intp), minlength=_BUCKETS)
    return np.log1p(counts).astype(np.float32)
