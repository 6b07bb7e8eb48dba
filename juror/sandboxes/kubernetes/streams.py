"""The streams of one process in a pod, which share a WebSocket."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from websocket import ABNF, WebSocketException, WebSocketTimeoutException

from juror.sandboxes.duplex import Duplex
from juror.sandboxes.inbox import Inbox

_STDIN, _OUTPUTS, _STATUS = b"\0", (b"\1", b"\2"), b"\3"
_FRAME_BYTES = 2**15
#: Load balancers drop a connection that has been idle for a minute.
_PING_SEC = 20
_LOOK_SEC = 1.0


@dataclass(frozen=True)
class Exit:
    """The node's last word on a process."""

    #: ``None`` if it never ran, or the node lost track of it.
    code: int | None
    message: str = ""


class ExecChannel:
    def __init__(
        self, websocket: Any, on_silence: Callable[[], None], on_end: Callable[[Exit | None], None]
    ) -> None:
        """Either call may raise. ``on_end`` is given ``None`` if the stream was cut."""
        self._websocket = websocket
        self._socket = websocket.sock = Duplex(websocket.sock, _PING_SEC)
        self._on_silence = on_silence
        self._on_end = on_end
        self._sending = threading.Lock()
        self.exit: Exit | None = None
        self._inbox = Inbox(self._chunks())

    def send(self, data: bytes) -> None:
        with self._sending:
            for start in range(0, len(data), _FRAME_BYTES):
                self._send(_STDIN + data[start : start + _FRAME_BYTES], ABNF.OPCODE_BINARY)

    def receive(self, timeout: float) -> bytes | None:
        while (data := self._inbox.receive(min(timeout, _LOOK_SEC))) is None:
            self._on_silence()
            if (timeout := timeout - _LOOK_SEC) <= 0:
                break
        if data == b"" and not self._inbox.closed:
            self._on_end(self.exit)
        return data

    def close(self) -> None:
        self._inbox.close()
        self._socket.shutdown()

    def _send(self, payload: bytes, opcode: int) -> None:
        self._socket.sendall(ABNF.create_frame(payload, opcode).format())

    def _chunks(self) -> Iterator[bytes]:
        try:
            with suppress(WebSocketException):
                for message in self._messages():
                    if message[:1] in _OUTPUTS:
                        yield message[1:]
                    elif message[:1] == _STATUS and message[1:]:
                        self.exit = _read_exit(message[1:])
                        yield self.exit.message.encode()
        finally:
            self._socket.close()

    def _messages(self) -> Iterator[bytes]:
        message = b""
        while True:
            try:
                frame = self._websocket.recv_frame()
            except WebSocketTimeoutException:
                self._signal(b"", ABNF.OPCODE_PING)
                continue
            if frame.opcode == ABNF.OPCODE_CLOSE:
                return
            if frame.opcode == ABNF.OPCODE_PING:
                self._signal(frame.data, ABNF.OPCODE_PONG)
            elif frame.opcode != ABNF.OPCODE_PONG:
                message += frame.data
                if frame.fin:
                    yield message
                    message = b""

    def _signal(self, payload: bytes, opcode: int) -> None:
        """Never waits: a process that does not read its input may still have output."""
        if self._sending.acquire(blocking=False):
            try:
                if self._socket.has_room():
                    self._send(payload, opcode)
            finally:
                self._sending.release()


def _read_exit(data: bytes) -> Exit:
    status = json.loads(data)
    if status.get("status") == "Success":
        return Exit(0)
    for cause in status.get("details", {}).get("causes", ()):
        if cause.get("reason") == "ExitCode":
            return Exit(int(cause["message"]))
    return Exit(None, str(status.get("message", "")))
