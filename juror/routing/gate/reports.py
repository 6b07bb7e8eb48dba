"""A gate's verdict for people and programs: terminal, Markdown, JSON and a step summary."""

import json
import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from juror.errors import JurorError
from juror.files import write_atomically
from juror.report.markdown import escape, markdown_table
from juror.report.numbers import MISSING, counted
from juror.report.table import Table
from juror.routing.evaluation import Evaluation
from juror.routing.gate.decision import ReleaseVerdict
from juror.routing.gate.merge import MergeVerdict
from juror.routing.gate.records import GateAttempt, Regression, ReleaseCheck
from juror.routing.library import some
from juror.routing.tables import describe, failures_table, figure, metric_title, metrics_table

FORMAT_VERSION = 1
RESULTS = "results.jsonl"
_MOST_ROWS = 20
_QUALITY = ("hit_at_1", "recall_at_k", "mrr", "ndcg_at_k")
_ARMS = {"A": "A, frozen", "B": "B, positives", "C": "C, hard negatives"}
_STATUS = {True: "Passed", False: "FAILED", None: "Skipped"}


@dataclass(frozen=True)
class GateReport:
    verdict: MergeVerdict | ReleaseVerdict
    reason: str
    #: Each a title and its checks.
    checks: Sequence[tuple[str, Sequence[ReleaseCheck]]]
    tables: Sequence[Table]
    notes: Sequence[str]

    def document(self) -> dict[str, object]:
        gate = "merge" if isinstance(self.verdict, MergeVerdict) else "release"
        head = {"format_version": FORMAT_VERSION, "gate": gate}
        return head | self.verdict.model_dump(mode="json") | {"reason": self.reason}

    def markdown(self) -> str:
        blocks = [f"# {self.verdict.decision}", escape(self.reason)]
        for title, checks in self.checks:
            blocks += [f"## {escape(title)}", _listed([check_line(each) for each in checks])]
        blocks += map(markdown_table, self.tables)
        blocks += ["## Notes", _listed(self.notes)] if self.notes else []
        return "\n\n".join(blocks) + "\n"


def check_line(check: ReleaseCheck) -> str:
    return f"{_STATUS[check.passed]}: {check.message}"


def merge_report(verdict: MergeVerdict, evaluation: Evaluation) -> GateReport:
    failed = [check.name for check in verdict.checks if check.passed is False]
    made = counted(sum(check.passed is not None for check in verdict.checks), "check")
    outcome = f"failed {len(failed)} of {made}" if failed else f"passed {made}"
    if skipped := sum(check.passed is None for check in verdict.checks):
        outcome += f", and {skipped} more could not be made"
    tables = [
        metrics_table([evaluation]),
        _regressions_table("Regressions against the baseline's skills", verdict.regressions or ()),
        failures_table(evaluation),
    ]
    return GateReport(
        verdict,
        f"On {describe(evaluation)}, the router {verdict.router} {outcome}.",
        [("Checks", verdict.checks)],
        [_cut(table, RESULTS) for table in tables if table.rows],
        verdict.notes,
    )


def release_report(verdict: ReleaseVerdict) -> GateReport:
    attempts = [each for each in (verdict.pilot, verdict.blind) if each]
    top_k = verdict.thresholds.top_k if verdict.thresholds else 0
    tables = [table for each in attempts for table in _attempt_tables(each, top_k) if table.rows]
    notes = [*verdict.notes, *(f"{_name(a)}: {note}" for a in attempts for note in a.notes)]
    reason = verdict.reason
    if verdict.approved_model:
        model = shlex.quote(verdict.approved_model)
        reason += f" Use --router {verdict.router} --embedding-model {model}."
    checks = [(f"{_name(each)}: C against A", each.checks) for each in attempts]
    return GateReport(verdict, reason, checks, tables, notes)


def write_report(report: GateReport, results: str, folder: Path) -> None:
    """Hermes's three files, and the summary of the step if GitHub Actions is running this."""
    markdown = report.markdown()
    # First, since it is what marks the results as a gate's, which the next may replace.
    write_atomically(folder / "gate-report.json", json.dumps(report.document(), indent=2) + "\n")
    write_atomically(folder / RESULTS, results)
    write_atomically(folder / "gate-report.md", markdown)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(f"\n{markdown}")


def check_output_dir(folder: Path) -> None:
    """Before any work: the report must have somewhere to go, and replace only an earlier one."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = f"{folder}: cannot be made a folder: {error.strerror}"
        raise JurorError(f"{cause}. Name another with --output-dir.") from error
    if (folder / RESULTS).exists() and not (folder / "gate-report.json").exists():
        raise JurorError(
            f"{folder / RESULTS}: exists, and no gate wrote it. Name another --output-dir."
        )


def _attempt_tables(attempt: GateAttempt, top_k: int) -> Iterator[Table]:
    rows = []
    for arm, label in _ARMS.items():
        seeds = [each for each in attempt.figures if each.arm == arm]
        groups = [(f"{label}, seed {each.seed}", [each]) for each in seeds]
        for name, group in groups + [(f"{label}, mean", seeds)] * (len(seeds) > 1):
            hits = sum(each.negative_hits for each in group)
            out_of = sum(each.tasks_with_negatives for each in group)
            means = [figure(fmean(getattr(each, m) for each in group)) for m in _QUALITY]
            rows.append([name, *means, f"{hits / out_of:.3f} ({hits}/{out_of})"])
    header = ["model", *(metric_title(m, top_k) for m in (*_QUALITY, "negative_hit_rate"))]
    caption = f"{counted(attempt.tasks, 'task')}, {attempt.tasks_with_gold:,} with a gold skill."
    yield Table(f"{_name(attempt)}: every model", header, rows, caption)
    deltas = [
        [
            metric_title(metric, top_k),
            figure(each.delta, "+.3f"),
            MISSING if each.ci_low is None else f"{each.ci_low:+.3f} to {each.ci_high:+.3f}",
        ]
        for metric, each in attempt.deltas.items()
    ]
    caption = "Paired by task, and averaged over seeds. The intervals decide nothing."
    yield Table(f"{_name(attempt)}: C minus A", ["metric", "mean", "95% interval"], deltas, caption)
    regressions = _regressions_table(f"{_name(attempt)}: regressions", attempt.regressions)
    yield _cut(regressions, "gate-report.json")


def _regressions_table(title: str, regressions: Sequence[Regression]) -> Table:
    rows = [
        [
            each.task if each.seed is None else f"{each.task}, seed {each.seed}",
            some(each.new_negatives) or MISSING,
            some(each.lost_gold) or MISSING,
        ]
        for each in regressions
    ]
    return Table(title, ["task", "new negatives", "lost gold"], rows, text_columns=3)


def _cut(table: Table, whole: str) -> Table:
    if (more := len(table.rows) - _MOST_ROWS) <= 0:
        return table
    caption = f"{counted(more, 'more row')} in {whole}."
    return Table(table.title, table.header, table.rows[:_MOST_ROWS], caption, table.text_columns)


def _name(attempt: GateAttempt) -> str:
    return attempt.stage.capitalize()


def _listed(lines: Sequence[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines)
