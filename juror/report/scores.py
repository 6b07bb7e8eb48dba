"""A scoring as tables of text, which the terminal and the page both show."""

import math
from collections import Counter

from juror.report.numbers import MISSING, counted, p_text
from juror.report.table import Table
from juror.store.scored import ScoredSet, ScoredSkill, Uplift

NOT_EVIDENCE = "A higher score is not evidence that a skill helps: only trials show that."
_ALPHA = 0.05


def percentile_text(value: float | None) -> str:
    # Rounded down, so that none that misses a threshold seems to reach it.
    return MISSING if value is None else str(math.floor(value))


def format_text(skill: ScoredSkill) -> str:
    if skill.scores["A1"] is None:
        return MISSING
    return counted(len(skill.violations), "fault") if skill.violations else "ok"


def legend(scoring: ScoredSet) -> str:
    names = ", ".join(f"{metric} {name}" for metric, name in scoring.metrics.items())
    if not scoring.backbone:
        return f"{names}."
    scale = "Figures are percentiles among the skills that the directions were calibrated on"
    return f"{names}. {scale} ({scoring.backbone}); 50 is typical."


def labels(skills: list[ScoredSkill]) -> list[str]:
    """Names, or paths where the names would not tell skills apart."""
    names = Counter(skill.name for skill in skills)
    return [skill.name if names[skill.name] == 1 else skill.path for skill in skills]


def scores_table(scoring: ScoredSet) -> Table:
    learned = list(scoring.metrics)[1:]
    if scoring.run_id:
        names = [f"{skill.task}, {skill.condition}: {skill.name}" for skill in scoring.skills]
    else:
        names = labels(scoring.skills)
    rows = [
        [
            name,
            format_text(skill),
            *(percentile_text(skill.percentiles[metric]) for metric in learned),
            skill.weakest or MISSING,
        ]
        for name, skill in zip(names, scoring.skills, strict=True)
    ]
    title = f"Scores of {counted(len(rows), 'skill')}"
    return Table(title, ["Skill", *scoring.metrics, "Weakest"], rows, legend(scoring))


def change_table(before: ScoredSkill, after: ScoredSkill, names: dict[str, str]) -> Table:
    rows = [[f"A1 {names['A1']}", format_text(before), format_text(after), MISSING]]
    for metric in list(names)[1:]:
        was, now = before.scores[metric], after.scores[metric]
        places = (percentile_text(skill.percentiles[metric]) for skill in (before, after))
        change = MISSING if was is None or now is None else f"{now - was:+.2f}"
        rows.append([f"{metric} {names[metric]}", *places, change])
    return Table("Scores, from 0 to 100", ["Metric", "Before", "After", "Change in SD"], rows)


def uplift_tables(scoring: ScoredSet) -> list[Table]:
    return [
        Table(
            f"Scores and the uplift of {condition} over {baseline}",
            ["Metric", "r", "95% interval", "p (Holm)", "Tasks", "Groups"],
            [
                _uplift_row(each, scoring.metrics[each.metric])
                for each in scoring.correlations
                if (each.baseline, each.condition) == (baseline, condition)
            ],
        )
        for baseline, condition in dict.fromkeys(
            (each.baseline, each.condition) for each in scoring.correlations
        )
    ]


def uplift_verdict(scoring: ScoredSet) -> str:
    tested = [each for each in scoring.correlations if each.p_holm is not None]
    if not tested:
        return "This run cannot tell whether any score goes with uplift."
    allowing = f"allowing for {counted(len(tested), 'comparison')}"
    shown = [
        f"{'higher' if each.r > 0 else 'lower'} {each.metric} under {each.condition}"
        for each in tested
        if each.r and each.p_holm is not None and each.p_holm < _ALPHA
    ]
    if not shown:
        return (
            f"No score is shown to go with uplift, {allowing}. The intervals say what is ruled out."
        )
    return f"More uplift goes with {', '.join(shown)}, {allowing}. That shows no cause."


def _uplift_row(each: Uplift, name: str) -> list[str]:
    return [
        f"{each.metric} {name}",
        MISSING if each.r is None else f"{each.r:+.2f}",
        each.reason or f"{each.ci_low:+.2f} to {each.ci_high:+.2f}",
        p_text(each.p_holm),
        str(each.tasks),
        str(each.groups),
    ]
