"""Run commands and move files in any sandbox, with bounded time and output."""

import shlex
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from juror.outcomes import ErrorKind, Fault
from juror.sandboxes import archives
from juror.sandboxes.base import Channel, Sandbox
from juror.sandboxes.frames import WRAPPER, Frames, new_mark
from juror.sandboxes.persistent_shell import PersistentShell

OUTPUT_LIMIT = 2**20
DOWNLOAD_LIMIT = 16 * 2**20
#: For juror's own commands, which never take long in a healthy sandbox.
INTERNAL_TIMEOUT = 120.0
_POLL_SEC = 0.25
#: A command that never began is safe to start again.
_START_PAUSES = (0, 0.2, 1)


@dataclass(frozen=True)
class Result:
    #: ``None`` if the command was stopped at its time limit.
    exit_code: int | None
    data: bytes
    #: Bytes left out of the middle of the output.
    omitted: int = 0

    @property
    def output(self) -> str:
        return self.data.decode(errors="replace")

    @property
    def timed_out(self) -> bool:
        return self.exit_code is None


@dataclass(frozen=True)
class Shell:
    """A sandbox as one user sees it. Paths are real ones: put ``sandbox.root`` before them."""

    sandbox: Sandbox
    user: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    #: No command runs past this ``time.monotonic()`` value.
    deadline: float = float("inf")
    cancelled: threading.Event = field(default_factory=threading.Event)
    persistent: PersistentShell | None = None
    #: Stops the agent's processes at once. Whoever sees the deadline pass calls it.
    at_deadline: Callable[[], None] = lambda: None
    #: Each is overwritten in every command's output, and so in every file that is fetched.
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def as_root(self) -> "Shell":
        """For juror's own commands: no deadline, and none of this user's variables."""
        return replace(self, user="0", env={}, deadline=float("inf"), persistent=None)

    def open(self, argv: Sequence[str], env: Mapping[str, str] | None = None) -> Channel:
        """Start a process to talk to, such as a relay. It starts in the root folder."""
        return self.sandbox.open(argv, user=self.user, env={**self.env, **(env or {})})

    def run(
        self,
        script: str,
        *,
        timeout: float = float("inf"),
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
        stdin: bytes = b"",
        limit: int = OUTPUT_LIMIT,
        on_output: Callable[[bytes], None] | None = None,
    ) -> Result:
        """Run a bash script in the working directory; stdout and stderr come back as one.

        At ``timeout`` its whole process group is killed. At the shell's deadline the script is
        killed and the rest of its group paused, so that the trial can spare the servers in it.
        """
        if self.seconds_left <= 0:
            return Result(None, b"")
        end = min(self.deadline, time.monotonic() + timeout)
        script = _in_folder(script, cwd or self.sandbox.workdir)
        stay = "stay" if self.persistent and self.persistent.stays else ""
        request = f"{len(stdin)} {stay}\n{script}\0".encode(errors="replace") + stdin
        for pause in _START_PAUSES:
            time.sleep(pause)
            mark = self.persistent.mark if self.persistent else new_mark()
            stream = Frames(mark, limit, on_output)
            with self._wrapper(mark, {**self.env, **(env or {})}, stream) as channel:
                _send(channel, request)
                ended = self._pump(channel, stream, end)
            capture = stream.finish()
            if not ended:
                if end == self.deadline:
                    self.at_deadline()
                if stream.pid is not None:
                    freeze = f"kill -STOP -- -{stream.group}; kill -KILL {stream.pid}"
                    self._signal(
                        freeze if end == self.deadline else f"kill -KILL -- -{stream.group}"
                    )
                return Result(None, self._hide_secrets(capture.data()), capture.omitted)
            if stream.pid is not None:
                # With no exit code, the command has killed the shell that ran it.
                code = 137 if stream.exit_code is None else stream.exit_code
                return Result(code, self._hide_secrets(capture.data()), capture.omitted)
        said = capture.data().decode(errors="replace").strip()[:300]
        raise Fault(ErrorKind.SANDBOX_BROKEN, f"bash does not start in the sandbox: {said}")

    def run_internal(
        self,
        script: str,
        *,
        stdin: bytes = b"",
        limit: int = OUTPUT_LIMIT,
        timeout: float = INTERNAL_TIMEOUT,
    ) -> bytes:
        """Run one of juror's own scripts, which must succeed."""
        result = self.run(script, stdin=stdin, timeout=timeout, cwd="/", limit=limit)
        if result.exit_code != 0 or result.omitted:
            cause = "timed out" if result.timed_out else result.output.strip()[-300:]
            full = "No space left on device" in cause
            kind = ErrorKind.DISK_FULL if full else ErrorKind.SANDBOX_BROKEN
            raise Fault(kind, f"a step in the sandbox failed: {cause}")
        return result.data

    def upload(self, entries: Mapping[str, Path | bytes], without: Collection[Path] = ()) -> None:
        """Put host files, folders or bytes at the given absolute paths, owned by this user."""
        real = {at: it.resolve() if isinstance(it, Path) else it for at, it in entries.items()}
        self.run_internal("tar -xof - -C /", stdin=archives.pack(real, without=without))

    def download(self, folder: str, limit: int = DOWNLOAD_LIMIT) -> dict[str, bytes]:
        """A folder's regular files, as many as fit in ``limit`` bytes; none if it is missing."""
        script = f"cd {shlex.quote(folder)} 2>/dev/null || exit 0\n"
        script += f"{{ tar -cf - . | head -c {limit}; }} 2>/dev/null"
        return archives.unpack(self.run_internal(script, limit=limit))

    @contextmanager
    def _wrapper(self, mark: str, env: dict[str, str], frames: Frames) -> Iterator[Channel]:
        """A process to run one script in. A persistent shell keeps it for the next, if it can."""
        persistent, identity = self.persistent, (self.user, env)
        argv = ["bash", "-c", WRAPPER, "bash", mark]
        channel = (persistent and persistent.take(identity)) or self.open(argv, env)
        try:
            yield channel
            end = time.monotonic() + (persistent.patience if persistent else 0)
            while (
                persistent
                and persistent.stays
                and frames.exit_code is not None
                and not frames.ready
            ):
                left = end - time.monotonic()
                if left <= 0 or not (data := channel.receive(left)):
                    break
                frames.feed(data)
        finally:
            if persistent and frames.ready:
                persistent.keep(identity, channel)
            else:
                channel.close()

    def _pump(self, channel: Channel, frames: Frames, end: float) -> bool:
        """Read until the command ends, and say whether it did so in time."""
        while frames.exit_code is None:
            if self.cancelled.is_set():
                raise Fault(ErrorKind.INTERRUPTED, "the run was stopped")
            left = end - time.monotonic()
            if left <= 0:
                return False
            data = channel.receive(min(left, _POLL_SEC))
            if data == b"":
                break
            frames.feed(data or b"")
        return True

    def _hide_secrets(self, data: bytes) -> bytes:
        """The length stays, so that an archive can still be read."""
        for secret in (each.encode() for each in self.secrets):
            data = data.replace(secret, b"x" * len(secret))
        return data

    def _signal(self, script: str) -> None:
        with closing(self.sandbox.open(["bash", "-c", script], user="0", env={})) as killer:
            while killer.receive(INTERNAL_TIMEOUT):
                pass


def _in_folder(script: str, cwd: str) -> str:
    """A folder that the agent removed must not keep later commands from starting."""
    enter = f"cd {shlex.quote(cwd)} 2>/dev/null; unset OLDPWD; "
    return (enter + script).replace("\0", "")


def _send(channel: Channel, data: bytes) -> None:
    """Write without blocking the reader, since a process may talk before it listens."""

    def write() -> None:
        with suppress(OSError, ValueError):
            channel.send(data)

    if len(data) <= 4096:
        write()
    else:
        threading.Thread(target=write, daemon=True).start()
