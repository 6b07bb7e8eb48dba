"""Whether a condition's effect differs between the agents or models of one study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from juror.report.comparisons import Comparison
from juror.report.model import EffectDifference, RunEffect, StudyEffects, Verdict
from juror.report.numbers import change, interval
from juror.report.verdict_metric import VerdictMetric
from juror.stats.effects import Changes, Effect, Method, difference_of_effects, holm
from juror.stats.estimates import ALPHA
from juror.stats.samples import Arm, Pairs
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

    def scaled_changes(self, verdict: Verdict, numbers: Mapping[str, int]) -> Changes:
        """Its changes as shares of their scale, with tasks numbered as in the whole study."""
        renumbered = np.array([numbers[task] for task in self.tasks], np.intp)
        pairs, column = self._pairs(verdict), self.metric.column
        before, after = (
            Arm(renumbered[arm.task], arm.match, {column: arm.columns[column] / verdict.scale})
            for arm in (pairs.baseline, pairs.condition)
        )
        return self.metric.changes(Pairs(before, after))

    def _pairs(self, verdict: Verdict) -> Pairs:
        return self.matched[Comparison(verdict.baseline, verdict.condition, verdict.primary)]


def compare_siblings(siblings: Sequence[Sibling], asked: Sequence[Comparison]) -> StudyEffects:
    names = name_runs([each.run for each in siblings])
    numbers = {t: n for n, t in enumerate(sorted({t for each in siblings for t in each.tasks}))}
    effects, tested = [], []
    for comparison in asked:
        found = [(each, v) for each in siblings if (v := each.verdict_on(comparison))]
        effects += [_effect(each, verdict, names[each.run.id]) for each, verdict in found]
        scaled_changes = [
            (each, each.scaled_changes(v, numbers)) for each, v in found if not v.withheld
        ]
        for (first, one), (second, other) in combinations(scaled_changes, 2):
            stricter = min(first.method, second.method, key=lambda method: method.look.alpha)
            effect = difference_of_effects(one.differences, other.differences, one.kind, stricter)
            tested.append((comparison, names[first.run.id], names[second.run.id], effect))
    corrected = holm([effect.p_value for *_, effect in tested])
    metric = siblings[0].metric
    return StudyEffects(
        effects, [_difference(*each, p, metric) for each, p in zip(tested, corrected, strict=True)]
    )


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
    metric: VerdictMetric,
) -> EffectDifference:
    differs = p_holm is not None and p_holm < ALPHA
    subject = f"The effect of {comparison.condition} against {comparison.baseline}"
    between = f"between {first} and {second}"
    if p_holm is None:
        sentence = f"{subject} cannot be compared {between}: they share too few tasks or pairs."
    else:
        unit = "points" if metric.bounds else f"points of the baseline's {metric.words}"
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
