"""Run commands and move files in any sandbox, with bounded time and output."""

import secrets
import shlex
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from juror.outcomes import ErrorKind, Fault
from juror.sandboxes import archives
from juror.sandboxes.base import Channel, Sandbox
from juror.sandboxes.capture import Capture

OUTPUT_LIMIT = 2**20
DOWNLOAD_LIMIT = 16 * 2**20
#: For juror's own commands, which never take long in a healthy sandbox.
CHORE_TIMEOUT = 120.0
_POLL_SEC = 0.25

# The script and its input arrive on stdin, so neither has a size limit, needs an end-of-file
# or shows in a process list. The mark frames the output: the call returns when the
# command ends even if a child holds the pipe, and `cat` drains that pipe so the child lives on.
_WRAPPER = r"""
exec 2>&1
LC_ALL=C IFS= read -r -d '' juror_script
exec 3> >(trap '' PIPE; cat 2>/dev/null || exec cat >/dev/null 2>&1)
if [ "$2" -gt 0 ]; then exec < <(head -c "$2" 3>&-); else exec </dev/null; fi
( printf '%s:%s:%s\n' "$1" $$ "${BASHPID:-$$}"; set --; eval "$juror_script" ) >&3 2>&3 3>&-
printf '%s=%s\n' "$1" $? >&3
"""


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


class _Frames:
    """Splits the wrapper's stream into its header, the command's output and the exit code."""

    def __init__(self, mark: str, emit: Callable[[bytes], None]) -> None:
        self._mark = mark.encode()
        self._emit = emit
        self._pending = b""
        self.group: int | None = None
        self.pid: int | None = None
        self.exit_code: int | None = None

    def feed(self, data: bytes) -> None:
        self._pending += data
        while self.exit_code is None and (at := self._pending.find(self._mark)) >= 0:
            line, ended, rest = self._pending[at + len(self._mark) :].partition(b"\n")
            if not ended and len(line) < 32:
                return
            self._emit(self._pending[:at])
            self._pending = rest
            self._read(line)
        if self.exit_code is None:
            held = self._pending.rfind(self._mark[:1], -len(self._mark))
            cut = held if held >= 0 else len(self._pending)
            self._emit(self._pending[:cut])
            self._pending = self._pending[cut:]

    def flush(self) -> None:
        if self.exit_code is None:
            self._emit(self._pending)

    def _read(self, line: bytes) -> None:
        with suppress(ValueError):
            if line.startswith(b"="):
                self.exit_code = int(line[1:])
            elif self.pid is None:
                self.group, self.pid = map(int, line[1:].split(b":"))


@dataclass(frozen=True)
class Shell:
    """A sandbox as one user sees it. Paths are real ones: put ``sandbox.root`` before them."""

    sandbox: Sandbox
    user: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    #: No command runs past this ``time.monotonic()`` value.
    deadline: float = float("inf")
    cancelled: threading.Event = field(default_factory=threading.Event)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def as_root(self) -> "Shell":
        """For juror's own chores: no deadline, and none of this user's variables."""
        return replace(self, user="0", env={}, deadline=float("inf"))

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

        At ``timeout`` its whole process group is killed. At the shell's deadline only the
        script itself is, so that the trial can spare the servers it started.
        """
        if self.seconds_left <= 0:
            return Result(None, b"")
        capture = Capture(limit)

        def emit(data: bytes) -> None:
            capture.add(data)
            if on_output and data:
                on_output(data)

        mark = "\x01" + secrets.token_hex(12)
        frames = _Frames(mark, emit)
        end = min(self.deadline, time.monotonic() + timeout)
        channel = self.sandbox.open(
            ["bash", "-c", _WRAPPER, "bash", mark, str(len(stdin))],
            user=self.user,
            env={**self.env, **(env or {})},
        )
        with closing(channel):
            _send(channel, _in_folder(script, cwd, self.sandbox) + b"\0" + stdin)
            ended = self._pump(channel, frames, end)
        frames.flush()
        if frames.pid is None and ended:
            said = capture.data().decode(errors="replace").strip()[:300]
            raise Fault(ErrorKind.ENGINE, f"bash did not start in the sandbox: {said}")
        if not ended and frames.pid is not None:
            self._kill(str(frames.pid) if end == self.deadline else f"-{frames.group}")
        # A stream that ends with no exit code means that the command killed its own shell.
        code = 137 if ended and frames.exit_code is None else frames.exit_code
        return Result(code, capture.data(), capture.omitted)

    def chore(self, script: str, *, stdin: bytes = b"", limit: int = OUTPUT_LIMIT) -> bytes:
        """Run one of juror's own scripts, which must succeed."""
        result = self.run(script, stdin=stdin, timeout=CHORE_TIMEOUT, cwd="/", limit=limit)
        if result.exit_code != 0 or result.omitted:
            cause = "timed out" if result.timed_out else result.output.strip()[-300:]
            raise Fault(ErrorKind.SETUP, f"a step in the sandbox failed: {cause}")
        return result.data

    def upload(self, entries: Mapping[str, Path | bytes]) -> None:
        """Put host files, folders or bytes at the given absolute paths, owned by this user."""
        self.chore("tar -xof - -C /", stdin=archives.pack(entries))

    def download(self, folder: str, limit: int = DOWNLOAD_LIMIT) -> dict[str, bytes]:
        """A folder's regular files, as many as fit in ``limit`` bytes; none if it is missing."""
        script = f"cd {shlex.quote(folder)} 2>/dev/null || exit 0\n"
        script += f"{{ tar -cf - . | head -c {limit}; }} 2>/dev/null"
        return archives.unpack(self.chore(script, limit=limit))

    def _pump(self, channel: Channel, frames: _Frames, end: float) -> bool:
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

    def _kill(self, target: str) -> None:
        killer = self.sandbox.open(["bash", "-c", 'kill -KILL -- "$0"', target], user="0", env={})
        with closing(killer):
            killer.receive(10)


def _in_folder(script: str, cwd: str | None, sandbox: Sandbox) -> bytes:
    """A folder that the agent removed must not keep later commands from starting."""
    enter = f"cd {shlex.quote(cwd or sandbox.workdir)} 2>/dev/null; unset OLDPWD; "
    return (enter + script).replace("\0", "").encode(errors="replace")


def _send(channel: Channel, data: bytes) -> None:
    """Write without blocking the reader, since a process may talk before it listens."""

    def write() -> None:
        with suppress(OSError, ValueError):
            channel.send(data)

    if len(data) <= 4096:
        write()
    else:
        threading.Thread(target=write, daemon=True).start()
