"""The Python API, for notebooks. Tables are lists of dicts, as ``pandas.DataFrame`` takes them."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from juror.errors import JurorError
from juror.events import Event, Observer, Warned
from juror.report.build import build_report
from juror.report.model import Report
from juror.report.records import records
from juror.settings import load_settings
from juror.store.database import Store
from juror.store.query import query
from juror.store.results import list_runs

__all__ = ["Database", "JurorError", "Report", "run"]


def run(
    *,
    like: str | None = None,
    resume: str | bool = False,
    retry_errors: bool = False,
    on_event: Callable[[Event], object] | None = None,
    **settings: object,
) -> Report:
    """Run a study, as ``juror run`` does, and return the report of its last run.

    ``settings`` have the names that ``juror.toml`` uses. ``resume`` is a run's id, or ``True`` for
    the latest. ``on_event`` is called with each ``juror.events.Event``; without it, warnings go to
    the logger ``juror``.
    """
    from juror.study.design import new_study, repeated_study, resumed_study
    from juror.study.run import run_study

    if retry_errors and not resume:
        raise JurorError("retry_errors goes with resume.")
    if resume:
        study = resumed_study(
            settings | {"like": like}, resume if isinstance(resume, str) else None
        )
    else:
        study = repeated_study(settings, like) if like else new_study(settings)
    store, run_ids = run_study(study, Observer(on_event or _log), retry_errors=retry_errors)
    return build_report(store, run_ids[-1])


def _log(event: Event) -> None:
    if isinstance(event, Warned):
        logging.getLogger("juror").warning(event.message)


class Database:
    """A juror database, by default the one that the commands use. No method changes it."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._store = Store(load_settings().db if path is None else Path(path).expanduser())

    def __repr__(self) -> str:
        return f"Database({str(self._store.path)!r})"

    def runs(self) -> list[str]:
        """The ids of its runs, the latest last."""
        return [run.id for run in list_runs(self._store)]

    def report(
        self,
        run: str | None = None,
        *,
        baseline: str | None = None,
        metric: str | None = None,
        margin: float | None = None,
        these_tasks: bool | None = None,
        against: str | None = None,
        pass_mark: float | None = None,
    ) -> Report:
        """All that ``juror report --json`` holds, with the same names and options."""
        if margin is not None and not 0 < margin < 1:
            raise JurorError(f"margin: {margin} is not between 0 and 1. Write 5 points as 0.05.")
        return build_report(
            self._store,
            run,
            baseline=baseline,
            metric=metric and load_settings(metric=metric).metric,
            margin=margin,
            these_tasks=these_tasks,
            against=against,
            pass_mark=pass_mark,
        )

    def deltas(
        self, run: str | None = None, *, baseline: str | None = None
    ) -> list[dict[str, Any]]:
        """One row for each task and comparison, with the interval of its pass rate's delta."""
        return records(self.report(run, baseline=baseline), "task_deltas")

    def contrasts(
        self, run: str | None = None, *, baseline: str | None = None
    ) -> list[dict[str, Any]]:
        """One row for each metric and comparison: the mean of the tasks' deltas, and its test."""
        return records(self.report(run, baseline=baseline), "contrasts")

    def query(self, sql: str) -> list[dict[str, Any]]:
        """The rows of one read-only statement."""
        with query(self._store, sql) as answer:
            if len(set(answer.columns)) < len(answer.columns):
                raise JurorError("the query gives two columns one name. Rename one with AS.")
            return [dict(zip(answer.columns, row, strict=True)) for row in answer.rows]
