"""How the conditions differ: on each metric, on each task and on groups of tasks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from statistics import fmean
from typing import NamedTuple

import numpy as np

from juror.report.arms import COLUMNS
from juror.report.comparisons import Comparison
from juror.report.metrics import METRICS, NORMALISED_GAIN, PASS_RATE, PER_PASS, Metric, Unit
from juror.report.model import Breakdown, Contrast, TaskDelta, TaskSummary
from juror.report.summaries import by_task, mean_of
from juror.report.verdict_metric import VerdictMetric
from juror.stats.effects import PASSED, Effect, Method, correct
from juror.stats.estimates import ValueKind
from juror.stats.samples import Pairs, Sample, UnpairedDifferences

Matched = Mapping[Comparison, Pairs]

_KINDS = {Unit.FRACTION: ValueKind.SCORE, Unit.COUNT: ValueKind.COUNT}
_Values = tuple[float, ...]


class _OneTask(NamedTuple):
    """The values of its valid trials under the baseline and the condition, and their difference."""

    before: _Values
    after: _Values
    effect: Effect


def contrast_metrics(
    matched: Matched, decisive: VerdictMetric, method: Method, *, unit_rewards: bool
) -> list[Contrast]:
    """``unit_rewards`` says whether all rewards are from 0 to 1."""
    kinds = _KINDS | {Unit.REWARD: ValueKind.SCORE if unit_rewards else ValueKind.COUNT}
    contrasts = []
    for metric in METRICS.values():
        kind = kinds.get(metric.unit, ValueKind.AMOUNT)
        found = [_compare(pairs, metric, kind, method) for pairs in matched.values()]
        corrected = correct([effect for effect, _, _ in found], [c.primary for c in matched])
        contrasts += [
            Contrast(
                **vars(effect),
                baseline=comparison.baseline,
                condition=comparison.condition,
                metric=metric.name,
                dimension=metric.dimension,
                baseline_mean=before,
                mean=after,
                p_holm=p_holm,
            )
            for comparison, (effect, before, after), p_holm in zip(
                matched, found, corrected, strict=True
            )
            if effect.pairs or metric.name in (PASS_RATE, decisive.name)
        ]
    return contrasts


def _compare(
    pairs: Pairs, metric: Metric, kind: ValueKind, method: Method
) -> tuple[Effect, float | None, float | None]:
    if metric.name == NORMALISED_GAIN:
        return method.normalised_gain(pairs), None, None
    if metric.name in PER_PASS:
        pairs = pairs.having(PER_PASS[metric.name])
        effect = method.per_pass(pairs, PER_PASS[metric.name])
    else:
        column = COLUMNS[metric.name]
        pairs = pairs.having(column)
        effect = method.effect(pairs.differences(column), kind)
    return effect, mean_of(pairs.baseline, metric.name), mean_of(pairs.condition, metric.name)


def contrast_tasks(
    matched: Matched, tasks: Sequence[str], decisive: VerdictMetric, method: Method
) -> list[TaskDelta]:
    """As the view ``task_deltas``, with an interval, and again on the metric of the verdicts."""

    @cache
    def effect_of(before: _Values, after: _Values, paired: bool, kind: ValueKind) -> Effect:
        one, other = (Sample(np.zeros(len(v), np.intp), np.array(v)) for v in (before, after))
        if paired:
            return method.effect(Sample(one.task, other.values - one.values), kind)
        return method.effect(UnpairedDifferences.of(one, other), kind)

    def compare(pairs: Pairs, column: str, kind: ValueKind) -> dict[int, _OneTask]:
        valid = pairs.having(column)
        sides = [arm.sample(column) for arm in (valid.baseline, valid.condition)]
        found = {}
        for task in sorted(set(pairs.baseline.task.tolist())):
            old, new = (tuple(each.values[each.task == task].tolist()) for each in sides)
            effect = effect_of(*_in_order(old, new, paired=pairs.matched), pairs.matched, kind)
            found[task] = _OneTask(old, new, effect)
        return found

    deltas = []
    for comparison, pairs in matched.items():
        on_passes = on_metric = compare(pairs, PASSED, ValueKind.SCORE)
        if decisive.name != PASS_RATE:
            on_metric = compare(pairs, decisive.column, decisive.kind)
        resources, uptake, cost = (
            by_task(pairs.differences(column))
            for column in ("resources_touched", "uptake_events", "cost_usd")
        )
        for task, passes in on_passes.items():
            values = on_metric[task]
            deltas.append(
                TaskDelta(
                    task=tasks[task],
                    baseline=comparison.baseline,
                    condition=comparison.condition,
                    pairs=passes.effect.pairs,
                    baseline_pass_rate=_mean(passes.before),
                    pass_rate=_mean(passes.after),
                    delta=passes.effect.delta,
                    ci_low=passes.effect.ci_low,
                    ci_high=passes.effect.ci_high,
                    resources_delta=resources.get(task),
                    uptake_delta=uptake.get(task),
                    cost_delta=cost.get(task),
                    baseline_trials=len(passes.before),
                    trials=len(passes.after),
                    metric=decisive.name,
                    baseline_mean=_mean(values.before),
                    mean=_mean(values.after),
                    metric_delta=values.effect.delta,
                    metric_ci_low=values.effect.ci_low,
                    metric_ci_high=values.effect.ci_high,
                    metric_pairs=values.effect.pairs,
                )
            )
    return deltas


def _mean(values: _Values) -> float | None:
    return fmean(values) if values else None


def _in_order(before: _Values, after: _Values, *, paired: bool) -> tuple[_Values, _Values]:
    """Sorted, so that tasks with the same results share one computation. Pairs stay together."""
    if not paired:
        return tuple(sorted(before)), tuple(sorted(after))
    ordered = sorted(zip(before, after, strict=True))
    return tuple(old for old, _ in ordered), tuple(new for _, new in ordered)


def break_down(
    matched: Matched,
    tasks: Sequence[str],
    described: Sequence[TaskSummary],
    decisive: VerdictMetric,
    method: Method,
) -> list[Breakdown]:
    """A group of one task, or of all, would only repeat another table, and is left out."""
    groups = _groups(tasks, described)
    breakdowns = []
    for comparison, pairs in matched.items():
        changes = pairs.differences(decisive.column)
        for (by, group), members in groups.items():
            part = changes.of_tasks(np.array(members))
            if 1 < len(part.tasks) < len(changes.tasks):
                breakdowns.append(
                    Breakdown(
                        **vars(method.effect(part, decisive.kind)),
                        baseline=comparison.baseline,
                        condition=comparison.condition,
                        metric=decisive.name,
                        by=by,
                        group=group,
                    )
                )
    return breakdowns


def _groups(
    tasks: Sequence[str], described: Sequence[TaskSummary]
) -> dict[tuple[str, str], list[int]]:
    numbers = {task: number for number, task in enumerate(tasks)}
    groups = defaultdict(list)
    for task in described:
        labels = {("category", task.category), ("difficulty", task.difficulty)}
        for by, group in labels | {("tag", tag) for tag in task.tags}:
            if group and task.task in numbers:
                groups[by, group].append(numbers[task.task])
    return {key: members for key, members in sorted(groups.items()) if len(members) > 1}
