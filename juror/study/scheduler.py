"""Run trials side by side, as far as the host has room, and stop cleanly.

Attempts run on threads. Everything else, storing included, happens on the calling thread.
"""

import queue
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

from juror.events import Trial
from juror.outcomes import Fault
from juror.study.capacity import HostLimits
from juror.trials.attempt import AttemptResult

_POLL_SEC = 1.0
#: How long an interrupted run waits for its attempts to end and say what they spent.
_GRACE_SEC = 5.0


class Workload(Protocol):
    """Where the scheduler gets trials, and where it hands in their attempts."""

    @property
    def stopped_by(self) -> Fault | None:
        """Why no more attempts may start. Those that are running are paid for, and finish."""
        ...

    def take_set(self, has_room: Callable[[Trial], bool]) -> Sequence[Trial]:
        """The trials of the next matched set, if there is one and its first trial has room."""
        ...

    def start_attempt(self, trial: Trial) -> Callable[[], AttemptResult]:
        """The trial's next attempt, to be called on another thread."""
        ...

    def finish_attempt(self, trial: Trial, record: AttemptResult) -> bool:
        """Store an attempt, and say whether the trial needs another."""
        ...

    def save_progress(self) -> None:
        """Called about once a second."""
        return


class Scheduler:
    def __init__(self, work: Workload, host: HostLimits, cancelled: threading.Event) -> None:
        self._work = work
        self._host = host
        self._cancelled = cancelled
        self._waiting: list[Trial] = []
        self._running: list[Trial] = []
        self._ended: queue.SimpleQueue[tuple[Trial, AttemptResult]] = queue.SimpleQueue()

    def run(self) -> None:
        """Return once nothing runs and the workload has no set to give."""
        try:
            while True:
                if not self._work.stopped_by:
                    self._fill_host()
                if not self._running:
                    return
                self._collect(_POLL_SEC)
                self._work.save_progress()
        except BaseException:
            self._cancel_running()
            raise

    def _fill_host(self) -> None:
        while True:
            ready = (each for each in self._waiting if not self._host.clashes(each, self._running))
            if trial := next(ready, None):
                if not self._has_room(trial):
                    return
                self._start(trial)
            elif trials := self._work.take_set(self._has_room):
                self._waiting += trials
            else:
                return

    def _has_room(self, trial: Trial) -> bool:
        host, running = self._host, self._running
        return host.fits(trial, running) and not host.clashes(trial, running)

    def _start(self, trial: Trial) -> None:
        attempt = self._work.start_attempt(trial)
        self._waiting.remove(trial)
        self._running.append(trial)
        threading.Thread(target=lambda: self._ended.put((trial, attempt())), daemon=True).start()

    def _collect(self, timeout: float) -> None:
        try:
            trial, record = self._ended.get(timeout=timeout)
        except queue.Empty:
            return
        self._running.remove(trial)
        if self._work.finish_attempt(trial, record):
            self._waiting.insert(0, trial)

    def _cancel_running(self) -> None:
        self._cancelled.set()
        end = time.monotonic() + _GRACE_SEC
        while self._running and (left := end - time.monotonic()) > 0:
            with suppress(Exception):
                self._collect(left)
