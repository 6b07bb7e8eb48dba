"""How far a score follows another measure, and how much that differs between sources."""

import numpy as np

from juror.quality.learned.reading import Floats, Indexes

#: With fewer, a bootstrap's interval is far too narrow.
_FEWEST_SOURCES = 10
_RESAMPLES = 2000


def correlation(first: Floats, second: Floats) -> float | None:
    if len(first) < 3 or not np.ptp(first) or not np.ptp(second):
        return None
    return float(np.corrcoef(first, second)[0, 1])


def by_source(scores: Floats, lengths: Floats, sources: Indexes, fewest: int) -> list[float]:
    """The correlation within each source that has ``fewest`` skills."""
    large = np.flatnonzero(np.bincount(sources) >= fewest)
    found = (correlation(scores[sources == each], lengths[sources == each]) for each in large)
    return [each for each in found if each is not None]


def interval(scores: Floats, lengths: Floats, sources: Indexes) -> tuple[float, float] | None:
    """A 95% bootstrap interval that draws whole sources, since their skills share a style."""
    members = [np.flatnonzero(sources == each) for each in np.unique(sources)]
    if len(members) < _FEWEST_SOURCES:
        return None
    draws = np.random.default_rng(0).integers(len(members), size=(_RESAMPLES, len(members)))
    samples = (np.concatenate([members[at] for at in draw]) for draw in draws)
    found = [r for own in samples if (r := correlation(scores[own], lengths[own])) is not None]
    if not found:
        return None
    low, high = np.quantile(found, [0.025, 0.975])
    return float(low), float(high)
