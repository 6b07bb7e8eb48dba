"""The gated router's thresholds: what they do, and how they are fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np

from juror.routing.benchmark import RoutingTask
from juror.routing.metrics import Routed
from juror.routing.routers.base import Ranking

_TOP_K = 5
#: What a selected negative costs, where a perfect ranking gains 1.
_NEGATIVE_COST = 0.25
_DISCOUNTS = (0, 0.1, 0.2, 0.3)
_SHARES = (0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


@dataclass(frozen=True)
class Shortlist:
    ranking: Ranking
    #: For each skill, its highest cosine with one that scores more; 0 for the best.
    likeness: tuple[float, ...]

    @property
    def best(self) -> float:
        return max(self.ranking.scores, default=0.0)


@dataclass(frozen=True)
class Thresholds:
    #: Abstain unless the best score is above this.
    abstain_below: float = 0.0
    #: A skill loses this share of its score, times its likeness to a better one.
    look_alike_discount: float = 0.0
    #: Drop a skill left with less than this share of the best score.
    keep_share: float = 0.0

    def apply(self, shortlist: Shortlist) -> Ranking:
        if shortlist.best <= self.abstain_below:
            return Ranking()
        ranking, least = shortlist.ranking, self.keep_share * shortlist.best
        rescored = [
            (skill, score * (1 - self.look_alike_discount * likeness))
            for skill, score, likeness in zip(
                ranking.skills, ranking.scores, shortlist.likeness, strict=True
            )
        ]
        kept = sorted((each for each in rescored if each[1] >= least), key=lambda each: -each[1])
        return Ranking(tuple(skill for skill, _ in kept), tuple(score for _, score in kept))


def fit_thresholds(dev: Sequence[tuple[RoutingTask, Shortlist]]) -> Thresholds:
    """Those that do best on these tasks; among equals, those that hold back least."""
    if not dev:
        return Thresholds()
    options = [Thresholds(0, discount, share) for discount, share in product(_DISCOUNTS, _SHARES)]
    gains = np.array([[_gain(task, each.apply(found)) for task, found in dev] for each in options])
    # On a task that no skill fits, only the floor can help.
    has_gold = np.array([bool(task.gold) for task, _ in dev])
    chosen = int(gains[:, has_gold].sum(axis=1).round(9).argmax())
    if has_gold.all():  # Nothing says how low a prompt that no skill fits would score.
        return options[chosen]
    best = np.array([found.best for _, found in dev])
    # Halfway between two scores, a floor leaves most room for prompts not yet seen.
    seen = sorted({0.0, *best[best > 0].tolist()})
    floors = [*((low + high) / 2 for low, high in pairwise(seen)), seen[-1]]
    # A wrong answer to a task with gold is no reason to abstain on every lower score as well.
    answered = np.where(has_gold, np.maximum(gains[chosen], 0), 0)
    floor = max(
        floors,
        key=lambda each: round(np.where(best > each, answered, ~has_gold).sum(), 9),
    )
    return replace(options[chosen], abstain_below=floor)


def _gain(task: RoutingTask, ranking: Ranking) -> float:
    routed = Routed(task, _TOP_K, ranking.skills[:_TOP_K])
    return (routed.ndcg_at_k or 0) - _NEGATIVE_COST * (routed.negative_hit_rate or 0)
