"""What an author wants from a run of evals: each expectation, before and after the edit."""

from collections.abc import Iterator
from dataclasses import dataclass

from juror.report.metrics import Unit
from juror.report.model import Report
from juror.report.numbers import MISSING, counted, format_value
from juror.report.table import Table
from juror.report.triggers import describe_rates
from juror.store.expectations import ExpectationCount

#: An expectation is called fixed or broken if the share of trials that meet it moves this far.
_LARGE_CHANGE = 0.5
_LONGEST_TEXT = 64


@dataclass(frozen=True)
class ExpectationRow:
    task: str
    text: str
    scored: bool
    #: By condition.
    counts: dict[str, ExpectationCount]
    #: ``fixed``, ``broke``, ``always``, ``never``, or empty.
    change: str

    def cell(self, condition: str) -> str:
        count = self.counts.get(condition)
        return f"{count.met}/{count.graded}" if count else MISSING


def expectation_rows(report: Report) -> list[ExpectationRow]:
    grouped: dict[tuple[str, str, bool], dict[str, ExpectationCount]] = {}
    for each in report.expectations:
        grouped.setdefault((each.task, each.expectation, each.scored), {})[each.condition] = each
    return [
        ExpectationRow(*key, counts, _change(report, counts)) for key, counts in grouped.items()
    ]


def _change(report: Report, counts: dict[str, ExpectationCount]) -> str:
    shares = {condition: each.met / each.graded for condition, each in counts.items()}
    if len(shares) > 1 and set(shares.values()) in ({0}, {1}):
        return "always" if 1 in shares.values() else "never"
    for verdict in report.verdicts[:1]:
        if verdict.baseline in shares and verdict.condition in shares:
            moved = round(shares[verdict.condition] - shares[verdict.baseline], 9)
            return "" if abs(moved) < _LARGE_CHANGE else "fixed" if moved > 0 else "broke"
    return ""


def expectation_table(report: Report, most: int | None = None) -> Table:
    """With more than ``most`` rows, those that changed are kept first."""
    conditions, rows = [each.condition for each in report.conditions], expectation_rows(report)
    order = ["broke", "fixed", "never", "", "always"]
    kept = sorted(range(len(rows)), key=lambda at: order.index(rows[at].change))[:most]
    lines: list[list[str]] = []
    for row in (rows[at] for at in sorted(kept)):
        if [row.task] not in lines:
            lines.append([row.task])
        text = " ".join(row.text.split())
        if most and len(text) > _LONGEST_TEXT:
            text = f"{text[: _LONGEST_TEXT - 3]}..."
        text += "" if row.scored else " (not scored)"
        lines.append([text, *map(row.cell, conditions), row.change])
    return Table("Expectations met", ["", *conditions, ""], lines, caption(report, rows, len(kept)))


def caption(report: Report, rows: list[ExpectationRow], shown: int) -> str:
    changes, parts = [row.change for row in rows], []
    if {"fixed", "broke"} & set(changes):
        first = report.verdicts[0]
        parts.append(
            f"Fixed or broke: from {first.baseline} to {first.condition}, half the trials or more "
            "changed. With few trials that can be chance."
        )
    if alike := changes.count("always") + changes.count("never"):
        parts.append(
            f"{counted(alike, 'expectation')} told no conditions apart: always or never met."
        )
    if shown < len(rows):
        parts.append(f"{counted(len(rows) - shown, 'more row')} in `juror report --full`.")
    return " ".join(parts)


def summary_lines(report: Report) -> Iterator[str]:
    """How well each condition did, whether the skill was loaded, and the cost."""

    def by_condition(metric: str, unit: Unit) -> str:
        values = ((each.condition, each.values.get(metric)) for each in report.conditions)
        return ", ".join(
            f"{name} {format_value(it, unit)}" for name, it in values if it is not None
        )

    yield from map(describe_rates, report.triggers)
    if report.expectations:
        yield f"Share met: {by_condition('mean_reward', Unit.FRACTION)}"
    place = {each.condition: at for at, each in enumerate(report.conditions)}
    if loads := sorted(report.loads, key=lambda each: place.get(each.condition, 0)):
        shown = ", ".join(f"{each.condition} {each.loaded}/{each.trials}" for each in loads)
        yield f"Skill loaded: {shown}"
    if report.spend.total_usd is not None:
        least = "at least " if report.spend.unpriced_attempts else ""
        a_trial = by_condition("cost_usd", Unit.USD)
        total = f"Cost: {least}{format_value(report.spend.total_usd, Unit.USD)} in all"
        yield f"{total}. One trial's agent cost: {a_trial}" if a_trial else total
