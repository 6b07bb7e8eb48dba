"""A scoring in a terminal."""

from pathlib import Path

from rich.console import Console

from juror.cli.output import console, warn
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
_TITLE = 70
#: A property above this percentile is not weak, even if it is the skill's weakest.
_TYPICAL = 50


def print_scoring(scoring: ScoredSet, *, full: bool) -> None:
    out = console()
    if full or not scoring.run_id:
        print_table(out, scores.scores_table(scoring))
    if scoring.run_id:
        _print_uplift(out, scoring)
        return
    remarkable = [each for each in scoring.skills if each.weakest or each.warnings or each.advice]
    remarkable.sort(key=_urgency)
    for skill in remarkable if full else remarkable[:_DETAILED]:
        _print_details(out, skill)
    out.print()
    if not full and (more := len(remarkable) - _DETAILED) > 0:
        say(out, f"--full has the details of {counted(more, 'more skill')}.", "dim")
    if scoring.backbone:
        say(out, scores.NOT_EVIDENCE, "dim")


def print_verdict(scoring: ScoredSet, threshold: Threshold, unread: int, *, stderr: bool) -> bool:
    """Say who falls short, and return whether none does."""
    out = console(stderr=stderr)
    short = [(each, why) for each in scoring.skills if (why := threshold.shortfalls(each))]
    for skill, reasons in short:
        say(out, f"{skill.path}: {'; '.join(reasons)}.")
    if unread:
        say(out, f"{counted(unread, 'folder')} that may hold a skill could not be scored.")
    total = counted(len(scoring.skills), "skill")
    passed = not short and not unread
    tally = f"{len(scoring.skills) - len(short):,} of {total} with {threshold}."
    say(out, f"{'Passed' if passed else 'Failed'}: {tally}", f"bold {'green' if passed else 'red'}")
    return passed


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


def _urgency(skill: ScoredSkill) -> tuple[bool, float]:
    lowest = skill.percentiles[skill.weakest] if skill.weakest else None
    return not (skill.violations or skill.warnings), 100 if lowest is None else lowest


def _print_details(out: Console, skill: ScoredSkill) -> None:
    def item(text: str, style: str = "", depth: int = 1) -> None:
        out.print("  " * depth + one_line(text), style=style, soft_wrap=True)

    out.print()
    say(out, str(Path(skill.path) / ENTRY), "bold")
    for text in skill.warnings:
        item(f"Warning: {text}", "yellow")
    for remark in skill.violations:
        item(f"A1, line {remark.line}: {remark.message}.", "red")
    for remark in skill.advice:
        item(f"Advice, line {remark.line}: {remark.message}.")
    if skill.weakest and (reached := skill.percentiles[skill.weakest]) is not None:
        metric = METRICS[skill.weakest]
        advice = metric.advice if reached < _TYPICAL else "That is above the typical skill."
        place = scores.percentile_text(reached)
        item(f"Weakest: {metric.id} {metric.name}, at percentile {place}. {advice}")
        for drag in skill.sections[metric.id]:
            title = drag.title if len(drag.title) <= _TITLE else f"{drag.title[:_TITLE]}..."
            item(f"Pulled down by {drag.lines} ({drag.effect:+.2f} SD): {title}", depth=2)
