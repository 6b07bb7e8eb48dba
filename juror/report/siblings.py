"""Whether a condition's effect differs between the agents or models of one study."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from juror.report.comparisons import Comparison
from juror.report.model import EffectDifference, RunEffect, StudyEffects, Verdict
from juror.report.numbers import change, interval
from juror.report.verdict_metric import VerdictMetric
from juror.stats.effects import Changes, Effect, Method, difference_of_effects, holm
from juror.stats.estimates import ALPHA
from juror.stats.samples import Pairs, Sample
from juror.store.tables.runs import Run


@dataclass(frozen=True)
class Sibling:
    run: Run
    #: Its arms' task numbers index this list.
    tasks: Sequence[str]
    matched: Mapping[Comparison, Pairs]
    verdicts: Sequence[Verdict]
    metric: VerdictMetric
    method: Method

    def verdict_on(self, asked: Comparison) -> Verdict | None:
        names = (asked.baseline, asked.condition)
        return next((v for v in self.verdicts if (v.baseline, v.condition) == names), None)

    def changes(self, verdict: Verdict) -> Changes:
        return self.metric.changes(self._pairs(verdict))

    def measured_tasks(self, verdict: Verdict) -> set[str]:
        return {self.tasks[task] for task in self.changes(verdict).differences.tasks}

    def shares(self, verdict: Verdict, tasks: Sequence[str], span: float | None) -> Sample:
        """Its differences on these tasks, which are numbered as listed.

        Each is a share of ``span``, or without one of the baseline's mean on these tasks.
        """
        numbers = {task: number for number, task in enumerate(tasks)}
        renumbered = np.array([numbers.get(task, -1) for task in self.tasks], np.intp)
        pairs, column = self._pairs(verdict), self.metric.column
        arms = (replace(a, task=renumbered[a.task]) for a in (pairs.baseline, pairs.condition))
        pairs = Pairs(*(arm.take(arm.task >= 0) for arm in arms))
        whole = span or self.metric.baseline_mean(pairs) or math.nan
        return pairs.subtract(
            pairs.baseline.columns[column] / whole, pairs.condition.columns[column] / whole
        )

    def _pairs(self, verdict: Verdict) -> Pairs:
        return self.matched[Comparison(verdict.baseline, verdict.condition, verdict.primary)]


def compare_siblings(siblings: Sequence[Sibling], asked: Sequence[Comparison]) -> StudyEffects:
    names = name_runs([each.run for each in siblings])
    metric = _for_all([each.metric for each in siblings])
    effects, tested = [], []
    for comparison in asked:
        found = [(each, v) for each in siblings if (v := each.verdict_on(comparison))]
        effects += [_effect(each, verdict, names[each.run.id]) for each, verdict in found]
        comparable = [(each, verdict) for each, verdict in found if not verdict.withheld]
        for (first, one), (second, other) in combinations(comparable, 2):
            tasks = sorted(first.measured_tasks(one) & second.measured_tasks(other))
            shares = first.shares(one, tasks, metric.span), second.shares(other, tasks, metric.span)
            stricter = min(first.method, second.method, key=lambda method: method.look.alpha)
            effect = difference_of_effects(*shares, metric.kind, stricter)
            tested.append((comparison, names[first.run.id], names[second.run.id], effect))
    corrected, unit = holm([effect.p_value for *_, effect in tested]), _unit(metric)
    differences = [_difference(*each, p, unit) for each, p in zip(tested, corrected, strict=True)]
    return StudyEffects(effects, differences, unit)


def _for_all(metrics: Sequence[VerdictMetric]) -> VerdictMetric:
    """With the range of all the runs' rewards. On a range each, equal effects would differ."""
    ends = [end for metric in metrics for end in metric.bounds or ()]
    return replace(metrics[0], bounds=(min(ends), max(ends)) if ends else None)


def _unit(metric: VerdictMetric) -> str:
    if metric.bounds is None:
        return f"points of the baseline's {metric.words}"
    return "points" if metric.bounds == (0, 1) else "points of the rewards' range"


def name_runs(runs: Sequence[Run]) -> dict[str, str]:
    """By run id, the shortest of these that tells the runs apart."""
    ways = (
        [run.model for run in runs],
        [run.agent for run in runs],
        [" with ".join(filter(None, (run.agent, run.model))) for run in runs],
    )
    names = next((way for way in ways if all(way) and len(set(way)) == len(runs)), None)
    return {run.id: (names and names[at]) or run.id for at, run in enumerate(runs)}


def _effect(sibling: Sibling, verdict: Verdict, name: str) -> RunEffect:
    return RunEffect(
        **vars(sibling.changes(verdict).effect(sibling.method)),
        run_id=sibling.run.id,
        name=name,
        baseline=verdict.baseline,
        condition=verdict.condition,
        decision=verdict.decision,
        sentence=f"{name}: {verdict.sentence}",
    )


def _difference(
    comparison: Comparison,
    first: str,
    second: str,
    effect: Effect,
    p_holm: float | None,
    unit: str,
) -> EffectDifference:
    differs = p_holm is not None and p_holm < ALPHA
    subject = f"The effect of {comparison.condition} against {comparison.baseline}"
    between = f"between {first} and {second}"
    if p_holm is None:
        sentence = f"{subject} cannot be compared {between}: too few shared pairs differ."
    else:
        limits = interval(effect.ci_low, effect.ci_high)
        figures = f"{change(effect.delta)} {unit} for {second}, 95% interval {limits}"
        finding = "differs" if differs else "is not shown to differ"
        sentence = f"{subject} {finding} {between} ({figures})."
    return EffectDifference(
        **vars(effect),
        first=first,
        second=second,
        baseline=comparison.baseline,
        condition=comparison.condition,
        p_holm=p_holm,
        differs=differs,
        sentence=sentence,
    )
