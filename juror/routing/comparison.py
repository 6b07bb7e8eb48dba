"""Two evaluations of the same tasks: paired differences, and the routes that changed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from juror.errors import JurorError
from juror.report.numbers import counted
from juror.routing.benchmark import RoutingTask
from juror.routing.evaluation import Evaluation, fitted_notes
from juror.routing.metrics import Routed
from juror.stats.effects import Effect, Method
from juror.stats.samples import Sample

#: Each is a property of both ``Routed`` and ``Metrics``.
COMPARED = ("hit_at_1", "recall_at_k", "mrr", "ndcg_at_k", "negative_hit_rate")


@dataclass(frozen=True)
class RouteDiff:
    """A task on which the two selected differently."""

    task: str
    before: tuple[str, ...]
    after: tuple[str, ...]
    lost_gold: tuple[str, ...]
    gained_gold: tuple[str, ...]
    new_negatives: tuple[str, ...]
    dropped_negatives: tuple[str, ...]
    #: ``regressed``, ``improved`` or ``neutral``. Any new negative or lost gold is a regression.
    change: str


@dataclass(frozen=True)
class RouterComparison:
    baseline: Evaluation
    candidate: Evaluation
    #: The candidate's value minus the baseline's, with a 95% interval over tasks.
    effects: dict[str, Effect]
    #: Regressions first.
    diffs: tuple[RouteDiff, ...]
    notes: tuple[str, ...]


def mismatch(baseline: Evaluation, tasks: Iterable[RoutingTask], top_k: int) -> str | None:
    """Why a run on these tasks could not be compared with ``baseline``, if it could not."""
    if baseline.top_k != top_k:
        return (
            f"run {baseline.id} selected the top {baseline.top_k}, not the top {top_k}. "
            "Evaluate both with the same --top-k."
        )
    if {_question(each.task) for each in baseline.results}.isdisjoint(map(_question, tasks)):
        return (
            f"run {baseline.id} and this one share no task. "
            "Evaluate both on the same benchmark and split."
        )
    return None


def compare(baseline: Evaluation, candidate: Evaluation) -> RouterComparison:
    """Tasks are paired where their ids, prompts and labels are the same."""
    if problem := mismatch(baseline, (each.task for each in candidate.results), candidate.top_k):
        raise JurorError(problem)
    earlier = {_question(each.task): each for each in baseline.results}
    pairs = [(earlier[key], r) for r in candidate.results if (key := _question(r.task)) in earlier]
    notes = _caveats(baseline, candidate, len(pairs))
    diffs = [_diff(before, after) for before, after in pairs if before.ranking != after.ranking]
    diffs.sort(key=lambda diff: ("regressed", "improved", "neutral").index(diff.change))
    effects = {metric: _effect(pairs, metric) for metric in COMPARED}
    return RouterComparison(baseline, candidate, effects, tuple(diffs), tuple(notes))


def _caveats(baseline: Evaluation, candidate: Evaluation, pairs: int) -> Iterator[str]:
    if not pairs == len(baseline.results) == len(candidate.results):
        yield (
            f"Compared: {counted(pairs, 'task')} with the same prompt and labels, of "
            f"{len(baseline.results):,} in the baseline and {len(candidate.results):,} here."
        )
    if baseline.library_digest != candidate.library_digest:
        yield "The two runs chose among different skills, or different texts of them."
    before, after = baseline.router, candidate.router
    if before.model and after.model:
        if before.model != after.model:
            yield f"The two runs used different models: {before.model}, then {after.model}."
        elif before.revision != after.revision:
            yield f"The two runs used different weights of {after.model}."
    if before.name == after.name and before.details != after.details:
        changed = [key for key, value in after.details.items() if before.details.get(key) != value]
        yield f"The two runs of the {after.name} router differ in {', '.join(changed)}."
    yield from fitted_notes(baseline.results, before)


def _question(task: RoutingTask) -> object:
    return task.id, task.prompt, frozenset(task.gold), frozenset(task.negatives)


def _effect(pairs: list[tuple[Routed, Routed]], metric: str) -> Effect:
    values = [(getattr(before, metric), getattr(after, metric)) for before, after in pairs]
    deltas = np.array([after - before for before, after in values if before is not None])
    return Method().effect(Sample(np.arange(len(deltas)), deltas))


def _diff(before: Routed, after: Routed) -> RouteDiff:
    lost = tuple(skill for skill in after.missed if skill not in before.missed)
    gained = tuple(skill for skill in before.missed if skill not in after.missed)
    new = tuple(skill for skill in after.negatives_selected if skill not in before.ranking)
    dropped = tuple(skill for skill in before.negatives_selected if skill not in after.ranking)
    if after.task.gold:
        gain = (after.ndcg_at_k or 0) - (before.ndcg_at_k or 0)
    else:
        gain = after.abstained - before.abstained
    worse, better = lost or new or gain < 0, gained or dropped or gain > 0
    change = "regressed" if worse else "improved" if better else "neutral"
    return RouteDiff(
        after.task.id, before.ranking, after.ranking, lost, gained, new, dropped, change
    )
