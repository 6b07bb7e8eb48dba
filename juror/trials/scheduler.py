"""Run matched sets of trials side by side, retry what may be retried, and stop cleanly.

Attempts run on threads. Everything else, storing included, happens on the calling thread.
"""

import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Protocol

from juror.outcomes import Fault
from juror.trials.attempt import Record
from juror.trials.capacity import Room
from juror.trials.plan import MatchedSet, Trial

_TICK_SEC = 1.0
#: How long an interrupted run waits for attempts to let go, and say what they spent.
_GRACE_SEC = 5.0


class Ledger(Protocol):
    """What the scheduler asks of a run, and tells it."""

    #: Why the run must stop. Attempts in flight are paid for, so they still finish.
    stop: Fault | None

    def admits(self, task: str, under_way: Sequence[str]) -> bool:
        """Whether a matched set of this task may begin, given the task of each set under way."""
        ...

    def begin(self, trial: Trial) -> Callable[[], Record]:
        """The trial's next attempt, to be called on another thread."""
        ...

    def settle(self, trial: Trial, record: Record) -> bool:
        """Store an attempt, and say whether the trial needs another."""
        ...

    def tick(self) -> None: ...


class Scheduler:
    def __init__(self, ledger: Ledger, room: Room, cancelled: threading.Event) -> None:
        self._ledger = ledger
        self._room = room
        self._cancelled = cancelled
        self._waiting: list[Trial] = []
        self._running: list[Trial] = []
        self._ended: queue.SimpleQueue[tuple[Trial, Record]] = queue.SimpleQueue()

    def run(self, sets: Iterable[MatchedSet]) -> bool:
        """Run the sets, and say whether all were admitted. Raises a fault that stops the run."""
        pending = _Peekable(iter(sets))
        try:
            while True:
                if not self._ledger.stop:
                    self._launch(pending)
                if not self._running:
                    break
                self._collect(_TICK_SEC)
                self._ledger.tick()
        except BaseException:
            self._abandon()
            raise
        if self._ledger.stop:
            raise self._ledger.stop
        return pending.next is None

    def _launch(self, pending: "_Peekable") -> None:
        while True:
            free = [t for t in self._waiting if not self._room.clashes(t, self._running)]
            if free and self._room.fits(free[0], self._running):
                self._start(free[0])
            elif not free and pending.next and self._may_open(pending.next):
                self._waiting += pending.take()
            else:
                return

    def _may_open(self, trials: MatchedSet) -> bool:
        under_way = {(t.task, t.repeat) for t in (*self._waiting, *self._running)}
        return (
            self._room.fits(trials[0], self._running)
            and not self._room.clashes(trials[0], self._running)
            and self._ledger.admits(trials[0].task, [task for task, _ in under_way])
        )

    def _start(self, trial: Trial) -> None:
        attempt = self._ledger.begin(trial)
        self._waiting.remove(trial)
        self._running.append(trial)
        threading.Thread(target=lambda: self._ended.put((trial, attempt())), daemon=True).start()

    def _collect(self, timeout: float) -> None:
        try:
            trial, record = self._ended.get(timeout=timeout)
        except queue.Empty:
            return
        self._running.remove(trial)
        if self._ledger.settle(trial, record):
            self._waiting.insert(0, trial)

    def _abandon(self) -> None:
        self._cancelled.set()
        end = time.monotonic() + _GRACE_SEC
        while self._running and (left := end - time.monotonic()) > 0:
            with suppress(Exception):
                self._collect(left)


class _Peekable:
    def __init__(self, sets: Iterator[MatchedSet]) -> None:
        self._sets = sets
        self.next = next(sets, None)

    def take(self) -> MatchedSet:
        taken, self.next = self.next or (), next(self._sets, None)
        return taken
