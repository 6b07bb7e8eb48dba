"""The order in which trials run."""

import hashlib
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Trial:
    task: str
    condition: str
    repeat: int
    #: The same for every trial of a matched set.
    seed: int


#: The trials of one task and repeat.
MatchedSet = tuple[Trial, ...]


def matched_sets(arms: Mapping[str, Sequence[str]], repeat: int, seed: int) -> Iterator[MatchedSet]:
    """One repeat of every task, given each task's conditions.

    Tasks and conditions come in a seeded random order, so that drift in a provider or a host
    falls on no condition more than on another. A task's order depends on no other task.
    """
    for set_seed, task in sorted((_derive(seed, task, repeat), task) for task in arms):
        conditions = sorted(arms[task])
        random.Random(set_seed).shuffle(conditions)
        yield tuple(Trial(task, condition, repeat, set_seed) for condition in conditions)


def _derive(seed: int, task: str, repeat: int) -> int:
    """A seed that every provider accepts: 31 bits."""
    digest = hashlib.sha256(ascii((seed, task, repeat)).encode()).digest()
    return int.from_bytes(digest[:4]) >> 1
