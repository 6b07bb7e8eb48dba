"""Show what the layers that have no observer log, such as a wait for a cluster's quota."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class _Once(logging.Handler):
    def __init__(self, show: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._show = show
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._shown:
            self._shown.add(message)
            self._show(message)


@contextmanager
def warnings_shown_by(show: Callable[[str], None]) -> Iterator[None]:
    """Meanwhile each warning goes to ``show`` alone, and only once."""
    log = logging.getLogger("juror")
    before, log.handlers = log.handlers, [_Once(show)]
    try:
        yield
    finally:
        log.handlers = before
