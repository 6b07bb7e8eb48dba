"""Carry connections from a sandbox's loopback to the host, over one process's streams.

So the gateway needs no network in the task, no port on the host and no route between the two.
"""

import re
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from juror.agents.hosted import relays
from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.shell import INTERNAL_TIMEOUT, Shell

_LINE = re.compile(rb"@(port|\d+) ([0-9a-f]*)")
_POLL_SEC = 0.25
_FAREWELL_SEC = 5.0


class Tunnel:
    """A context manager. ``serve`` is given the host's end of each connection, in a new thread."""

    def __init__(self, shell: Shell, serve: Callable[[socket.socket], None]) -> None:
        self._shell = shell.as_root()
        self._serve = serve
        self._connections: dict[bytes, socket.socket | None] = {}
        self._sending = threading.Lock()
        self._settled = threading.Event()
        self._noise = b""
        self.port = 0
        self.ended = threading.Event()
        #: Set if the tunnel ended because the engine or the container did.
        self.fault: Fault | None = None

    def __enter__(self) -> "Tunnel":
        argv = ["bash", "-c", relays.LAUNCHER, "bash", relays.PERL, relays.PYTHON]
        self._channel = self._shell.open(argv)
        _start(self._pump)
        give_up = time.monotonic() + INTERNAL_TIMEOUT
        while not self._settled.wait(_POLL_SEC):
            if self._shell.cancelled.is_set() or time.monotonic() > give_up:
                break
        if not self.port:
            self._channel.close()
            said = self._noise.decode(errors="replace").strip()
            raise self.fault or Fault(ErrorKind.SETUP, f"the gateway's relay did not start: {said}")
        return self

    def __exit__(self, *_: object) -> None:
        _start(lambda: self._send(b"quit", b""))
        self.ended.wait(_FAREWELL_SEC)
        self._channel.close()

    def _pump(self) -> None:
        pending = b""
        try:
            while (data := self._channel.receive(_POLL_SEC)) != b"":
                *lines, pending = (pending + (data or b"")).split(b"\n")
                for line in lines:
                    self._read(line)
        except Fault as fault:
            self.fault = fault
        finally:
            for name in self._connections:
                self._deliver(name, b"")
            self.ended.set()
            self._settled.set()

    def _read(self, line: bytes) -> None:
        match = _LINE.fullmatch(line)
        if match is None:
            self._noise = (self._noise + b" " + line)[-300:]
        elif match[1] == b"port":
            self.port = int(match[2])
            self._settled.set()
        else:
            if match[1] not in self._connections:
                self._connect(match[1])
            self._deliver(match[1], bytes.fromhex(match[2].decode()))

    def _connect(self, name: bytes) -> None:
        near, far = socket.socketpair()
        self._connections[name] = near
        _start(lambda: self._serve(far))
        _start(lambda: self._carry_back(name, near))

    def _deliver(self, name: bytes, data: bytes) -> None:
        if connection := self._connections[name]:
            with suppress(OSError):
                connection.sendall(data) if data else connection.shutdown(socket.SHUT_WR)

    def _carry_back(self, name: bytes, connection: socket.socket) -> None:
        with connection, suppress(OSError):
            while data := connection.recv(2**15):
                self._send(name, data)
        self._connections[name] = None
        self._send(name, b"")

    def _send(self, name: bytes, data: bytes) -> None:
        with self._sending, suppress(OSError, ValueError):
            self._channel.send(b"@%b %b\n" % (name, data.hex().encode()))


def _start(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()
