"""The routing section: every run's figures, and each run's tasks to inspect."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from juror.report.html.document import Pack, render
from juror.store.database import Store
from juror.store.routing import RouteRecord, load_route_record, route_runs
from juror.store.tables.routing import RouteRun, RouteTask

_MOST_RUNS = 100
#: To keep the page small: the tasks shown of one run, and of all runs together.
_TASKS_OF_A_RUN = 1000
_TASKS_IN_ALL = 5000

_FAILURES = {
    "wrong_first": "Wrong first choice",
    "missed_gold": "Missed a gold skill",
    "negative_selected": "Selected a negative",
    "wrong_abstention": "Abstained wrongly",
    "should_abstain": "Should have abstained",
}


@dataclass(frozen=True)
class RunRow:
    run: RouteRun
    tasks: int
    failed: int
    #: Hit@1, Recall@k, MRR and NDCG@k, over the tasks that have a gold skill.
    quality: tuple[float | None, ...]
    negative_hits: int
    tasks_with_negatives: int
    abstentions: int
    latency_p95_ms: float | None
    #: Whether the page holds its tasks.
    packed: bool


@dataclass(frozen=True)
class RoutingRuns:
    #: The latest first.
    rows: Sequence[RunRow]
    #: How many earlier runs are not listed.
    earlier: int
    packs: Sequence[Pack]

    @property
    def routers(self) -> dict[str, str]:
        """The choices of the filter, if there is anything to choose."""
        names = sorted({row.run.router for row in self.rows})
        return {name: name for name in names} if len(names) > 1 else {}


def read_routing(store: Store) -> RoutingRuns | None:
    runs = route_runs(store)
    rows, packs, room = [], [], _TASKS_IN_ALL
    for run in runs[:_MOST_RUNS]:
        record = load_route_record(store, run.id)
        rows.append(_summary(record, packed=room > 0))
        if room > 0:
            shown = sorted(record.tasks, key=_worst_first)[:_TASKS_OF_A_RUN]
            packs.append(_pack(record, rows[-1], shown))
            room -= len(shown)
    return RoutingRuns(rows, len(runs) - len(rows), packs) if runs else None


def _summary(record: RouteRecord, *, packed: bool) -> RunRow:
    tasks = record.tasks
    columns = zip(*((t.hit_at_1, t.recall_at_k, t.mrr, t.ndcg_at_k) for t in tasks), strict=True)
    hits = _measured(task.negative_hit for task in tasks)
    times = _measured(task.latency_ms for task in tasks)
    return RunRow(
        run=record.run,
        tasks=len(tasks),
        failed=sum(bool(task.failures) for task in tasks),
        quality=tuple(fmean(values) if values else None for values in map(_measured, columns)),
        negative_hits=round(sum(hits)),
        tasks_with_negatives=len(hits),
        abstentions=sum(task.abstained for task in tasks),
        latency_p95_ms=float(np.percentile(times, 95)) if times else None,
        packed=packed,
    )


def _pack(record: RouteRecord, row: RunRow, shown: Sequence[RouteTask]) -> Pack:
    present = {kind for task in shown for kind in task.failures}
    failures = {kind: label for kind, label in _FAILURES.items() if kind in present}
    markup = render(
        "routing_run",
        row=row,
        tasks=shown,
        descriptions={each.skill: each.description for each in record.skills},
        failures=failures,
        filters={"failed": "Any failure", **failures, "right": "No failure"},
    )
    return Pack.of(f"route={record.run.id}", markup)


def _worst_first(task: RouteTask) -> tuple[bool, float, str]:
    return not task.failures, 1 if task.ndcg_at_k is None else task.ndcg_at_k, task.task


def _measured(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None]
