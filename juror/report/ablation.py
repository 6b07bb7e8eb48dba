"""An ablation's results in words."""

from collections.abc import Sequence
from dataclasses import replace

from juror.report.numbers import MISSING, change, counted, interval, points
from juror.report.table import Table
from juror.stats.ablation import PartVerdict
from juror.store.ablations import PartResult
from juror.store.expectations import SkillLoads
from juror.store.results import Results

SUBSETS = "subsets"


def as_one_condition(results: Results) -> Results:
    """Nearly every trial has a subset of its own, and no two subsets are to be compared."""
    results.run.conditions = [SUBSETS]
    trials = [replace(each, condition=SUBSETS) for each in results.trials]
    loaded, graded = (sum(getattr(e, name) for e in results.loads) for name in ("loaded", "trials"))
    loads = [SkillLoads(SUBSETS, loaded, graded)] if graded else []
    return replace(
        results, trials=trials, variants=[], files=[], expectations=[], loads=loads, offers={}
    )


def part_name(part: PartResult) -> str:
    return part.path if part.heading is None else part.heading or "(the opening text)"


def verdict_words(part: PartResult) -> str:
    return (
        "never shown" if part.seen == 0 and part.verdict == PartVerdict.UNDECIDED else part.verdict
    )


def parts_table(parts: Sequence[PartResult]) -> Table:
    rows: list[list[str]] = []
    for part in parts:
        rows += [] if [part.skill] in rows else [[part.skill]]
        seen = MISSING if part.seen is None else f"{part.seen}/{part.kept}"
        effect = [change(part.effect), interval(part.ci_low, part.ci_high)]
        rows.append([part_name(part), verdict_words(part), f"{part.tokens:,}", *effect, seen])
    header = ["", "Verdict", "Tokens", "Effect", "95% interval", "Seen"]
    caption = (
        "The effect is the reward, in points, that keeping a part adds. Seen counts the trials "
        "that opened its file, of those that had it. Verdicts allow for the number of parts, and "
        "intervals do not."
    )
    return Table("Parts", header, rows, caption, text_columns=2)


def summarise_parts(parts: Sequence[PartResult], margin: float) -> str:
    groups: dict[str, list[PartResult]] = {}
    for words in (*PartVerdict, "never shown"):
        if found := [part for part in parts if verdict_words(part) == words]:
            within = f" within {points(margin)}" if words == PartVerdict.DISPENSABLE else ""
            groups[words + within] = found
    shown = (
        f"{len(found)} {words} ({counted(sum(part.tokens for part in found), 'token')})"
        for words, found in groups.items()
    )
    return f"Of {counted(len(parts), 'part')}, on these tasks: {', '.join(shown)}."
