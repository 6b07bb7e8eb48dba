"""A report's figures, arranged as the page's sections show them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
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
    #: On the metric that the verdict rests on, as are ``tasks`` and ``breakdown``.
    contrast: Contrast
    #: By name, the largest gain first.
    tasks: dict[str, TaskRow]
    #: By the dimension's heading.
    dimensions: dict[str, list[MetricRow]]
    breakdown: Table
    task_caption: str

    @property
    def title(self) -> str:
        return f"{self.verdict.condition} against {self.verdict.baseline}"

    @property
    def scope(self) -> str:
        return describe_scope(self.contrast.covers, self.contrast.tasks)

    @property
    def counts_files(self) -> bool:
        return any(row.delta.resources_delta is not None for row in self.tasks.values())


class Overview:
    passes = staticmethod(tables.passes)

    def __init__(self, report: Report) -> None:
        self.report = report
        self.metric = report.verdict_metric
        self.conditions = [each.condition for each in report.conditions]
        self.description = tables.describe_run(report)
        self.labels = {each.name: tables.metric_label(report, each) for each in report.metrics}
        self.by_condition = list(tables.condition_tables(report))
        self.comparison_table = tables.comparison_table(report)
        self.study_tables = [table for table in tables.study_tables(report) if table.rows]
        self.study_sentences = tables.study_sentences(report)
        self.heuristic = HEURISTIC in report.judges
        self.comparisons = [_compare(report, verdict) for verdict in report.verdicts]

    @cached_property
    def axis(self) -> Axis:
        """One for all the verdicts, wide enough to show the margin as a band."""
        effects = [each.contrast for each in self.comparisons]
        bands = [2 * self.report.band(each.verdict) for each in self.comparisons]
        return self._axis([*bands, *(end for e in effects for end in (e.ci_low, e.ci_high))])

    @cached_property
    def task_axis(self) -> Axis:
        """Wide enough for any delta of a score, or for the deltas that were seen of an amount."""
        if self.metric.span:
            return self._axis([self.metric.span])
        return self._axis(each.metric_delta for each in self.report.task_deltas)

    def _axis(self, values: Iterable[float | None]) -> Axis:
        unit, lower = self.metric.unit, self.metric.lower_is_better
        return replace(Axis.fitting(values), unit=unit, lower_is_better=lower).rounded()

    def sides(self, delta: TaskDelta) -> list[str]:
        return tables.task_sides(delta, self.metric.unit)

    @cached_property
    def heat(self) -> HeatMap:
        return heat_map(self.report.files, self.conditions)

    def comparing(self, task: str) -> dict[str, TaskDelta]:
        """One task's deltas, by the comparison's title."""
        return {c.title: c.tasks[task].delta for c in self.comparisons if task in c.tasks}


def _compare(report: Report, verdict: Verdict) -> ComparisonView:
    pair = (verdict.baseline, verdict.condition)
    dimensions = defaultdict(list)
    for metric in report.metrics:
        if (contrast := report.contrast(*pair, metric.name)) and contrast.pairs:
            dimensions[metric.dimension.heading].append(MetricRow(metric, contrast))
    tasks = {row.task.task: row for row in _task_rows(report, verdict)}
    return ComparisonView(
        verdict,
        report.basis_of(verdict),
        tasks,
        dimensions,
        tables.breakdown_table(report, verdict),
        tables.task_caption(report, verdict),
    )


def _task_rows(report: Report, verdict: Verdict) -> Iterator[TaskRow]:
    """A task that only one side ran has no delta, but its row still leads to its trials."""
    pair, tasks = (verdict.baseline, verdict.condition), {task.task: task for task in report.tasks}
    deltas = {each.task: each for each in report.by_task(verdict)}
    for name in deltas | tasks:
        if sides := [each for each in tasks[name].conditions if each.condition in pair]:
            delta = deltas.get(name) or TaskDelta(name, *pair)
            yield TaskRow(tasks[name], delta, sum(side.errors for side in sides))
