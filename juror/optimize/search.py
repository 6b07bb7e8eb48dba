"""How ``juror improve`` spends its trials: weak candidates are dropped early, by halves."""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, zip_longest

from juror.errors import JurorError
from juror.report.numbers import counted

#: With this many tasks, half are held out. Fewer would leave too little for the search.
ENOUGH_TO_HOLD_OUT = 12
_FEWEST_PAIRS = 8
_TO_CONFIRM, _TO_DIAGNOSE = 0.5, 0.12

#: Given a round's number, its candidates and how many matched sets it may run, their rewards.
RunRound = Callable[[int, Sequence[str], int], Mapping[str, Sequence[float]]]


@dataclass(frozen=True)
class Shares:
    """Counts of trials."""

    #: Of the original, to show the proposing model what goes wrong.
    diagnosis: int
    search: int
    confirmation: int


def share_out(trials: int, candidates: int, *, proposing: bool) -> Shares:
    if shares := _shares(trials, candidates, proposing):
        return shares
    enough = next(more for more in count(trials) if _shares(more, candidates, proposing))
    raise JurorError(
        f"--max-trials: {trials} are too few to choose a version and confirm it. "
        f"It takes {enough} or more."
    )


def _shares(trials: int, candidates: int, proposing: bool) -> Shares | None:
    diagnosis = max(2, round(trials * _TO_DIAGNOSE)) if proposing else 0
    search = trials - diagnosis - round(trials * _TO_CONFIRM) if candidates > 1 else 0
    shares = Shares(diagnosis, search, trials - diagnosis - search)
    too_few = shares.confirmation < 2 * _FEWEST_PAIRS or (candidates > 1 and search < candidates)
    return None if too_few else shares


def hold_out(groups: Sequence[Sequence[str]], seed: int) -> list[str]:
    """Half of each kind of task, if there are enough in all and both halves get every kind."""
    if sum(map(len, groups)) < ENOUGH_TO_HOLD_OUT or 1 in map(len, groups):
        return []
    draw = random.Random(seed)
    return sorted(name for each in groups for name in draw.sample(sorted(each), len(each) // 2))


def choose_winner(
    candidates: Sequence[str], trials: int, run_round: RunRound, other_arms: int = 0
) -> str:
    """Each round gets an equal share of the trials that are left. A tie goes to the earlier.

    ``other_arms`` also run in every round, and take their part of its trials.
    """
    rewards: dict[str, list[float]] = {name: [] for name in candidates}
    alive, number = list(candidates), 0
    while len(alive) > 1 and trials >= (arms := len(alive) + other_arms):
        number += 1
        sets = max(1, trials // math.ceil(math.log2(len(alive))) // arms)
        trials -= sets * arms
        for name, found in run_round(number, alive, sets).items():
            rewards[name] += found
        alive.sort(key=lambda name: -sum(rewards[name]) / max(len(rewards[name]), 1))
        alive = alive[: math.ceil(len(alive) / 2)]
    return alive[0]


def spread_over(
    tasks: Sequence[str], sets: int, seed: int, kinds: Mapping[str, str] | None = None
) -> tuple[list[str], int]:
    """The tasks and the repeats for at most so many matched sets.

    If not all tasks fit, they are drawn at random, from each kind in turn.
    """
    if sets >= len(tasks):
        return list(tasks), sets // len(tasks)
    by_kind: dict[str | None, list[str]] = {}
    for task in random.Random(seed).sample(tasks, len(tasks)):
        by_kind.setdefault(kinds[task] if kinds else None, []).append(task)
    in_turn = [task for turn in zip_longest(*by_kind.values()) for task in turn if task is not None]
    return sorted(in_turn[:sets]), 1


def describe_coverage(scored: int, tasks: int) -> str:
    """A sentence on how many of the tasks a claim rests."""
    share = "the" if scored == tasks else f"{scored:,} of"
    return f"That covers {share} {counted(tasks, 'task')}, and no other."


def detectable_gain(pairs: int) -> float:
    """The least gain that this many pairs detect with 80% power, at a pass rate of 50%."""
    return min(1, 2.8 * math.sqrt(0.5 / pairs))
