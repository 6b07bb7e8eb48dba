"""A report's figures, arranged as the page's sections show them."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from juror.report import tables
from juror.report.html.axis import Axis
from juror.report.html.heat import HeatMap, heat_map
from juror.report.metrics import Metric
from juror.report.model import Contrast, Report, TaskDelta, TaskSummary, Verdict
from juror.report.notes import HEURISTIC
from juror.report.table import Table
from juror.report.verdicts import describe_scope


@dataclass(frozen=True)
class TaskRow:
    task: TaskSummary
    delta: TaskDelta
    errors: int


@dataclass(frozen=True)
class MetricRow:
    metric: Metric
    contrast: Contrast

    @property
    def axis(self) -> Axis:
        return Axis.fitting([self.contrast.delta, self.contrast.ci_low, self.contrast.ci_high])


@dataclass(frozen=True)
class ComparisonView:
    """All that the page shows of one pair of conditions."""

    verdict: Verdict
    pass_rate: Contrast
    #: By name, the largest gain first.
    tasks: dict[str, TaskRow]
    #: By the dimension's heading.
    dimensions: dict[str, list[MetricRow]]
    breakdown: Table

    @property
    def title(self) -> str:
        return f"{self.verdict.condition} against {self.verdict.baseline}"

    @property
    def scope(self) -> str:
        return describe_scope(self.pass_rate.covers, self.pass_rate.tasks)

    @property
    def counts_files(self) -> bool:
        return any(row.delta.resources_delta is not None for row in self.tasks.values())


class Overview:
    #: A task's delta may be anything from -100 to +100 points.
    task_axis = Axis(1.0)
    passes = staticmethod(tables.passes)

    def __init__(self, report: Report) -> None:
        self.report = report
        self.conditions = [each.condition for each in report.conditions]
        self.description = tables.describe_run(report)
        self.labels = {each.name: tables.metric_label(report, each) for each in report.metrics}
        self.by_condition = list(tables.condition_tables(report))
        self.pass_rates = tables.pass_rate_table(report)
        self.study_tables = [table for table in tables.study_tables(report) if table.rows]
        self.study_sentences = tables.study_sentences(report)
        self.heuristic = HEURISTIC in report.judges
        self.comparisons = [_compare(report, verdict) for verdict in report.verdicts]

    @cached_property
    def axis(self) -> Axis:
        """One for all the verdicts, wide enough to show the margin as a band."""
        rates = [each.pass_rate for each in self.comparisons]
        limits = [limit for rate in rates for limit in (rate.ci_low, rate.ci_high)]
        return Axis.fitting([*limits, 2 * self.report.margin]).rounded()

    @cached_property
    def heat(self) -> HeatMap:
        return heat_map(self.report.files, self.conditions)

    def comparing(self, task: str) -> dict[str, TaskDelta]:
        """One task's deltas, by the comparison's title."""
        return {c.title: c.tasks[task].delta for c in self.comparisons if task in c.tasks}


def _compare(report: Report, verdict: Verdict) -> ComparisonView:
    pair = (verdict.baseline, verdict.condition)
    pass_rate = report.contrast(*pair)
    assert pass_rate is not None
    dimensions = defaultdict(list)
    for metric in report.metrics:
        if (contrast := report.contrast(*pair, metric.name)) and contrast.pairs:
            dimensions[metric.dimension.heading].append(MetricRow(metric, contrast))
    rows = sorted(_task_rows(report, pair), key=_gains_first)
    tasks = {row.task.task: row for row in rows}
    breakdown = tables.breakdown_table(report, verdict)
    return ComparisonView(verdict, pass_rate, tasks, dimensions, breakdown)


def _task_rows(report: Report, pair: tuple[str, str]) -> Iterator[TaskRow]:
    """A task that only one side ran has no delta, but its row still leads to its trials."""
    deltas = {d.task: d for d in report.task_deltas if (d.baseline, d.condition) == pair}
    for task in report.tasks:
        if sides := [each for each in task.conditions if each.condition in pair]:
            delta = deltas.get(task.task) or TaskDelta(task.task, *pair)
            yield TaskRow(task, delta, sum(side.errors for side in sides))


def _gains_first(row: TaskRow) -> float:
    return math.inf if row.delta.delta is None else -row.delta.delta
