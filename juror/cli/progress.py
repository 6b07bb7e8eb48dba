"""Progress on stderr: a live bar on a terminal, and a line now and then in a log."""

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
from juror.cli.warnings import warnings_shown_by
from juror.observer import Observer
from juror.outcomes import Outcome
from juror.report.text import printable

_LOG_EVERY_SEC = 30
_MOST_SILENCE_SEC = 60.0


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

    @contextmanager
    def signs_of_life(self) -> Iterator[None]:
        """One build or trial can take many minutes, and a silent log looks like a hang."""
        over = threading.Event()

        def watch() -> None:
            while not over.wait(_MOST_SILENCE_SEC / 4):
                minutes = (self._progress.tasks[0].elapsed or 0) / 60
                self._log(_MOST_SILENCE_SEC, f" ({minutes:.0f} min so far)")

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()

    def _log(self, after_sec: float = _LOG_EVERY_SEC, remark: str = "") -> None:
        bar, out = self._progress.tasks[0], self._progress.console
        if not out.is_terminal and bar.total and time.time() - self._logged > after_sec:
            self._logged = time.time()
            line = f"{self._title}: {bar.completed:g}/{bar.total:g} {bar.fields['tally']}"
            out.print(line.rstrip() + remark, soft_wrap=True)


@contextmanager
def display() -> Iterator[Observer]:
    """Show a job's progress."""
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
    observer = _Display(progress)
    with warnings_shown_by(observer.warn), progress, observer.signs_of_life():
        yield observer
