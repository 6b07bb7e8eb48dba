import threading
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from juror.viewer.app import Viewer
from juror.viewer.server import address_of, listen, make_server
from tests.report.html.conftest import browser  # noqa: F401


@pytest.fixture
def start_viewer():
    """Starts a viewer on a free port, and returns a client that asks as its pages do."""
    with ExitStack() as stack:

        def start(reviewer="ada"):
            listener = stack.enter_context(listen(0))
            server = make_server(Viewer(Path("runs/juror.db"), reviewer).app())
            thread = threading.Thread(target=server.run, args=[[listener]])
            origin = address_of(listener).rstrip("/")
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            client = httpx.Client(
                base_url=origin, headers={"Origin": origin}, timeout=60, trust_env=False
            )
            return stack.enter_context(client)

        yield start


@pytest.fixture
def viewer(start_viewer):
    return start_viewer()
