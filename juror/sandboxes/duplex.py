"""Let one thread write to a socket while another reads it, which TLS alone does not allow."""

import selectors
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

Done = TypeVar("Done")
#: ``select`` fails on descriptors above 1,023, and ``epoll`` would take one of its own.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)
#: macOS calls the first of these TCP_KEEPALIVE.
_PROBING = {"TCP_KEEPIDLE": 20, "TCP_KEEPALIVE": 20, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


def keep_alive(connection: socket.socket) -> None:
    """Without this, a connection that a router forgot would pass for a silent process."""
    if connection.family in (socket.AF_INET, socket.AF_INET6):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _PROBING.items():
            with suppress(AttributeError, OSError):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


class Duplex:
    """Makes one call into the socket at a time, and does its waiting outside of them."""

    def __init__(self, connection: socket.socket, read_timeout: float | None = None) -> None:
        connection.setblocking(False)
        self._socket = connection
        self._read_timeout = read_timeout
        self._turn = threading.Lock()

    def recv(self, size: int) -> bytes:
        return self._do(lambda: self._socket.recv(size), selectors.EVENT_READ, self._read_timeout)

    def send(self, data: bytes | memoryview) -> int:
        return self._do(lambda: self._socket.send(data), selectors.EVENT_WRITE, None)

    def sendall(self, data: bytes) -> None:
        view = memoryview(data)
        while view:
            view = view[self.send(view[: 2**16]) :]

    def gettimeout(self) -> float | None:
        return self._read_timeout

    def has_room(self) -> bool:
        """Whether a few bytes could be sent without waiting."""
        return self._wait(selectors.EVENT_WRITE, 0)

    def shutdown(self, how: int = socket.SHUT_RDWR) -> None:
        """Wakes both threads. The reader then closes the socket."""
        with self._turn, suppress(OSError):
            # A TLS socket's own method would let later calls through unencrypted.
            socket.socket.shutdown(self._socket, how)

    def close(self) -> None:
        self.shutdown()
        with self._turn:
            self._socket.close()

    def _do(self, call: Callable[[], Done], event: int, timeout: float | None) -> Done:
        while True:
            try:
                with self._turn:
                    return call()
            except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
                if not self._wait(event, timeout):
                    raise TimeoutError("timed out") from None

    def _wait(self, event: int, timeout: float | None) -> bool:
        with _Selector() as selector:
            selector.register(self._socket, event)
            return bool(selector.select(timeout))
