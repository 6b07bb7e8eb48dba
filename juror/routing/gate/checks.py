"""Hold a candidate's results against its baseline's. Nothing here reads, writes or measures."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

import numpy as np

from juror.report.numbers import counted
from juror.routing.benchmark import RoutingTask
from juror.routing.comparison import COMPARED, RouterComparison
from juror.routing.gate.prompts import prompt_keys
from juror.routing.gate.records import Delta, Latency, Regression, ReleaseCheck, ReleaseThresholds
from juror.routing.library import some
from juror.stats.effects import Method
from juror.stats.estimates import ROUNDING
from juror.stats.samples import Sample

#: The baseline and the candidate of each seed.
Seeds = Mapping[int, RouterComparison]


def shortfall(tasks: Sequence[RoutingTask], limits: ReleaseThresholds) -> str | None:
    """Why these tasks could not show whether the thresholds are met."""
    for label, labelled, least in [
        ("a gold skill", [t for t in tasks if t.gold], limits.min_tasks_with_gold),
        ("a negative", [t for t in tasks if t.negatives], limits.min_tasks_with_negatives),
    ]:
        if (count := len(prompt_keys(labelled))) < least:
            once = " (a repeated prompt counts once)" if count < len(labelled) else ""
            has = f"has {counted(count, 'task')} with {label}{once}"
            return f"{has}, and the thresholds ask for {least}"
    return None


def release_checks(
    seeds: Seeds, latency: Latency, limits: ReleaseThresholds
) -> tuple[ReleaseCheck, ...]:
    """Only one seed's model will be used, so whatever must not get worse is held in each."""
    k = limits.top_k
    negative_hits = _changes(seeds, "negative_hit_rate")
    mean, wanted = fmean(negative_hits), 0 - limits.min_negative_hit_drop
    worst, ratio = max(negative_hits), latency.candidate_p95_ms / latency.baseline_p95_ms
    changed = f"Negative Hit Rate@{k} changed by"
    return (
        _no_drop(seeds, "recall_at_k", f"Recall@{k}", limits.max_recall_drop),
        _no_drop(seeds, "mrr", "MRR", limits.max_mrr_drop),
        _no_drop(seeds, "ndcg_at_k", f"NDCG@{k}", limits.max_ndcg_drop),
        at_most(
            "negative_hit_rate",
            mean,
            wanted,
            f"{changed} {beside(mean, wanted, '+')} on average (at most {wanted:+g}).",
        ),
        at_most(
            "negative_hit_rate_each_seed",
            worst,
            0,
            f"{changed} {beside(worst, 0, '+')} in the worst seed (at most +0).",
        ),
        new_negatives_check(regressions_by_seed(seeds), limits.max_new_negatives),
        at_most(
            "latency_ratio",
            ratio,
            limits.max_latency_ratio,
            f"The p95 latency is {beside(ratio, limits.max_latency_ratio)} times the baseline's, "
            f"{latency.candidate_p95_ms:.1f} against {latency.baseline_p95_ms:.1f} ms "
            f"(at most {limits.max_latency_ratio:g}).",
        ),
    )


def regressions(comparison: RouterComparison, seed: int | None = None) -> tuple[Regression, ...]:
    return tuple(
        Regression(task=d.task, seed=seed, new_negatives=d.new_negatives, lost_gold=d.lost_gold)
        for d in comparison.diffs
        if d.new_negatives or d.lost_gold
    )


def regressions_by_seed(seeds: Seeds) -> tuple[Regression, ...]:
    found = (each for seed, pair in seeds.items() for each in regressions(pair, seed))
    return tuple(sorted(found, key=lambda each: each.task))


def new_negatives_check(found: Iterable[Regression], limit: int) -> ReleaseCheck:
    tasks = {each.task for each in found if each.new_negatives}
    return few_tasks("new_negatives", tasks, limit, "newly selected a negative")


def few_tasks(name: str, tasks: set[str], limit: int, did: str) -> ReleaseCheck:
    named = f": {some(sorted(tasks))}" if tasks else ""
    message = f"{counted(len(tasks), 'task')} {did} (at most {limit}){named}."
    return at_most(name, len(tasks), limit, message)


def beside(value: float, limit: float, sign: str = "") -> str:
    """To three places, or as many as it takes to show on which side of the limit it lies."""

    def side(number: float) -> int:
        return (number > limit + ROUNDING) - (number < limit - ROUNDING)

    places = next((n for n in range(3, 12) if side(round(value, n)) == side(value)), 12)
    return f"{round(value, places) + 0.0:{sign}.{places}f}"


def at_most(name: str, value: float, limit: float, message: str) -> ReleaseCheck:
    passed = value <= limit + ROUNDING
    return ReleaseCheck(name=name, passed=passed, value=value, limit=limit, message=message)


def at_least(name: str, value: float, limit: float, message: str) -> ReleaseCheck:
    passed = value >= limit - ROUNDING
    return ReleaseCheck(name=name, passed=passed, value=value, limit=limit, message=message)


def mean_deltas(seeds: Seeds) -> dict[str, Delta]:
    return {metric: _mean_delta(seeds, metric) for metric in COMPARED}


def _mean_delta(seeds: Seeds, metric: str) -> Delta:
    """The seeds are repeats of a task, so they do not narrow the interval as more tasks would."""
    rows = sorted(
        (task, getattr(after, metric) - getattr(before, metric))
        for pair in seeds.values()
        for task, (before, after) in enumerate(
            zip(pair.baseline.results, pair.candidate.results, strict=True)
        )
        if getattr(before, metric) is not None
    )
    tasks, deltas = (np.array(column) for column in zip(*rows, strict=True))
    effect = Method().effect(Sample(tasks, deltas))
    return Delta(delta=effect.delta, ci_low=effect.ci_low, ci_high=effect.ci_high)


def _no_drop(seeds: Seeds, metric: str, label: str, allowed: float) -> ReleaseCheck:
    worst, limit = min(_changes(seeds, metric)), 0 - allowed
    change = beside(worst, limit, "+")
    message = f"{label} changed by {change} in the worst seed (at least {limit:+g})."
    return at_least(metric, worst, limit, message)


def _changes(seeds: Seeds, metric: str) -> list[float]:
    return [
        getattr(pair.candidate.metrics, metric) - getattr(pair.baseline.metrics, metric)
        for pair in seeds.values()
    ]
