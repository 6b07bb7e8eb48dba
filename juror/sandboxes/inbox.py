"""Give a blocking stream a time limit, whatever carries it."""

import queue
import threading
from collections.abc import Iterator
from contextlib import suppress

_CHUNKS_AHEAD = 16


class Inbox:
    """Reads a stream on a thread of its own, never far ahead of the receiver."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._queue: queue.Queue[bytes] = queue.Queue(_CHUNKS_AHEAD)
        self._ended = False
        self.closed = False
        threading.Thread(target=self._fill, args=(chunks,), daemon=True).start()

    def receive(self, timeout: float) -> bytes | None:
        if self._ended or self.closed:
            return b""
        try:
            data = self._queue.get(timeout=timeout)
        except queue.Empty:
            return None
        self._ended = not data
        return data

    def close(self) -> None:
        self.closed = True
        with suppress(queue.Empty):
            while True:
                self._queue.get_nowait()

    def _fill(self, chunks: Iterator[bytes]) -> None:
        with suppress(OSError, ValueError):
            for data in filter(None, chunks):
                if self.closed:
                    break
                self._queue.put(data)
        self._queue.put(b"")
