"""The wrapper that every command runs in, and the reader of its output."""

import secrets
from collections.abc import Callable
from contextlib import suppress

from juror.sandboxes.capture import Capture

# The script and its input arrive on stdin, so neither has a size limit, needs an end-of-file or
# shows in a process list. The mark ($1) frames the output, so a call returns when the command
# ends even if a child holds the pipe. `cat` goes on draining that pipe, so the child lives on.
WRAPPER = r"""
exec 2>&1
LC_ALL=C IFS= read -r -d '' juror_script || exit
exec 3> >(trap '' PIPE; cat 2>/dev/null || exec cat >/dev/null 2>&1)
if [ "$2" -gt 0 ]; then exec < <(exec head -c "$2" 3>&-); else exec </dev/null; fi
exec 2>/dev/null
( printf '%s:%s:%s\n' "$1" $$ "${BASHPID:-$$}"; set --; eval "$juror_script" ) >&3 2>&3 3>&-
printf '%s=%s\n' "$1" $? >&3
"""
_LONGEST_FRAME = 32


class Frames:
    """Splits the wrapper's stream into its header, the command's output and the exit code."""

    def __init__(self, limit: int, on_output: Callable[[bytes], None] | None = None) -> None:
        self.mark = "\x01" + secrets.token_hex(12)
        self.group: int | None = None
        self.pid: int | None = None
        self.exit_code: int | None = None
        self._capture = Capture(limit)
        self._on_output = on_output
        self._pending = b""

    def feed(self, data: bytes) -> None:
        mark = self.mark.encode()
        self._pending += data
        while self.exit_code is None and (at := self._pending.find(mark)) >= 0:
            frame, ended, rest = self._pending[at + len(mark) :].partition(b"\n")
            if not ended and len(frame) < _LONGEST_FRAME:
                return
            self._emit(at)
            self._pending = rest
            self._read(frame)
        if self.exit_code is None:
            partial_mark = self._pending.rfind(mark[:1], -len(mark))
            self._emit(partial_mark if partial_mark >= 0 else len(self._pending))

    def finish(self) -> Capture:
        if self.exit_code is None:
            self._emit(len(self._pending))
        return self._capture

    def _emit(self, size: int) -> None:
        data, self._pending = self._pending[:size], self._pending[size:]
        self._capture.add(data)
        if data and self._on_output:
            self._on_output(data)

    def _read(self, frame: bytes) -> None:
        with suppress(ValueError):
            if frame.startswith(b"="):
                self.exit_code = int(frame[1:])
            elif self.pid is None:
                self.group, self.pid = map(int, frame[1:].split(b":"))
