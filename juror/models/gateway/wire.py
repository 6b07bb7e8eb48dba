"""The HTTP side of one connection from a sandbox. The gateway itself listens on no port."""

import json
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

from juror.models.gateway.requests import Denied

_BODY_LIMIT = 64 * 2**20


class Caller(BaseHTTPRequestHandler):
    """One request, and the means to answer it."""

    protocol_version = "HTTP/1.1"

    def __init__(self, connection: socket.socket, serve: Callable[["Caller"], None]) -> None:
        self._serve = serve
        super().__init__(connection, ("sandbox", 0), None)  # type: ignore[arg-type]

    @property
    def fields(self) -> dict[str, str]:
        return {name.lower(): " ".join(value.split()) for name, value in self.headers.items()}

    def do_POST(self) -> None:
        self.close_connection = True
        self._serve(self)

    do_GET = do_HEAD = do_POST

    def log_message(self, format: str, *args: object) -> None:
        """The terminal is the progress display's."""

    def read_body(self) -> bytes:
        body = bytearray()
        try:
            if "chunked" not in self.fields.get("transfer-encoding", "").lower():
                return self._read(int(self.fields.get("content-length", 0)), _BODY_LIMIT)
            while size := int(self.rfile.readline(100).partition(b";")[0], 16):
                body += self._read(size, _BODY_LIMIT - len(body))
                self.rfile.readline(2)
            self.rfile.readline(2)
        except ValueError:
            raise Denied(400, "the request's length cannot be read") from None
        return bytes(body)

    def start(self, status: int, headers: Mapping[str, str]) -> None:
        with suppress(OSError):
            self.send_response_only(status)
            framing = {"transfer-encoding": "chunked", "connection": "close"}
            for name, value in {**headers, **framing}.items():
                self.send_header(name, value)
            self.end_headers()

    def write(self, data: bytes) -> None:
        """A caller that has left is no reason to stop: the answer is billed all the same."""
        if data:
            with suppress(OSError):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def end(self) -> None:
        """Without this, the caller can tell that the reply was cut."""
        with suppress(OSError):
            self.wfile.write(b"0\r\n\r\n")

    def refuse(self, status: int, reason: str) -> None:
        """Answer with an error in a shape that each provider's clients read."""
        error = {"type": "invalid_request_error", "code": status, "message": reason}
        self.start(status, {"content-type": "application/json", "x-should-retry": "false"})
        self.write(json.dumps({"type": "error", "error": error}).encode())
        self.end()

    def _read(self, size: int, limit: int) -> bytes:
        if not 0 <= size <= limit:
            raise Denied(413, f"the request is larger than {_BODY_LIMIT // 2**20} MiB")
        return self.rfile.read(size)
