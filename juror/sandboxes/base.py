"""What a backend must provide. Commands and file transfer are built on it in ``shell``."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.leftovers import Leftovers
from juror.tasks.model import Limits, Task

#: A container's first process. As PID 1 it reaps orphans, and the agent cannot signal it.
IDLE = ("sh", "-c", "trap '' INT; while :; do sleep infinity; done")


class OutOfMemory(Fault):
    """The kernel ended the whole sandbox, and not just one process in it."""

    def __init__(self, detail: str) -> None:
        super().__init__(ErrorKind.SANDBOX_BROKEN, detail)


class FilledDisk(Fault):
    """The sandbox was ended because it wrote more than its task's storage allows."""

    def __init__(self, detail: str) -> None:
        super().__init__(ErrorKind.SANDBOX_BROKEN, detail)


class Channel(Protocol):
    """The standard streams of one process. One thread may send while another receives."""

    def send(self, data: bytes) -> None:
        """Write to its input. There is no end-of-file short of ``close``."""
        ...

    def receive(self, timeout: float) -> bytes | None:
        """Its next output, both streams in one: ``b""`` at the end, ``None`` if none came."""
        ...

    def close(self) -> None:
        """Let go of the streams. The process may live on."""
        ...


class Sandbox(Protocol):
    """One running copy of a task's environment. Its methods raise ``Fault`` for engine faults."""

    #: What goes before each absolute path: empty in a container, a scratch folder otherwise.
    root: str
    workdir: str

    def open(self, argv: Sequence[str], *, user: str | None, env: Mapping[str, str]) -> Channel:
        """Start a process in the root folder, as the leader of a new session."""
        ...

    def restart(self) -> None:
        """End every process and start again, with the files as they are."""
        ...

    def set_online(self, online: bool) -> None:
        """Switch the network of a task whose phases differ in that. Processes keep running."""
        ...


@dataclass(frozen=True)
class Toolkit:
    """Host files, such as an agent's CLI, that appear read-only in a sandbox."""

    #: Names the content: two toolkits with one key hold the same files.
    key: str
    folder: Path
    target: str


@dataclass(frozen=True)
class Environment:
    """A task's built environment, from which any number of sandboxes start."""

    #: With the host's variables filled in, so it is never stored.
    task: Task
    image: str
    #: As Docker names it: ``amd64`` or ``arm64``.
    architecture: str
    #: The task's limits, lowered where the host cannot meet them.
    limits: Limits
    has_entrypoint: bool = False
    #: Folders that are file systems of their own.
    volumes: tuple[str, ...] = ()
    #: Where this differs from what the task asked for.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Capacity:
    cpus: int
    memory_mb: int


class Backend(Protocol):
    name: str
    #: Whether a sandbox has processes and files of its own. If not, only trusted code may run.
    isolated: bool

    def capacity(self) -> Capacity: ...

    def objections(self, task: Task) -> list[str]:
        """Why this task cannot run here, found without building anything."""
        ...

    def build(self, task: Task) -> Environment:
        """Build or find the task's images. Raises ``JurorError`` if that fails."""
        ...

    def start(
        self,
        environment: Environment,
        *,
        owner: str,
        toolkits: Sequence[Toolkit] = (),
        blank_folders: Sequence[str] = (),
        spare: bool = False,
    ) -> AbstractContextManager[Sandbox]:
        """Run a fresh sandbox. ``blank_folders`` start empty and record when a file is read.

        A ``spare`` one serves a trial that already has a sandbox, so it does not wait its turn.
        """
        ...

    def remove_leftovers(self, owner: str) -> None:
        """Remove whatever was started for ``owner``, and nothing else."""
        ...

    def leftovers(self) -> list[Leftovers]:
        """What other runs started and did not remove, but for runs at work on this machine."""
        ...
