"""How often a task is passed when it may be tried several times."""

from dataclasses import dataclass
from math import comb
from statistics import fmean, median_low

from juror.stats.samples import Sample

_EACH_K_UP_TO = 10


@dataclass(frozen=True)
class PassK:
    k: int
    #: The tasks with at least ``k`` verdicts, which are the ones counted.
    tasks: int
    #: The chance that at least one of ``k`` trials passes.
    pass_at_k: float
    #: The chance that all of them do.
    pass_hat_k: float


def pass_k(passed: Sample) -> list[PassK]:
    """Unbiased estimates, for ``k`` up to the number of scored trials that half the tasks have."""
    if not passed:
        return []
    tallies = [
        (int(trials), round(passes))
        for trials, passes in zip(passed.counts, passed.totals(passed.values), strict=True)
    ]
    most = median_low(trials for trials, _ in tallies)
    results = []
    for k in sorted({*range(1, min(most, _EACH_K_UP_TO) + 1), most}):
        enough = [(trials, passes) for trials, passes in tallies if trials >= k]
        any_passes = fmean(1 - comb(n - passes, k) / comb(n, k) for n, passes in enough)
        all_pass = fmean(comb(passes, k) / comb(n, k) for n, passes in enough)
        results.append(PassK(k, len(enough), any_passes, all_pass))
    return results
