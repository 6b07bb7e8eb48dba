"""What each comparison of pass rates shows, in one sentence."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from juror.report.comparisons import Comparison
from juror.report.confounds import Caveat
from juror.report.contrasts import Matched
from juror.report.model import Lost, Needed, Verdict
from juror.report.numbers import change, counted, interval, points
from juror.stats.effects import PASSED, Decision, Effect, Method, decide
from juror.stats.estimates import ALPHA, Covers
from juror.stats.power import Spread, Study
from juror.stats.samples import Pairs, Sample

#: Repeats are easier to come by than tasks, and are advised unless they take this much more.
_REPEATS_PREFERRED = 3


def reach_verdicts(
    matched: Matched,
    method: Method,
    margin: float,
    caveats: Mapping[Comparison, Caveat],
    top_up_alpha: float,
) -> list[Verdict]:
    """``top_up_alpha`` is the level that the run would be tested at after more repeats."""
    primary = [comparison.primary for comparison in matched]
    decide_all = partial(decide, margin=margin, primary=primary)
    samples = [pairs.differences(PASSED) for pairs in matched.values()]
    effects = [method.effect(sample) for sample in samples]
    decisions = decide_all(effects)
    narrower = replace(method, these_tasks=True)
    on_these_tasks = decide_all([narrower.effect(sample) for sample in samples])
    undecided = [
        c for c, each in zip(matched, decisions, strict=True) if each is Decision.UNDECIDED
    ]
    verdicts = []
    for index, (comparison, pairs) in enumerate(matched.items()):
        effect, decision, caveat = effects[index], decisions[index], caveats.get(comparison)
        needed, withheld = None, caveat.reason if caveat and caveat.withholds else None
        if decision is Decision.UNDECIDED and effect.pairs:
            rivals = sum(each.primary or not comparison.primary for each in undecided)
            needed = _needed(samples[index], margin, effect.covers, rivals, top_up_alpha)
        if withheld:
            lost = Lost(0, 0, None, None, None, could_change_verdict=False)
            title = f"{comparison.condition} against {comparison.baseline}"
            sentence = f"There is no verdict on {title}: {withheld}."
        else:
            lost = _lost(pairs, effects, index, method, decide_all)
            sentence = _sentence(comparison, effect, decision, margin, needed, lost)
            sentence += f"; {caveat.reason}." if caveat else "."
        verdicts.append(
            Verdict(
                baseline=comparison.baseline,
                condition=comparison.condition,
                primary=comparison.primary,
                decision=decision,
                sentence=sentence,
                covers=effect.covers,
                on_these_tasks=on_these_tasks[index],
                lost=lost,
                needed=needed,
                matched=pairs.matched,
                withheld=withheld,
            )
        )
    return verdicts


def _lost(
    pairs: Pairs,
    effects: list[Effect],
    index: int,
    method: Method,
    decide_all: Callable[[list[Effect]], list[Decision]],
) -> Lost:
    """Decide again with each error as the worst and as the best that it could have been."""
    worst = method.effect(pairs.imputed(PASSED, baseline=1, condition=0))
    best = method.effect(pairs.imputed(PASSED, baseline=0, condition=1))
    decisions = {
        decide_all([*effects[:index], effect, *effects[index + 1 :]])[index]
        for effect in (effects[index], worst, best)
    }
    return Lost(
        baseline_errors=int(np.isnan(pairs.baseline.columns[PASSED]).sum()),
        errors=int(np.isnan(pairs.condition.columns[PASSED]).sum()),
        worst_delta=worst.delta,
        worst_ci_low=worst.ci_low,
        best_delta=best.delta,
        could_change_verdict=len(decisions) > 1,
    )


def _needed(
    differences: Sample, margin: float, covers: Covers, rivals: int, top_up_alpha: float
) -> Needed | None:
    """If the delta is the true one, the interval must shrink to clear zero or to fit the margin."""
    distance = max(abs(differences.mean), margin - abs(differences.mean))
    study = Study(distance, Spread.of(differences), ALPHA / rivals, covers is Covers.THESE_TASKS)
    tasks = len(differences.tasks)
    repeats = math.ceil(len(differences) / tasks)
    designs = []
    # More repeats top this run up. More tasks make a new run.
    if enough := replace(study, alpha=top_up_alpha / rivals).repeats_needed(tasks):
        designs.append((tasks * enough / _REPEATS_PREFERRED, tasks, max(enough, repeats + 1)))
    if covers is Covers.SIMILAR_TASKS and (enough := study.tasks_needed(repeats)):
        designs.append((enough * repeats, max(enough, tasks + 1), repeats))
    if not designs:
        return None
    _, tasks, repeats = min(designs)
    return Needed(distance, tasks, repeats, 2 * (tasks * repeats - len(differences)))


def _sentence(
    comparison: Comparison,
    effect: Effect,
    decision: Decision,
    margin: float,
    needed: Needed | None,
    lost: Lost,
) -> str:
    condition, baseline = comparison.condition, comparison.baseline
    if effect.delta is None or effect.ci_low is None or effect.ci_high is None:
        return f"{condition} against {baseline} is undecided: no matched pair has two verdicts"
    scope = describe_scope(effect.covers, effect.tasks)
    figures = (
        f"{change(effect.delta)} points, 95% interval {interval(effect.ci_low, effect.ci_high)}"
    )
    if decision is Decision.UNDECIDED:
        text = f"{condition} against {baseline} is undecided on {scope} ({figures})"
        if effect.p_value is not None and effect.p_value < ALPHA:
            text += " once the other comparisons are allowed for"
        text += f"; {_advice(needed, effect.tasks)}"
    elif decision is Decision.EQUIVALENT:
        text = (
            f"{condition} and {baseline} are equivalent within {points(margin)} on {scope} "
            f"({figures})"
        )
    else:
        text = f"{condition} is {decision} than {baseline} on {scope} ({figures})"
        if max(-effect.ci_low, effect.ci_high) < margin:
            text += f", by less than the margin of {points(margin)}"
    if lost.could_change_verdict:
        errors = counted(lost.baseline_errors + lost.errors, "trial")
        text += f", but the {errors} lost to errors could change that"
    return text


def describe_scope(covers: Covers, tasks: int) -> str:
    if covers is Covers.SIMILAR_TASKS:
        return "tasks like these"
    return "this task" if tasks == 1 else f"these {tasks:,} tasks"


def _advice(needed: Needed | None, tasks: int) -> str:
    if needed is None:
        return "no study of a practical size would decide it"
    about = int(float(f"{needed.more_trials:.2g}"))
    design = f"{counted(needed.repeats, 'repeat')} of each task"
    if needed.tasks > tasks:
        design = f"{needed.tasks:,} tasks with {counted(needed.repeats, 'repeat')} each"
    return f"deciding needs about {about:,} more trials ({design} in all)"
