"""Serve an application on loopback until Ctrl-C."""

import errno
import socket
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from juror.errors import JurorError

_LOOPBACK = "127.0.0.1"


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        busy = error.errno == errno.EADDRINUSE
        cause = "is in use, perhaps by another `juror view`" if busy else "cannot be opened"
        raise JurorError(
            f"port {port} {cause}. Name another with --port, or take a free one with --port 0."
        ) from error


def address_of(listener: socket.socket) -> str:
    return f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"


def make_server(app: ASGIApp) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(app, log_level="error", lifespan="off", ws="none", proxy_headers=False)
    )


def serve(app: ASGIApp, listener: socket.socket) -> None:
    with suppress(KeyboardInterrupt):
        make_server(app).run([listener])
