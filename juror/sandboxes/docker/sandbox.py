"""One running container, and the streams of the processes started in it."""

import io
import socket
import ssl
import struct
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from docker import APIClient
from docker.errors import APIError

from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.base import IDLE, Channel
from juror.sandboxes.docker.engine import engine_faults
from juror.sandboxes.docker.stack import Stack
from juror.sandboxes.duplex import Duplex, keep_alive
from juror.sandboxes.inbox import Inbox

_FRAME_HEADER = struct.Struct(">4xI")
#: What a container exits with when it is killed, or its engine goes down.
_KILLED = (137, 255)
_EXIT_PAUSES = (0, 0.1, 0.3, 1, 3)
#: A container's processes die a moment before the engine reports it as stopped.
_STOP_PAUSES = (0, 0.3, 1)


class _TlsReader(io.RawIOBase):
    def __init__(self, earlier: io.BufferedReader, duplex: Duplex) -> None:
        self._duplex = duplex
        self._held = b""
        with suppress(ssl.SSLWantReadError):
            self._held = earlier.read1()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._held or self._duplex.recv(len(buffer))
        size = min(len(data), len(buffer))
        buffer[:size], self._held = data[:size], data[size:]
        return size


class _ExecChannel:
    def __init__(self, stream: Any, on_end: Callable[[], None]) -> None:
        self._response = stream._response
        self._socket = getattr(stream, "_sock", stream)
        self._socket.settimeout(None)
        self._on_end = on_end
        # The HTTP response's own reader may already hold the first bytes of the stream.
        reader = self._response.raw._fp.fp
        if isinstance(self._socket, socket.socket):
            keep_alive(self._socket)
        if isinstance(self._socket, ssl.SSLSocket):
            self._socket = Duplex(self._socket)
            reader = io.BufferedReader(_TlsReader(reader, self._socket))
        self._inbox = Inbox(self._chunks(reader))

    def _chunks(self, reader: io.BufferedReader) -> Iterator[bytes]:
        try:
            while len(header := reader.read(_FRAME_HEADER.size)) == _FRAME_HEADER.size:
                yield reader.read(*_FRAME_HEADER.unpack(header))
        finally:
            self._response.close()

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def receive(self, timeout: float) -> bytes | None:
        data = self._inbox.receive(timeout)
        if data == b"" and not self._inbox.closed:
            self._on_end()
        return data

    def close(self) -> None:
        self._inbox.close()
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)


class DockerSandbox:
    root = ""

    def __init__(self, api: APIClient, stack: Stack, container: str, workdir: str) -> None:
        self._api = api
        self._stack = stack
        self._container = container
        self.workdir = workdir

    def open(self, argv: Sequence[str], *, user: str | None, env: Mapping[str, str]) -> Channel:
        with engine_faults(self._api):
            try:
                exec_id = self._api.exec_create(
                    self._container,
                    list(argv),
                    stdin=True,
                    user=user or "",
                    environment=dict(env),
                    workdir="/",
                )["Id"]
                stream = self._api.exec_start(exec_id, socket=True)
            except APIError:
                self._check_alive()
                raise
        return _ExecChannel(stream, lambda: self._check_ended(exec_id))

    def restart(self) -> None:
        with engine_faults(self._api):
            self._api.restart(self._container, timeout=0)

    def set_online(self, online: bool) -> None:
        with engine_faults(self._api):
            self._stack.set_online(online)

    def _check_ended(self, exec_id: str) -> None:
        """A stream also ends when its connection is cut, and that must not pass for an exit."""
        with engine_faults(self._api):
            try:
                code = self._exit_code(exec_id)
            except APIError:
                self._check_alive()
                raise
            if code is None or code in _KILLED:
                self._check_alive()
            if code is None:
                raise Fault(ErrorKind.ENGINE, "the connection to the Docker engine was cut")

    def _exit_code(self, exec_id: str) -> int | None:
        for pause in _EXIT_PAUSES:
            time.sleep(pause)
            state = self._api.exec_inspect(exec_id)
            if not state["Running"]:
                return int(state["ExitCode"] or 0)
        return None

    def _check_alive(self) -> None:
        for pause in _STOP_PAUSES:
            time.sleep(pause)
            container = self._api.inspect_container(self._container)
            state = container["State"]
            if not state["Running"]:
                break
        else:
            return
        killed = state["ExitCode"] in _KILLED and not state["OOMKilled"]
        if killed and not self._died_by_itself(container):
            raise Fault(ErrorKind.ENGINE, "the container was stopped from outside")
        cause = "ran out of memory" if state["OOMKilled"] else f"exited with {state['ExitCode']}"
        raise Fault(ErrorKind.SANDBOX_BROKEN, f"the container {cause}")

    def _died_by_itself(self, container: dict[str, Any]) -> bool:
        """Under an ENTRYPOINT that stays, the agent can end the container by killing its child."""
        if (container["Path"], *container["Args"]) == IDLE:
            return False
        started, ended = (
            datetime.fromisoformat(container["State"][moment]).timestamp()
            for moment in ("StartedAt", "FinishedAt")
        )
        wanted = {"container": self._container, "event": ["kill", "die"]}
        events = self._api.events(int(started), int(ended) + 4, wanted, decode=True)
        return {event["Action"] for event in events} == {"die"}
