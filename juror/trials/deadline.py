"""Stop an agent's processes at its time limit, and know how late that was.

Starting a command takes seconds on a busy node, and work done in them would count. So one is
started shortly before the limit, and waits. A trial that ends earlier never starts it.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.persistent_shell import PersistentShell
from juror.sandboxes.shell import Shell
from juror.trials import processes
from juror.trials.processes import Chooser, Process

_LEAD_SEC = 20
#: A stop is late after the longer of these: seconds, and a share of the limit.
_GRACE_SEC, _GRACE_SHARE = 2.5, 0.01


class Deadline:
    def __init__(self, shell: Shell, limit: float, choose: Chooser) -> None:
        """``shell`` runs as the agent's user, and ``choose`` picks what must not go on."""
        self._persistent = PersistentShell(patience=_LEAD_SEC)
        self._shell = replace(shell, persistent=self._persistent)
        self._limit = limit
        self._choose = choose
        self._timers: list[threading.Timer] = []
        self._opening, self._stopping = threading.Lock(), threading.Lock()
        self._session = -1
        self._deadline = self._due = self._stopped = math.inf

    def begin(self) -> None:
        """Call this just before the agent's clock starts."""
        if self._limit <= _LEAD_SEC:
            self._start_killer()
        else:
            self._after(self._limit - _LEAD_SEC, self._start_killer)
        self._deadline = time.monotonic() + self._limit

    def kill_if_overdue(self) -> None:
        """The limit has come while the agent was at work. Its command's wrapper is left to end."""
        if time.monotonic() >= self._deadline:
            self._due = min(self._due, time.monotonic())
            self._stop(processes.wrappers)

    def kill_at(self, deadline: float) -> None:
        """Hold the processes of an agent that finished early to its limit all the same."""
        if self._stopped == math.inf:
            self._due = deadline
            self._after(deadline - time.monotonic(), lambda: self._stop(processes.commands))

    @contextmanager
    def session(self) -> Iterator[int]:
        """The session id of the command that waits to kill, or -1. It cannot start meanwhile."""
        with self._opening:
            yield self._session

    def cancel(self) -> None:
        """Nothing of the agent's is left to stop. Returns once no stop is under way."""
        self._end()
        with self._opening, self._stopping:
            self._persistent.close()

    def close(self) -> None:
        self._end()
        self._persistent.close(wait=False)
        # Both refer back to the trial, which would stay in memory until a garbage collection.
        self._timers.clear()
        self._choose = lambda table: set()

    def require_on_time(self) -> None:
        """The agent's own load may have delayed the stop, so this fault earns no second try."""
        late = min(self._stopped, time.monotonic()) - self._due
        if late > max(_GRACE_SEC, _GRACE_SHARE * self._limit):
            raise Fault(
                ErrorKind.SANDBOX_BROKEN,
                f"the agent's processes could run {late:.0f} s past its time limit, so its reward "
                "may rest on later work. The machine or node may be overloaded",
            )

    def _start_killer(self) -> None:
        with self._opening, suppress(Fault, ValueError):
            if self._stopped == math.inf:
                self._session = int(self._shell.run_internal("echo $$"))

    def _stop(self, own_processes: Chooser) -> None:
        def choose(table: list[Process]) -> set[int]:
            return self._choose(table) - own_processes(table)

        with self._stopping:
            # Try the agent's waiting shell first. A root shell is slower, but can kill any user's.
            for killer in (self._shell, self._shell.as_root()):
                if self._stopped == math.inf:
                    with suppress(Fault):
                        processes.stop(self._shell, choose, killer=killer)
                        self._end()

    def _after(self, seconds: float, action: Callable[[], None]) -> None:
        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), action)
        timer.daemon = True
        self._timers.append(timer)
        timer.start()

    def _end(self) -> None:
        self._stopped = min(self._stopped, time.monotonic())
        for timer in self._timers:
            timer.cancel()
