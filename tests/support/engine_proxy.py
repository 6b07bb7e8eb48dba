"""A stand-in address for the Docker engine, whose connections a test can cut."""

import os
import socket
import tempfile
import threading
from contextlib import suppress

from juror.sandboxes.duplex import Duplex


class EngineProxy:
    def __init__(self, tls=None):
        """With a server's ``ssl.SSLContext``, it listens on loopback as a remote engine would."""
        self._tls = tls
        self._engine = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock")
        self._folder = tempfile.TemporaryDirectory()
        self._listener = socket.socket(socket.AF_INET if tls else socket.AF_UNIX)
        self._connections = []
        self.url = f"unix://{self._folder.name}/engine"
        self.down = False

    def __enter__(self):
        if self._tls:
            self._listener.bind(("127.0.0.1", 0))
            self.url = f"tcp://127.0.0.1:{self._listener.getsockname()[1]}"
        else:
            self._listener.bind(self.url.removeprefix("unix://"))
        self._listener.listen(64)
        threading.Thread(target=self._serve, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.cut()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self._folder.cleanup()

    def cut(self):
        while self._connections:
            with suppress(OSError):
                self._connections.pop().shutdown(socket.SHUT_RDWR)

    def _serve(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self.down:
                    client.close()
                    continue
                if self._tls:
                    try:
                        client = Duplex(self._tls.wrap_socket(client, server_side=True))
                    except OSError:
                        continue
                engine = socket.socket(socket.AF_UNIX)
                engine.connect(self._engine.removeprefix("unix://"))
                self._connections += [client, engine]
                for ends in ((client, engine), (engine, client)):
                    threading.Thread(target=_forward, args=ends, daemon=True).start()


def _forward(source, target):
    with suppress(OSError):
        while data := source.recv(2**16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
