"""The report as tables of text, which the terminal and Markdown both show."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from juror.report.ablation import parts_table
from juror.report.expectations import expectation_table
from juror.report.metrics import PASS_RATE, Dimension, Metric, Unit
from juror.report.model import Report, RunInfo, Summary, TaskDelta, Verdict
from juror.report.notes import HEURISTIC
from juror.report.numbers import MISSING, change, counted, format_value, interval, p_text
from juror.report.table import Table
from juror.report.triggers import describe_rates, query_table
from juror.report.verdicts import describe_scope
from juror.store.results import FileUse

_MOST_TASKS = 100
_MOST_GROUPS = 20
_MOST_FILES = 40
_MOST_DIFFERENCES = 6
#: Further conditions go in a further table. Half as many fit if their names are long.
_CONDITIONS_ACROSS = 6
#: A longer name over a column of figures would squeeze the labels of the rows.
_LONGEST_HEADING = 12


def describe_run(report: Report) -> list[str]:
    """What was run, and what it cost, in a line or two."""
    trials = sum(each.trials for each in report.conditions)
    tasks = sum(bool(task.conditions) for task in report.tasks)
    lines = [_describe(report.run)]
    if report.against:
        lines.append(f"Against run {report.against.id}: {_describe(report.against)}")
    size, spend = f"{counted(trials, 'trial')} of {counted(tasks, 'task')}", report.spend
    if spend.agent_usd is not None:
        whose = "this run's" if report.against else "the"
        least = "at least " if spend.unpriced_attempts else ""
        size += f"; {whose} agent cost {least}{format_value(spend.agent_usd, Unit.USD)}"
    if spend.judge_calls:
        cost = (
            "an unknown sum" if spend.judge_usd is None else format_value(spend.judge_usd, Unit.USD)
        )
        size += f"; judging cost {cost}"
    if spend.other_usd:
        size += f"; grading and all else cost {format_value(spend.other_usd, Unit.USD)}"
    return [*lines, size, *(describe_rates(each).rstrip(".") for each in report.triggers)]


def _describe(run: RunInfo) -> str:
    suite = f"{run.suite} at {run.suite_commit[:12]}" if run.suite_commit else run.suite
    facts = {"agent": run.agent, "model": run.model, "uptake by": run.judge}
    if run.pass_mark not in (None, 1):
        facts["pass mark"] = f"{run.pass_mark:g}"
    source = "Imported from" if run.origin == "import" else "Suite"
    return ", ".join([f"{source} {suite}", *(f"{k} {v}" for k, v in facts.items() if v)])


def report_tables(report: Report, *, full: bool = False, brief: bool = False) -> list[Table]:
    """Unless ``full``, long tables are cut and secondary comparisons show one metric alone.

    ``brief`` leaves out the tables by group and by file.
    """
    detailed = [verdict for verdict in report.verdicts if full or verdict.primary]
    most = None if full else _MOST_TASKS
    tables = [
        parts_table(report.parts),
        query_table(report.triggers, most),
        expectation_table(report, most),
        *condition_tables(report),
    ]
    for verdict in detailed:
        tables += [
            _contrasts(report, verdict),
            task_delta_table(report, verdict).shortened(None if full else _MOST_TASKS),
        ]
        if not brief:
            tables.append(
                breakdown_table(report, verdict).shortened(None if full else _MOST_GROUPS)
            )
    if not report.verdicts:
        tables.append(_tasks(report).shortened(None if full else _MOST_TASKS))
    if not brief:
        tables.append(_files(report).shortened(None if full else _MOST_FILES))
    tables += [comparison_table(report), *study_tables(report)]
    return [table for table in tables if table.rows]


def metric_label(report: Report, metric: Metric) -> str:
    guessed = metric.judged and HEURISTIC in report.judges
    return f"{metric.label} (heuristic)" if guessed else metric.label


def condition_tables(report: Report) -> Iterator[Table]:
    long = any(len(each.condition) > _LONGEST_HEADING for each in report.conditions)
    across = _CONDITIONS_ACROSS // 2 if long else _CONDITIONS_ACROSS
    for start in range(0, len(report.conditions), across):
        columns = slice(start, start + across)
        shown = report.conditions[columns]
        rows: list[list[str]] = []
        for dimension in Dimension:
            part = [
                [metric_label(report, m), *(format_value(c.values[m.name], m.unit) for c in shown)]
                for m in report.metrics
                if m.dimension is dimension
            ]
            if dimension is Dimension.OUTCOME and _is_scored(report):
                part.insert(0, ["Passed", *map(passes, shown)])
                part.insert(1, ["Errors", *(f"{each.errors:,}" for each in shown)])
                part.insert(2, ["Retries", *(f"{each.retries:,}" for each in shown)])
                part += _pass_k_rows(report, columns)
                part += [
                    [f"Flagged {flag}", *(f"{each.flags.get(flag, 0):,}" for each in shown)]
                    for flag in sorted({flag for each in report.conditions for flag in each.flags})
                ]
            rows += [[dimension.heading], *part] if part else []
        yield Table("By condition", ["", *(each.condition for each in shown)], rows)


def _pass_k_rows(report: Report, columns: slice) -> list[list[str]]:
    """At the largest k that leaves no task out, so that the rows can be read with the pass rate."""
    by_k = [
        {each.k: each for each in condition.pass_k if each.tasks == condition.pass_k[0].tasks}
        for condition in report.conditions
    ]
    k = min((max(found) for found in by_k if found), default=1)
    if k == 1:
        return []
    shown = [found.get(k) for found in by_k[columns]]
    return [
        [
            f"pass@{k} (any of {k})",
            *(format_value(each.pass_at_k if each else None) for each in shown),
        ],
        [
            f"pass^{k} (all of {k})",
            *(format_value(each.pass_hat_k if each else None) for each in shown),
        ],
    ]


def comparison_table(report: Report) -> Table:
    """Every comparison, on the metric that the verdicts rest on."""
    metric = report.verdict_metric
    rows = [
        [
            f"{each.condition} - {each.baseline}",
            change(each.delta, metric.unit),
            interval(each.ci_low, each.ci_high, metric.unit),
            p_text(each.p_value),
            p_text(each.p_holm),
            f"{each.pairs:,}",
            f"{verdict.lost.errors}, {verdict.lost.baseline_errors}",
        ]
        for verdict in report.verdicts
        if not verdict.withheld and (each := report.basis_of(verdict))
    ]
    lost, caption = "Errors", "Errors are those of the two conditions, in the order named."
    if not metric.bounds:
        lost = "Missing"
        caption = "Missing counts each condition's errors and unknown values, in the order named."
    header = ["", "Delta", "95% interval", "p", "Holm p", "Pairs", lost]
    return Table(metric.title, header, rows, caption=caption)


def study_tables(report: Report) -> list[Table]:
    """The effect with each agent or model of a study, and how those effects differ."""
    if not report.study:
        return []
    metric = report.verdict_metric
    unit = metric.unit
    effects = [
        [
            f"{each.name}: {each.condition} - {each.baseline}",
            change(each.delta, unit),
            interval(each.ci_low, each.ci_high, unit),
            f"{each.pairs:,}",
            each.decision,
        ]
        for each in report.study.effects
    ]
    differences = [
        [
            f"{each.second} - {each.first}: {each.condition} - {each.baseline}",
            change(each.delta),
            interval(each.ci_low, each.ci_high),
            p_text(each.p_holm),
            f"{each.tasks:,}",
        ]
        for each in report.study.differences
    ]
    in_points = f"in {report.study.unit}"
    return [
        Table(
            f"{metric.metric.label}, by agent and model",
            ["", "Delta", "95% interval", "Pairs", "Verdict"],
            effects,
        ),
        Table(
            f"Differences between the effects, {in_points}",
            ["", "Delta", "95% interval", "Holm p", "Tasks"],
            differences,
            caption="One effect being decided and another not does not show that they differ.",
        ),
    ]


def study_sentences(report: Report) -> list[str]:
    """Each run's verdict by name, then the differences. Of many, only those that are shown."""
    if not report.study:
        return []
    differences = report.study.differences
    few = len(differences) <= _MOST_DIFFERENCES
    shown = [each for each in differences if few or each.differs]
    return [each.sentence for each in report.study.effects] + [each.sentence for each in shown]


def _contrasts(report: Report, verdict: Verdict) -> Table:
    rows: list[list[str]] = []
    for dimension in Dimension:
        part = [
            [
                metric_label(report, metric),
                change(each.delta, metric.unit),
                interval(each.ci_low, each.ci_high, metric.unit),
                p_text(each.p_value),
                f"{each.wins}/{each.ties}/{each.losses}",
            ]
            for metric in report.metrics
            if metric.dimension is dimension
            and (each := report.contrast(verdict.baseline, verdict.condition, metric.name))
            and each.pairs
        ]
        rows += [[dimension.heading], *part] if part else []
    basis = report.basis_of(verdict)
    caption = (
        "Shares are in points, and p is not corrected. +/=/- counts the tasks where the value "
        "rose, stayed and fell."
    )
    if basis.pairs:
        caption = f"Intervals cover {describe_scope(basis.covers, basis.tasks)}. {caption}"
    header = ["", "Delta", "95% interval", "p", "+/=/-"]
    return Table(_title(verdict), header, rows, caption=caption)


def task_delta_table(report: Report, verdict: Verdict, *, losses_only: bool = False) -> Table:
    key, metric = (verdict.baseline, verdict.condition), report.verdict_metric
    deltas = [] if verdict.withheld else report.by_task(verdict)
    if losses_only:
        deltas = [each for each in deltas if metric.gain(each.effect) < 0]
    # Where the table may be cut, the largest changes either way must be what is left.
    if losses_only or len(deltas) > _MOST_TASKS:
        deltas.sort(key=lambda each: (-abs(each.metric_delta or 0), each.task))
    files = any(each.resources_delta is not None for each in deltas)
    names = key if max(map(len, key)) <= _LONGEST_HEADING else ("Baseline", "Condition")
    header = ["Task", *names, "Delta", "95% interval", *(["Files"] if files else [])]
    rows = [_task_row(each, metric.unit)[: len(header)] for each in deltas]
    caption = task_caption(report, verdict)
    if files:
        caption += " Files is the change in resources touched."
    return Table(
        _title(verdict, "tasks that lost" if losses_only else "by task"),
        header,
        rows,
        caption=caption,
    )


def task_caption(report: Report, verdict: Verdict) -> str:
    metric, valid = report.verdict_metric, f"valid {'pairs' if verdict.matched else 'trials'}"
    shown = (
        f"Passes of {valid}" if metric.name == PASS_RATE else f"{metric.metric.label} in {valid}"
    )
    return f"{shown}, and the delta{' in points' if metric.unit is Unit.FRACTION else ''}."


def task_sides(delta: TaskDelta, unit: Unit) -> list[str]:
    """The baseline's value and the condition's. A pass rate reads as ``3/5``."""
    if delta.metric != PASS_RATE:
        return [format_value(delta.baseline_mean, unit), format_value(delta.mean, unit)]
    rates = ((delta.baseline_pass_rate, delta.baseline_trials), (delta.pass_rate, delta.trials))
    return [MISSING if rate is None else f"{rate * n:.0f}/{n}" for rate, n in rates]


def _task_row(delta: TaskDelta, unit: Unit) -> list[str]:
    return [
        delta.task,
        *task_sides(delta, unit),
        change(delta.metric_delta, unit),
        interval(delta.metric_ci_low, delta.metric_ci_high, unit),
        change(delta.resources_delta, Unit.COUNT),
    ]


def _tasks(report: Report) -> Table:
    names = (PASS_RATE, report.metric, "cost_usd", "resources_touched", "uptake_events")
    metrics = [metric for metric in report.metrics if metric.name in names]
    rows = [
        [
            task.task,
            f"{cell.trials:,}",
            *(format_value(cell.values[m.name], m.unit) for m in metrics),
        ]
        for task in report.tasks
        for cell in task.conditions
    ]
    return Table("By task", ["Task", "Trials", *(metric_label(report, m) for m in metrics)], rows)


def breakdown_table(report: Report, verdict: Verdict) -> Table:
    key, metric = (verdict.baseline, verdict.condition), report.verdict_metric
    groups = [each for each in report.breakdowns if (each.baseline, each.condition) == key]
    rows = [
        [
            f"{each.by} {each.group}",
            str(each.tasks),
            change(each.delta, metric.unit),
            interval(each.ci_low, each.ci_high, metric.unit),
            f"{each.covers}".removesuffix("_tasks"),
        ]
        for each in sorted(groups, key=lambda each: (each.by, -each.tasks))
    ]
    header = ["Group", "Tasks", "Delta", "95% interval", "Covers"]
    caption = f"{metric.title}. Not corrected for the number of groups: leads, not findings."
    return Table(_title(verdict, "by group"), header, rows, caption=caption)


def _files(report: Report) -> Table:
    uses: dict[tuple[str, str, bool, str], list[FileUse]] = defaultdict(list)
    for use in report.files:
        uses[use.skill, use.condition, use.role != "root", use.path].append(use)
    outcomes = []
    if any(use.used is not None for use in report.files):
        rare = [o for o in ("routed", "unjudged") if any(getattr(u, o) for u in report.files)]
        outcomes = ["used", "unused", "misapplied", *rare]
    groups = defaultdict(list)
    for (skill, condition, _, path), each in sorted(uses.items()):
        opened, trials = sum(use.opened for use in each), sum(use.trials for use in each)
        if opened or each[0].role != "asset":
            totals = [_total([getattr(use, outcome) for use in each]) for outcome in outcomes]
            groups[f"{skill} under {condition}"].append([path, f"{opened}/{trials}", *totals])
    rows = [row for heading, files in groups.items() for row in ([heading], *files)]
    caption = "Counts of trials. Assets that no trial opened are left out."
    if "routed" in outcomes:
        caption += " A file that routed only led to another."
    if HEURISTIC in report.judges:
        caption += " Use is the heuristic's guess."
    header = ["File", "Opened", *map(str.capitalize, outcomes)]
    return Table("By file", header, rows, caption=caption)


def _total(counts: Sequence[int | None]) -> str:
    known = [count for count in counts if count is not None]
    return str(sum(known)) if known else MISSING


def _is_scored(report: Report) -> bool:
    return all(note.kind != "unscored" for note in report.notes)


def _title(verdict: Verdict, part: str = "") -> str:
    return f"{verdict.condition} against {verdict.baseline}{part and f', {part}'}"


def passes(summary: Summary) -> str:
    verdicts = summary.passed + summary.failed
    return f"{summary.passed:,}/{verdicts:,}" if verdicts else MISSING
