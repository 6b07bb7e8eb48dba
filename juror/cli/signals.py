"""Make a closed terminal, or a request to terminate, stop a command as Ctrl-C does."""

import io
import signal
import sys
from typing import Any


class _OptionalOutput(io.FileIO):
    """Drops what cannot be written, so that a lost message never cuts a clean-up short."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def stop_cleanly_on_signals() -> None:
    """For the whole process. A signal that is ignored, as under ``nohup``, stays so."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _interrupt)
    if isinstance(sys.stderr, io.TextIOWrapper):
        file = io.BufferedWriter(_OptionalOutput(sys.stderr.fileno(), "w", closefd=False))
        sys.stderr = io.TextIOWrapper(
            file, sys.stderr.encoding, "backslashreplace", line_buffering=True
        )


def _interrupt(number: int, frame: object) -> None:
    # A closing terminal sends SIGHUP twice, from the shell and from the kernel. Unlike a second
    # Ctrl-C, that is no request to skip the clean-up.
    signal.signal(signal.SIGHUP, lambda *_: None)
    raise KeyboardInterrupt
