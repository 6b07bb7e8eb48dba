"""How good a candidate direction is, on validation data."""

import numpy as np

from juror.quality.learned.correlations import by_source, correlation
from juror.quality.learned.material import Material
from juror.quality.learned.reading import Floats, Indexes

#: A rise smaller than this is rounding.
RISE = 1e-3
#: Under any one weakening, falling short of this share of pairs in the right order costs extra.
_ENOUGH = 0.8
_PADDING_COST = 5
_STRAY_COST = 0.25
_UNTOUCHED_WORTH = 0.125
#: Of a correlation with length.
_HARMLESS_BIAS, _BIAS_COST = 0.15, 0.25
#: In a source with fewer skills, a correlation is mostly chance.
_FEWEST_CORRELATED = 50


def merit(metric: str, validation: Material, scores: list[Floats]) -> float:
    """The share of pairs in the right order, averaged over the weakenings, less its faults.

    Most candidates order nearly all pairs. Among those, the best follows its own weakening and
    not the others', and ranks untouched skills as their wording suggests, so that it does more than
    detect edits. ``scores`` are in the order of ``validation.batches``.
    """
    pending = iter(scores)
    original = next(pending)
    raised = sum((next(pending) > original + RISE).mean() for _ in validation.paddings)
    rights, strays = [], []
    for by_metric in validation.pairs.values():
        gaps = {key: original[each.originals] - next(pending) for key, each in by_metric.items()}
        if len(own := gaps.pop(metric)):
            others = np.mean([abs(gap.mean()) for gap in gaps.values() if len(gap)] or [0])
            rights.append((own > 0).mean())
            strays.append(others / (others + max(own.mean(), 1e-9)))
    wording = validation.prevalences.get(metric)
    untouched = None if wording is None else correlation(original, np.sqrt(wording))
    lengths = np.log1p(validation.batch.description.size + validation.batch.body.size)
    bias = max(0, length_bias(original, lengths, validation.sources) - _HARMLESS_BIAS)
    faults = _PADDING_COST * raised + _STRAY_COST * np.mean(strays) + _BIAS_COST * bias
    right = np.mean(rights) - max(0, _ENOUGH - min(rights))
    return float(right + _UNTOUCHED_WORTH * (untouched or 0) - faults)


def length_bias(scores: Floats, lengths: Floats, sources: Indexes) -> float:
    """The strongest correlation, over all or in one source: opposite ones would cancel out."""
    found = by_source(scores, lengths, sources, _FEWEST_CORRELATED)
    return max(map(abs, [correlation(scores, lengths) or 0, *found]))
