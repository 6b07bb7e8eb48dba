"""Rules that pick a study's next matched set of trials from its results so far.

A rule is any object with ``next_set``. To use your own, give ``Study.rule`` a function that makes
one from a run's ``RunProgress``. Only its name is stored, so give it again to resume the run.
"""

import hashlib
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from juror.events import Trial
from juror.settings import Settings
from juror.store.attempts import History
from juror.store.database import Store
from juror.store.tables.runs import RunStatus
from juror.study.arms import ArmSkills


@dataclass(frozen=True)
class MatchedSet:
    """The trials of one task and repeat, which share a seed and are compared with each other."""

    run_id: str
    task: str
    repeat: int
    #: In the order in which they start.
    conditions: tuple[str, ...]

    @property
    def trials(self) -> list[Trial]:
        return [Trial(self.run_id, self.task, each, self.repeat) for each in self.conditions]


@dataclass(frozen=True)
class FinishedSet:
    run_id: str
    task: str
    #: Of its agents; ``None`` if the provider did not report it.
    cost_usd: float | None


class RunProgress:
    """How far one run has got. Rules read it, and the run's ``Recorder`` keeps it up to date."""

    def __init__(
        self,
        store: Store,
        run_id: str,
        settings: Settings,
        conditions: Mapping[str, Sequence[str]],
        history: History,
        add_arm: Callable[[str, ArmSkills], None],
    ) -> None:
        self.store = store
        self.run_id = run_id
        self.settings = settings
        #: For each task that can run, its conditions that can.
        self.conditions = conditions
        #: The stored results, those from before a resume too.
        self.history = history
        #: Gives a task one more condition, for a rule that makes its arms as it goes.
        self.add_arm = add_arm
        #: The sets that have begun and lack a result, by task and repeat.
        self.under_way: dict[tuple[str, int], MatchedSet] = {}
        #: The sets that have all their results, in the order in which they got them.
        self.finished = [
            FinishedSet(run_id, task, cost)
            for (task, repeat), cost in history.costs.items()
            if all((task, each, repeat) in history.done for each in conditions.get(task, ()))
        ]

    def matched_set(
        self, task: str, repeat: int, conditions: Iterable[str] | None = None
    ) -> MatchedSet:
        """A set of these conditions, by default all of the task's.

        They start in a seeded random order, so that drift in a provider or a host falls on no
        condition more than on another.
        """
        order = sorted(self.conditions[task] if conditions is None else conditions)
        random.Random(seed_of(self.settings.seed, task, repeat)).shuffle(order)
        return MatchedSet(self.run_id, task, repeat, tuple(order))

    def open_trials(self, matched: MatchedSet) -> list[Trial]:
        """Those of its trials that have no result yet."""
        return [trial for trial in matched.trials if trial.key not in self.history.done]

    def can_begin(self, matched: MatchedSet) -> bool:
        begun = (matched.task, matched.repeat) in self.under_way
        return not begun and bool(self.open_trials(matched))


class Rule(Protocol):
    def next_set(self) -> MatchedSet | RunStatus | None:
        """The set to begin next, or how the run ends, or ``None`` to wait for sets under way.

        Asking begins nothing: a rule is asked again until there is room for its set.
        """
        ...


class Grid:
    """Every task under every condition, one repeat after another."""

    def __init__(self, progress: RunProgress, repeats: Iterable[int] | None = None) -> None:
        self._progress = progress
        if repeats is None:
            repeats = range(1, progress.settings.trials + 1)
        self._sets = self._in_order(repeats)
        self._next = next(self._sets, None)

    def next_set(self) -> MatchedSet | RunStatus | None:
        while self._next and not self._progress.can_begin(self._next):
            self._next = next(self._sets, None)
        return self._next or (None if self._progress.under_way else RunStatus.COMPLETE)

    def _in_order(self, repeats: Iterable[int]) -> Iterator[MatchedSet]:
        """Tasks come in a seeded random order, in which no task's place depends on another."""
        seed = self._progress.settings.seed
        for repeat in repeats:
            seeded = ((seed_of(seed, task, repeat), task) for task in self._progress.conditions)
            yield from (self._progress.matched_set(task, repeat) for _, task in sorted(seeded))


class InTurn:
    """The runs of a study take turns, so that they share a budget and any drift evenly."""

    def __init__(self, rules: Mapping[RunProgress, Rule]) -> None:
        self._rules = rules

    def next_set(self) -> MatchedSet | RunStatus | None:
        answers = []
        for run in sorted(self._rules, key=lambda run: len(run.finished) + len(run.under_way)):
            answers.append(answer := self._rules[run].next_set())
            if isinstance(answer, MatchedSet):
                return answer
        return None if None in answers else RunStatus.COMPLETE


def seed_of(run_seed: int, task: str, repeat: int) -> int:
    """The seed of a matched set. It has 31 bits, which every provider accepts."""
    digest = hashlib.sha256(ascii((run_seed, task, repeat)).encode()).digest()
    return int.from_bytes(digest[:4]) >> 1
