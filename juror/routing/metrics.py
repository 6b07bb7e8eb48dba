"""Routing metrics. One that a task's labels cannot give is ``None``, and counts in no mean."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from juror.routing.benchmark import RoutingTask


@dataclass(frozen=True)
class Routed:
    """What a router selected for one task: its top k, best first."""

    task: RoutingTask
    top_k: int
    ranking: tuple[str, ...]
    scores: tuple[float, ...] = ()
    latency_ms: float | None = None
    #: The rank of each gold skill that the router placed at all, also below the top k.
    gold_ranks: tuple[tuple[str, int], ...] = ()
    #: Skills with equal scores and different labels were put in order by their ids.
    tied: bool = False

    @property
    def abstained(self) -> bool:
        return not self.ranking

    @property
    def missed(self) -> tuple[str, ...]:
        return tuple(skill for skill in self.task.gold if skill not in self.ranking)

    @property
    def negatives_selected(self) -> tuple[str, ...]:
        return tuple(skill for skill in self.ranking if skill in self.task.negatives)

    @property
    def hit_at_1(self) -> float | None:
        return float(1 in self._hits) if self.task.gold else None

    @property
    def recall_at_1(self) -> float | None:
        return (1 in self._hits) / len(self.task.gold) if self.task.gold else None

    @property
    def recall_at_k(self) -> float | None:
        return len(self._hits) / len(self.task.gold) if self.task.gold else None

    @property
    def mrr(self) -> float | None:
        """One over the first gold skill's rank; 0 if none is in the top k."""
        return 1 / min(self._hits, default=math.inf) if self.task.gold else None

    @property
    def ndcg_at_k(self) -> float | None:
        ideal = range(1, min(len(self.task.gold), self.top_k) + 1)
        return _gain(self._hits) / _gain(ideal) if self.task.gold else None

    @property
    def negative_hit_rate(self) -> float | None:
        return float(bool(self.negatives_selected)) if self.task.negatives else None

    @property
    def failures(self) -> tuple[str, ...]:
        """Each way in which the selection is wrong."""
        gold, selected = bool(self.task.gold), not self.abstained
        kinds = {
            "wrong_abstention": gold and not selected,
            "should_abstain": selected and not gold,
            "wrong_first": gold and selected and not self.hit_at_1,
            "missed_gold": selected and bool(self.missed),
            "negative_selected": bool(self.negatives_selected),
        }
        return tuple(kind for kind, holds in kinds.items() if holds)

    @property
    def _hits(self) -> list[int]:
        return [rank for rank, skill in enumerate(self.ranking, 1) if skill in self.task.gold]


@dataclass(frozen=True)
class RoutingMetrics:
    top_k: int
    tasks: int
    #: The denominator of the next five.
    tasks_with_gold: int
    hit_at_1: float | None
    recall_at_1: float | None
    recall_at_k: float | None
    mrr: float | None
    ndcg_at_k: float | None
    #: ``negative_hits`` over ``tasks_with_negatives``.
    negative_hit_rate: float | None
    negative_hits: int
    tasks_with_negatives: int
    #: ``negative_hits`` over ``tasks``, as Hermes's gate has it. ``None`` with no negative label.
    negative_hit_rate_all_tasks: float | None
    #: ``abstentions`` over ``tasks``.
    abstention_rate: float | None
    abstentions: int
    #: The abstentions on tasks that no skill fits, and how many such tasks there are.
    right_abstentions: int
    tasks_without_gold: int
    #: Tasks whose figures depend on how a tie was broken.
    tied_tasks: int
    latency_p50_ms: float | None
    latency_p95_ms: float | None


def summarise(results: Sequence[Routed], top_k: int) -> RoutingMetrics:
    with_gold = sum(bool(each.task.gold) for each in results)
    with_negatives = sum(bool(each.task.negatives) for each in results)
    negative_hits = sum(bool(each.negatives_selected) for each in results)
    times = [each.latency_ms for each in results if each.latency_ms is not None]
    return RoutingMetrics(
        top_k=top_k,
        tasks=len(results),
        tasks_with_gold=with_gold,
        hit_at_1=_mean(each.hit_at_1 for each in results),
        recall_at_1=_mean(each.recall_at_1 for each in results),
        recall_at_k=_mean(each.recall_at_k for each in results),
        mrr=_mean(each.mrr for each in results),
        ndcg_at_k=_mean(each.ndcg_at_k for each in results),
        negative_hit_rate=_mean(each.negative_hit_rate for each in results),
        negative_hits=negative_hits,
        tasks_with_negatives=with_negatives,
        negative_hit_rate_all_tasks=negative_hits / len(results) if with_negatives else None,
        abstention_rate=_mean(each.abstained for each in results),
        abstentions=sum(each.abstained for each in results),
        right_abstentions=sum(each.abstained and not each.task.gold for each in results),
        tasks_without_gold=len(results) - with_gold,
        tied_tasks=sum(each.tied for each in results),
        latency_p50_ms=float(np.percentile(times, 50)) if times else None,
        latency_p95_ms=float(np.percentile(times, 95)) if times else None,
    )


def _gain(ranks: Iterable[int]) -> float:
    return sum(1 / math.log2(rank + 1) for rank in ranks)


def _mean(values: Iterable[float | None]) -> float | None:
    measured = [value for value in values if value is not None]
    return fmean(measured) if measured else None
