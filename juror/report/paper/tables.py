"""A study's tables: each run's own, as the terminal shows them but never cut, and its verdicts."""

from collections.abc import Iterator
from dataclasses import replace

from juror.report.metrics import Unit
from juror.report.numbers import MISSING, change, format_value, interval, p_text
from juror.report.paper.sentences import name_comparison
from juror.report.paper.study import Study, public_name
from juror.report.table import Table
from juror.report.tables import report_tables, study_tables


def paper_tables(study: Study, *, full: bool = False) -> Iterator[Table]:
    """``full`` adds the tables by group of tasks and by file."""
    # The table of verdicts has each run's effect, so of the study's own only the rest is needed.
    across = [_runs(study), _triggering(study), _verdicts(study), *study_tables(study.report)[1:]]
    yield from (table for table in across if table.rows)
    for run in study.runs:
        for table in report_tables(replace(run.report, study=None), full=True, brief=not full):
            yield replace(table, title=run.titled(table.title))


def _runs(study: Study) -> Table:
    rows = [
        [
            public_name(each.run.model or MISSING),
            public_name(each.run.agent or MISSING),
            f"{sum(bool(task.conditions) for task in each.report.tasks):,}",
            f"{sum(condition.trials for condition in each.report.conditions):,}",
            f"{sum(condition.errors for condition in each.report.conditions):,}",
        ]
        for each in study.runs
        if each.name
    ]
    return Table("Runs", ["Model", "Agent", "Tasks", "Trials", "Errors"], rows, text_columns=2)


def _triggering(study: Study) -> Table:
    def cells(rate: float | None, limits: tuple[float, float] | None) -> list[str]:
        return [format_value(rate), " to ".join(map(format_value, limits)) if limits else MISSING]

    rows = [
        [
            run.titled(each.condition),
            *cells(each.recall, each.recall_interval),
            *cells(each.false_trigger_rate, each.false_trigger_interval),
        ]
        for run in study.runs
        for each in run.report.triggers
    ]
    header = ["", "Recall", "95% interval", "False triggers", "95% interval"]
    return Table("Triggering", header, rows, "Each rate is a mean of the queries' rates.")


def _verdicts(study: Study) -> Table:
    metric = study.report.verdict_metric
    unit = metric.unit
    rows: list[list[str]] = []
    for run in study.runs:
        rows += [[run.name]] if run.name and run.report.verdicts else []
        for verdict in run.report.verdicts:
            name = name_comparison(verdict)
            name += "" if verdict.primary else " (secondary)"
            each = run.report.basis_of(verdict)
            if verdict.withheld:
                rows.append([name, "no verdict", *[MISSING] * 5])
                continue
            figures = [change(each.delta, unit), interval(each.ci_low, each.ci_high, unit)]
            counts = [f"{each.tasks:,}", f"{each.pairs:,}"]
            rows.append([name, verdict.decision, *figures, p_text(each.p_holm), *counts])
    caption = (
        f"Differences in {metric.words}{', in points' if unit is Unit.FRACTION else ''}. "
        f"The margin of equivalence is {metric.share_in_words(study.report.margin)}."
    )
    header = ["", "Verdict", "Delta", "95% interval", "Holm p", "Tasks", "Pairs"]
    return Table("Verdicts", header, rows, caption, text_columns=2)
