"""Two evaluations of the same tasks: paired differences, and the routes that changed."""

from dataclasses import dataclass

import numpy as np

from juror.errors import JurorError
from juror.routing.evaluation import Evaluation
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
class Comparison:
    baseline: Evaluation
    candidate: Evaluation
    #: The candidate's value minus the baseline's, with a 95% interval over tasks.
    effects: dict[str, Effect]
    #: Regressions first.
    diffs: tuple[RouteDiff, ...]
    notes: tuple[str, ...]


def compare(baseline: Evaluation, candidate: Evaluation) -> Comparison:
    """Tasks are paired where their ids, prompts and labels are the same."""
    runs = f"runs {baseline.id} and {candidate.id}"
    if baseline.top_k != candidate.top_k:
        raise JurorError(
            f"{runs} selected the top {baseline.top_k} and the top {candidate.top_k}. "
            "Evaluate both with the same --top-k."
        )
    earlier = {_question(each): each for each in baseline.results}
    pairs = [(earlier[key], r) for r in candidate.results if (key := _question(r)) in earlier]
    if not pairs:
        raise JurorError(f"{runs} share no task. Evaluate both on the same benchmark and split.")
    notes = []
    if not len(pairs) == len(baseline.results) == len(candidate.results):
        notes.append(
            f"Only the {len(pairs):,} tasks with the same prompt and labels are compared, of "
            f"{len(baseline.results):,} in the baseline and {len(candidate.results):,} here."
        )
    if baseline.library_digest != candidate.library_digest:
        notes.append("The two runs chose among different skills, or different texts of them.")
    diffs = [_diff(before, after) for before, after in pairs if before.ranking != after.ranking]
    diffs.sort(key=lambda diff: ("regressed", "improved", "neutral").index(diff.change))
    effects = {metric: _effect(pairs, metric) for metric in COMPARED}
    return Comparison(baseline, candidate, effects, tuple(diffs), tuple(notes))


def _question(routed: Routed) -> object:
    task = routed.task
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
