"""The wrapper that every command runs in, and the reader of its output."""

import secrets
from collections.abc import Callable
from contextlib import suppress

from juror.sandboxes.capture import Capture

# The script and its input arrive on stdin, so neither has a size limit, needs an end-of-file or
# shows in a process list. The mark ($1) frames the output, so a call returns when the command
# ends even if a child holds the pipe. `cat` goes on draining that pipe, so the child lives on.
# If asked to stay, the wrapper offers to take another script, once both of its pipes have run dry.
# It holds on to its first stderr (5): in a pod, closing either output cuts the input short.
# It prefers the system's `cat` and `head` to any that an agent has put earlier on the PATH.
WRAPPER = r"""
exec 5>&2 2>&1 4<&0 </dev/null
while read -r -u 4 juror_size juror_stay && [ -n "$juror_size" ]; do
  LC_ALL=C IFS= read -r -u 4 -d '' juror_script || exit
  exec 2>/dev/null 3> >(trap '' PIPE; exec 4<&- 5>&-; PATH=/usr/bin:/bin:$PATH
    cat || exec cat >/dev/null); juror_pipes=$!
  if [ "$juror_size" -gt 0 ]; then
    exec < <(PATH=/usr/bin:/bin:$PATH; exec head -c "$juror_size" <&4 3>&- 5>&-)
    juror_pipes="$! $juror_pipes"
  fi
  ( printf '%s:%s:%s\n' "$1" $$ "${BASHPID:-$$}"; set --; eval "$juror_script" ) \
    >&3 2>&3 3>&- 4<&- 5>&-
  printf '%s=%s\n' "$1" $? >&3
  [ -n "$juror_stay" ] || exit 0
  exec 3>&- </dev/null
  for juror_pipe in $juror_pipes; do wait "$juror_pipe" || exit 0; done
  printf '%s+\n' "$1"
done
"""
_LONGEST_FRAME = 32


def new_mark() -> str:
    return "\x01" + secrets.token_hex(12)


class Frames:
    """Splits the wrapper's stream into its header, the command's output and the exit code."""

    def __init__(
        self, mark: str, limit: int, on_output: Callable[[bytes], None] | None = None
    ) -> None:
        self._mark = mark.encode()
        self.group: int | None = None
        self.pid: int | None = None
        self.exit_code: int | None = None
        self._capture = Capture(limit)
        self._on_output = on_output
        self._pending = b""

    def feed(self, data: bytes) -> None:
        mark = self._mark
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

    @property
    def ready(self) -> bool:
        """Whether the wrapper has offered to take another script."""
        return self.exit_code is not None and self._pending.endswith(self._mark + b"+\n")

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
