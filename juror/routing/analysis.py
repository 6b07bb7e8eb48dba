"""Where an evaluation's failures lie: in which pairs of skills, and which kinds of task."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from juror.routing.evaluation import Evaluation
from juror.routing.metrics import Routed, RoutingMetrics, summarise

_FACETS = ("split", "category", "difficulty", "tag", "prompt length")
_LONG_WORDS = 150


@dataclass(frozen=True)
class ConfusedPair:
    gold: str
    #: Not gold, yet selected above ``gold``.
    chosen: str
    tasks: tuple[str, ...]
    #: How many tasks have ``gold`` as a gold skill.
    out_of: int
    #: Whether any of these tasks labels ``chosen`` a negative.
    negative: bool


@dataclass(frozen=True)
class Slice:
    facet: str
    value: str
    metrics: RoutingMetrics
    #: The tasks with any failure, and how many had each kind.
    failed: int
    failures: dict[str, int]


def confusions(evaluation: Evaluation) -> list[ConfusedPair]:
    """The most frequent first, then those in which the wrong skill ranked highest."""
    found: dict[tuple[str, str], list[Routed]] = defaultdict(list)
    for routed in evaluation.results:
        for pair in _outranked(routed):
            found[pair].append(routed)
    chances = Counter(gold for routed in evaluation.results for gold in routed.task.gold)

    def order(pair: tuple[str, str]) -> tuple[int, int, tuple[str, str]]:
        return -len(found[pair]), sum(each.ranking.index(pair[1]) for each in found[pair]), pair

    return [
        ConfusedPair(
            gold,
            chosen,
            tuple(each.task.id for each in found[gold, chosen]),
            chances[gold],
            any(chosen in each.task.negatives for each in found[gold, chosen]),
        )
        for gold, chosen in sorted(found, key=order)
    ]


def slices(evaluation: Evaluation) -> list[Slice]:
    """By facet, the most failures first. A group that holds every task is left out."""
    groups: dict[tuple[str, str], list[Routed]] = defaultdict(list)
    for routed in evaluation.results:
        for group in _groups(routed):
            groups[group].append(routed)
    found = [
        Slice(
            facet,
            value,
            summarise(members, evaluation.top_k),
            sum(bool(each.failures) for each in members),
            dict(Counter(kind for each in members for kind in each.failures)),
        )
        for (facet, value), members in groups.items()
        if len(members) < len(evaluation.results)
    ]
    return sorted(found, key=lambda each: (_FACETS.index(each.facet), -each.failed, each.value))


def _outranked(routed: Routed) -> Iterator[tuple[str, str]]:
    for gold in routed.task.gold:
        above = routed.ranking.index(gold) if gold in routed.ranking else None
        yield from ((gold, each) for each in routed.ranking[:above] if each not in routed.task.gold)


def _groups(routed: Routed) -> Iterator[tuple[str, str]]:
    task = routed.task
    yield "split", task.split or "(none)"
    yield "category", task.category or "(none)"
    yield "difficulty", task.difficulty or "(none)"
    yield from (("tag", tag) for tag in task.tags)
    long = len(task.prompt.split()) > _LONG_WORDS
    yield "prompt length", f"{'over' if long else 'up to'} {_LONG_WORDS} words"
