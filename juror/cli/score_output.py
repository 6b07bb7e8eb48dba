"""A scoring in a terminal."""

from heapq import nlargest
from pathlib import Path

from rich.console import Console

from juror.cli.output import console, warn
from juror.quality.inspection import Inspection
from juror.quality.metrics import METRICS
from juror.quality.threshold import Threshold
from juror.report import scores
from juror.report.numbers import counted
from juror.report.terminal import print_table, say
from juror.report.text import one_line
from juror.skills.load import ENTRY
from juror.store.scored import ScoredSet, ScoredSkill

_DETAILED = 10
_WARNINGS = 20
#: Of a skill that is not shown in full.
_LARGEST_PARTS = 3

_Inspected = list[tuple[ScoredSkill, Inspection]]


def print_scoring(scoring: ScoredSet, inspected: _Inspected, *, full: bool) -> None:
    out = console()
    if full or not scoring.run_id:
        print_table(out, scores.scores_table(scoring))
    if scoring.run_id:
        _print_uplift(out, scoring)
        return
    full = full or len(inspected) == 1
    ranked = sorted(inspected, key=lambda each: _urgency(*each))
    for skill, inspection in ranked if full else ranked[:_DETAILED]:
        _print_details(out, skill, inspection, full=full)
    out.print()
    if defects := [len(each.defects) for _, each in inspected if each.defects]:
        say(out, f"{counted(sum(defects), 'defect')} in {counted(len(defects), 'skill')}.", "red")
    if not full:
        more = len(ranked) - _DETAILED
        rest = f", and the details of {counted(more, 'more skill')}" if more > 0 else ""
        say(out, f"--full has each section's tokens{rest}.", "dim")
    for text in scoring.notes:
        say(out, text, "dim")
    if scoring.backbone:
        say(out, scores.NOT_EVIDENCE, "dim")


def print_verdict(skills: _Inspected, threshold: Threshold, unread: int, *, stderr: bool) -> bool:
    """Say who falls short, and return whether none does."""
    out = console(stderr=stderr)
    short = [(each[0], why) for each in skills if (why := threshold.shortfalls(*each))]
    for skill, reasons in short:
        say(out, f"{skill.path}: {'; '.join(reasons)}.")
    if unread:
        say(out, f"{counted(unread, 'folder')} that may hold a skill could not be scored.")
    total = counted(len(skills) + unread, "skill")
    if failed := len(short) + unread:
        say(out, f"Failed: {failed:,} of {total} fell short. Each needs {threshold}.", "bold red")
    else:
        say(out, f"Passed: {len(skills):,} of {total} with {threshold}.", "bold green")
    return not failed


def warn_of(messages: list[str]) -> None:
    for message in messages[:_WARNINGS]:
        warn(message)
    if len(messages) > _WARNINGS:
        warn(f"and {len(messages) - _WARNINGS:,} more.")


def _print_uplift(out: Console, scoring: ScoredSet) -> None:
    for table in scores.uplift_tables(scoring):
        print_table(out, table)
    out.print()
    for text in scoring.warnings:
        say(out, f"Warning: {text}", "yellow")
    for text in scoring.notes:
        say(out, f"Note: {text}")
    say(out, f"Run {scoring.run_id}: {scores.uplift_verdict(scoring)}", "bold")


def _urgency(skill: ScoredSkill, inspection: Inspection) -> tuple[bool, float]:
    lowest = skill.percentiles[skill.weakest] if skill.weakest else None
    has_faults = skill.violations or skill.warnings or inspection.defects
    return not (has_faults or skill.advice), 100 if lowest is None else lowest


def _print_details(out: Console, skill: ScoredSkill, inspection: Inspection, *, full: bool) -> None:
    def item(text: str, style: str = "") -> None:
        out.print("  " + one_line(text), style=style, soft_wrap=True)

    out.print()
    say(out, str(Path(skill.path) / ENTRY), "bold")
    for text in skill.warnings:
        item(f"Warning: {text}", "yellow")
    for remark in skill.violations:
        item(f"A1, line {remark.line}: {remark.message}.", "red")
    for defect in inspection.defects or []:
        place = defect.path if defect.line is None else f"{defect.path}, line {defect.line}"
        item(f"{place}: {defect.message}.", "red")
    for remark in skill.advice:
        item(f"Advice, line {remark.line}: {remark.message}.")
    if skill.weakest and (reached := skill.percentiles[skill.weakest]) is not None:
        metric = METRICS[skill.weakest]
        place = scores.percentile_text(reached)
        item(f"Weakest: {metric.id} {metric.name}, at percentile {place}.")
    if parts := inspection.parts:
        entry = sum(part.tokens for part in parts if part.heading is not None)
        others = sum(part.tokens for part in parts) - entry
        sizes = f"Tokens: about {entry:,} in {ENTRY}, and {others:,} in references and helpers."
        item(sizes if full else f"{sizes} The largest parts:")
        for part in parts if full else nlargest(_LARGEST_PARTS, parts, lambda each: each.tokens):
            name = part.path if part.heading is None else part.heading or "(the opening)"
            out.print(f"  {part.tokens:>8,}  {one_line(name)}", soft_wrap=True)
