"""Find the trial that fills the disk which all trials share, and spare the others.

Few engines can limit what one container writes. So each trial watches the free space, and when
that runs low, one that has written more than its task allows is ended and fails.
"""

import math
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

from juror.outcomes import ErrorKind, Fault, Flag
from juror.sandboxes.base import Environment, FilledDisk
from juror.sandboxes.persistent_shell import PersistentShell
from juror.sandboxes.shell import INTERNAL_TIMEOUT, Shell
from juror.trials.scripts import each, section, sections

#: A script that reports the free space.
FREE_SPACE = section("disk") + "df -Pk / 2>/dev/null || :\n"
_FULL_MB = 16
#: A trial over its allowance is ended while a tenth of the space is left, or this much.
_RESERVE_MB = 2048
#: A task that states no storage is allowed a quarter of the free space, within these bounds.
_ALLOWANCE_MB = (1024, 10240)
#: The next look comes before a writer of this speed could fill the disk, within these bounds.
_FASTEST_MB_PER_SEC = 1000
_PAUSE_SEC = (1, 60)


def measure_use(root: str, volumes: Sequence[str]) -> str:
    """A script that reports how much the sandbox's files take."""
    return section("used") + each("du -skx", [root or "/", *volumes], "2>/dev/null || :")


def used_mb(parts: Mapping[str, list[str]]) -> float:
    sizes = (line.split()[0] for line in parts["used"])
    return sum(int(size) for size in sizes if size.isdigit()) / 1024


class SharedDisk:
    """Disk state that all trials of a study share: their watches, and when it last filled."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.watches: set[DiskWatch] = set()
        #: When a trial last left no room for the others.
        self.filled_at = -math.inf


class DiskWatch:
    def __init__(
        self,
        admin: Shell,
        environment: Environment,
        image_mb: float,
        shared: SharedDisk,
        flags: set[Flag],
    ) -> None:
        self._admin = admin
        self._environment = environment
        self._image_mb = image_mb
        self._shared = shared
        self._flags = flags
        self._began = time.monotonic()
        self._free_at_start = 0.0
        self._closed = threading.Event()
        self._looking = threading.Lock()
        #: Set once this trial has filled the disk, or the run is cancelled.
        self.stop_agent = _Either(admin.cancelled)

    def begin(self, parts: Mapping[str, list[str]]) -> None:
        """``parts`` holds the output of ``FREE_SPACE``, from before the agent's start."""
        self.check(parts)
        if (free := _free_mb(parts)) < math.inf:
            self._free_at_start = free
            self._shared.watches.add(self)
            threading.Thread(target=self._watch, daemon=True).start()

    def check(self, parts: Mapping[str, list[str]]) -> None:
        """Raise if the disk is full, or has been since this trial began."""
        if _free_mb(parts) < _FULL_MB:
            raise self.blame()
        if fault := self.known_fault():
            raise fault

    def blame(self) -> Fault:
        """The disk is full: find out whose doing that is."""
        with self._shared.lock:
            for watch in list(self._shared.watches):
                with suppress(Fault):
                    watch._end_if_over_allowance(full=True)
        return self.known_fault() or Fault(ErrorKind.DISK_FULL, "the engine's disk is full")

    def known_fault(self) -> Fault | None:
        if Flag.FILLED_DISK in self._flags:
            return FilledDisk("the trial filled the disk")
        if self._shared.filled_at > self._began:
            return Fault(ErrorKind.ENGINE, "another trial filled the disk while this one ran")
        return None

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The watch starts no process meanwhile, so none is mistaken for the agent's."""
        with self._looking:
            yield

    def close(self) -> None:
        self._closed.set()
        self._shared.watches.discard(self)

    def _watch(self) -> None:
        free, (shortest, longest) = self._free_at_start, _PAUSE_SEC
        reserve = max(_FULL_MB, min(_RESERVE_MB, free / 10))
        while not self._closed.wait(
            min(max((free - reserve) / _FASTEST_MB_PER_SEC, shortest), longest)
        ):
            with self._looking, suppress(Fault):
                free = _free_mb(self._run(FREE_SPACE))
                if free < reserve and self._free_at_start - free > self._allowance_mb():
                    with self._shared.lock:
                        self._end_if_over_allowance(full=False)

    def _allowance_mb(self) -> float:
        least, most = _ALLOWANCE_MB
        stated = self._environment.task.limits.storage_mb
        return stated or min(max(self._free_at_start / 4, least), most)

    def _end_if_over_allowance(self, *, full: bool) -> None:
        folders = ["/", *self._environment.volumes]
        if Flag.FILLED_DISK in self._flags:
            return
        written = used_mb(self._run(measure_use("", folders[1:]))) - self._image_mb
        if written <= self._allowance_mb():
            return
        self._flags.add(Flag.FILLED_DISK)
        # Give the space back at once. Removing the sandbox would take too long.
        minutes = math.ceil((time.monotonic() - self._began) / 60) + 1
        recent = f"-xdev -type f -mmin -{minutes} -size +64k -delete 2>/dev/null || :"
        script = "kill -STOP -1; kill -CONT -- -$$\n" + FREE_SPACE + each("find", folders, recent)
        try:
            full = _free_mb(self._run(script)) < _FULL_MB or full
        finally:
            if full:
                self._shared.filled_at = time.monotonic()
            self.stop_agent.set()
        # A deleted file keeps its space for as long as a process has it open.
        self._admin.run("kill -KILL -1", cwd="/", timeout=INTERNAL_TIMEOUT)

    def _run(self, script: str) -> dict[str, list[str]]:
        with closing(PersistentShell()) as persistent:
            return sections(replace(self._admin, persistent=persistent).run_internal(script))


class _Either(threading.Event):
    """An event that also counts as set when another is."""

    def __init__(self, other: threading.Event) -> None:
        super().__init__()
        self._other = other

    def is_set(self) -> bool:
        return super().is_set() or self._other.is_set()

    def wait(self, timeout: float | None = None) -> bool:
        return self.is_set() or self._other.wait(timeout) or self.is_set()


def _free_mb(parts: Mapping[str, list[str]]) -> float:
    rows = (line.split() for line in parts.get("disk", [])[1:])
    return min(
        (int(row[3]) / 1024 for row in rows if row[3:] and row[3].isdigit()), default=math.inf
    )
