"""How many trials may run side by side."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from juror.events import Trial
from juror.sandboxes.base import Backend, Capacity
from juror.settings import Settings
from juror.tasks.model import Limits
from juror.trials.ready_task import ReadyTask

#: The share of the host's memory that trials may claim.
_MEMORY_SHARE = 0.8
#: The most that macOS grants, and ten for each trial at the highest concurrency.
_OPEN_FILES = 10_240


@dataclass(frozen=True)
class HostLimits:
    host: Capacity
    limits: Mapping[str, Limits]
    #: The user's number, which overrides the host's capacity.
    concurrency: int | None = None
    #: On the host's network, two trials of a task would want the same ports.
    one_per_task: bool = False

    @classmethod
    def of(cls, backend: Backend, tasks: Mapping[str, ReadyTask], settings: Settings) -> Self:
        limits = {name: task.environment.limits for name, task in tasks.items()}
        return cls(backend.capacity(), limits, settings.concurrency, settings.network == "host")

    def clashes(self, trial: Trial, running: Sequence[Trial]) -> bool:
        return self.one_per_task and any(other.task == trial.task for other in running)

    def fits(self, trial: Trial, running: Sequence[Trial]) -> bool:
        """By default each trial gets all that its task asks for, so none slows another."""
        if self.concurrency is not None:
            return len(running) < self.concurrency
        asked = [self.limits[each.task] for each in (*running, trial)]
        return not running or (
            sum(limits.cpus for limits in asked) <= self.host.cpus
            and sum(limits.memory_mb for limits in asked) <= _MEMORY_SHARE * self.host.memory_mb
        )


def allow_many_open_files() -> None:
    """A trial holds several connections, and a shell allows as few as 256 unless asked."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
