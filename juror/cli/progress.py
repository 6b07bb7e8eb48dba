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
from juror.events import Event, Observer, StageProgress, StepDone, TrialFinished, Warned
from juror.outcomes import Outcome
from juror.report.text import printable

_LOG_EVERY_SEC = 30
_MOST_SILENCE_SEC = 60.0


class _Display:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._bar = progress.add_task("Starting", total=None, tally="")
        self._title = ""
        self._outcomes: Counter[Outcome] = Counter()
        #: How much of the stage an earlier command had done.
        self._earlier = 0
        self._logged = 0.0

    def show(self, event: Event) -> None:
        match event:
            case StageProgress(title, total, done):
                self._show_stage(title, total, done)
            case StepDone():
                self._progress.advance(self._bar)
                self._log()
            case TrialFinished():
                self._show_trial(event)
            case Warned(message):
                text = f"warning: {printable(message)}"
                self._progress.console.print(text, style="yellow", soft_wrap=True)

    def _show_stage(self, title: str, total: int, done: int) -> None:
        if title != self._title:
            self._title, self._logged, self._earlier = title, 0, done
            self._outcomes.clear()
            self._progress.reset(self._bar, description=title, tally="")
        self._progress.update(self._bar, total=total, completed=done)
        self._log()

    def _show_trial(self, finished: TrialFinished) -> None:
        self._outcomes[finished.outcome] += 1
        tally = [f"{self._outcomes[each]} {each}" for each in Outcome]
        tally += [f"{self._earlier} earlier"] if self._earlier else []
        cost = [] if finished.spent_usd is None else [f"${finished.spent_usd:.2f}"]
        self._progress.update(self._bar, advance=1, tally=", ".join(tally + cost))
        self._log()

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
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
    shown = _Display(progress)
    observer = Observer(shown.show)
    with warnings_shown_by(observer.warn), progress, shown.heartbeat():
        yield observer
