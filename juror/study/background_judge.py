"""Judge finished sets while later ones run.

Under a budget the judge must keep pace with the trials, or they would leave it no money.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, Self

#: How long a stopped run waits for the judge's calls in flight, so that their cost is stored.
_GRACE_SEC = 5.0


class JudgeProgress(NamedTuple):
    sets: int = 0
    spent: float = 0


class BackgroundJudge:
    def __init__(self, analyze: Callable[[threading.Event], float]) -> None:
        """``analyze`` judges all that is stored, until its event is set, and returns the cost."""
        self._analyze = analyze
        self._changed = threading.Condition()
        self._stop = threading.Event()
        self._stored_sets = 0
        self._thread = threading.Thread(target=self._work, daemon=True)
        self.progress = JudgeProgress()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._stop.set()
            self._changed.notify_all()
        self._thread.join(_GRACE_SEC)

    def add_set(self) -> None:
        with self._changed:
            self._stored_sets += 1
            self._changed.notify_all()

    def wait(self) -> None:
        """Return once every set that was added has been judged."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._stop.is_set() or self.progress.sets == self._stored_sets
            )

    def _work(self) -> None:
        while sets := self._next_sets():
            cost = 0.0
            # The run analyses once more at its end, and reports what still goes wrong then.
            with suppress(Exception):
                cost = self._analyze(self._stop)
            with self._changed:
                self.progress = JudgeProgress(sets, self.progress.spent + cost)
                self._changed.notify_all()

    def _next_sets(self) -> int | None:
        with self._changed:
            self._changed.wait_for(
                lambda: self._stop.is_set() or self._stored_sets > self.progress.sets
            )
            return None if self._stop.is_set() else self._stored_sets
