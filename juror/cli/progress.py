"""Progress on stderr: a live bar on a terminal, and a line now and then in a log."""

import logging
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
)

from juror.cli.output import console
from juror.observer import Observer
from juror.outcomes import Outcome
from juror.report.text import printable

_LOG_EVERY_SEC = 30


class _Display(Observer):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._bar = progress.add_task("Starting", total=None, tally="")
        self._title = ""
        self._outcomes: Counter[Outcome] = Counter()
        self._logged = 0.0

    def stage(self, title: str, total: int, done: int = 0) -> None:
        if title != self._title:
            self._title, self._logged = title, 0
            self._progress.reset(self._bar, description=title, tally="")
        self._progress.update(self._bar, total=total, completed=done)
        self._log()

    def advance(self, outcome: Outcome | None = None, spent: float | None = None) -> None:
        self._progress.advance(self._bar)
        if outcome:
            self._outcomes[outcome] += 1
            tally = [f"{self._outcomes[each]} {each}" for each in Outcome]
            cost = [] if spent is None else [f"${spent:.2f}"]
            self._progress.update(self._bar, tally=", ".join(tally + cost))
        self._log()

    def warn(self, message: str) -> None:
        text = f"warning: {printable(message)}"
        self._progress.console.print(text, style="yellow", soft_wrap=True)

    def _log(self) -> None:
        bar, out = self._progress.tasks[0], self._progress.console
        if not out.is_terminal and bar.total and time.time() - self._logged > _LOG_EVERY_SEC:
            self._logged = time.time()
            line = f"{self._title}: {bar.completed:g}/{bar.total:g} {bar.fields['tally']}"
            out.print(line.rstrip(), soft_wrap=True)


class _Warnings(logging.Handler):
    """Shows what the layers that have no observer log, such as a wait for a cluster's quota."""

    def __init__(self, observer: Observer) -> None:
        super().__init__(logging.WARNING)
        self._observer = observer

    def emit(self, record: logging.LogRecord) -> None:
        self._observer.warn(record.getMessage())


@contextmanager
def display() -> Iterator[Observer]:
    """Show a job's progress. Meanwhile a request to terminate is taken as Ctrl-C."""
    out = console(stderr=True)
    progress = Progress(
        SpinnerColumn(),
        TextColumn("{task.description}"),
        BarColumn(bar_width=24),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[tally]}"),
        console=out,
        transient=True,
        refresh_per_second=4,
        disable=not out.is_terminal,
    )
    on_main_thread = threading.current_thread() is threading.main_thread()
    before = on_main_thread and signal.signal(signal.SIGTERM, signal.default_int_handler)
    observer = _Display(progress)
    log, warnings = logging.getLogger("juror"), _Warnings(observer)
    log.addHandler(warnings)
    try:
        with progress:
            yield observer
    finally:
        log.removeHandler(warnings)
        if on_main_thread:
            signal.signal(signal.SIGTERM, before or signal.SIG_DFL)
