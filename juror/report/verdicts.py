"""Decide each comparison, and say what it shows in one sentence."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from juror.report.comparisons import Comparison
from juror.report.confounds import Caveat
from juror.report.contrasts import Matched
from juror.report.model import Lost, Needed, Verdict
from juror.report.numbers import counted
from juror.report.verdict_metric import VerdictMetric
from juror.stats.effects import Changes, Decision, Effect, Method, decide
from juror.stats.estimates import ALPHA, Covers
from juror.stats.power import PowerModel
from juror.stats.samples import Pairs

#: Advise more repeats, not more tasks, unless that takes over this many times the trials.
_REPEATS_PREFERRED = 3


def reach_verdicts(
    matched: Matched,
    method: Method,
    metric: VerdictMetric,
    reward: VerdictMetric,
    margin: float,
    caveats: Mapping[Comparison, Caveat],
    top_up_alpha: float,
) -> list[Verdict]:
    """``reward`` is the mean reward, which a verdict on cost or tokens must not sacrifice.

    ``top_up_alpha`` is the level that the run would be tested at after more repeats.
    """
    primary = [comparison.primary for comparison in matched]
    decide_all = partial(decide, margin=margin, primary=primary)
    changes = [metric.changes(pairs) for pairs in matched.values()]
    gains = [each.gain(method) for each in changes]
    decisions = decide_all(gains)
    narrower = replace(method, these_tasks=True)
    on_these_tasks = decide_all([each.gain(narrower) for each in changes])
    undecided = [
        c for c, each in zip(matched, decisions, strict=True) if each is Decision.UNDECIDED
    ]
    verdicts = []
    for index, (comparison, pairs) in enumerate(matched.items()):
        effect, decision = changes[index].effect(method), decisions[index]
        caveat = caveats.get(comparison)
        needed, withheld = None, caveat.reason if caveat and caveat.withholds else None
        if decision is Decision.UNDECIDED and effect.pairs:
            comparisons = sum(each.primary or not comparison.primary for each in undecided)
            needed = _needed(changes[index], margin, effect.covers, comparisons, top_up_alpha)
        if withheld:
            lost = Lost(0, 0, None, None, None, None, could_change_verdict=False)
            title = f"{comparison.condition} against {comparison.baseline}"
            sentence = f"There is no verdict on {title}: {withheld}."
        else:
            lost = _effect_of_errors(pairs, metric, gains, index, method, decide_all)
            if metric.lower_is_better and _could_hide_loss(pairs, reward, method, margin):
                lost = replace(lost, could_hide_reward_loss=True)
            within = max(abs(gains[index].ci_low or 0), abs(gains[index].ci_high or 0)) < margin
            sentence = _sentence(comparison, metric, effect, decision, margin, within)
            if decision is Decision.UNDECIDED and effect.ci_low is not None:
                sentence += f"; {_advice(needed, effect.tasks)}"
            if lost.could_change_verdict and effect.ci_low is not None:
                errors = metric.lost_trials(lost.baseline_errors + lost.errors)
                sentence += f", but the {errors} could change that"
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
                scale=changes[index].scale,
            )
        )
    return verdicts


def _effect_of_errors(
    pairs: Pairs,
    metric: VerdictMetric,
    gains: list[Effect],
    index: int,
    method: Method,
    decide_all: Callable[[list[Effect]], list[Decision]],
) -> Lost:
    """Decide again with each error as the worst and as the best that it could have been."""
    extremes = [metric.with_errors_as(pairs, worst=worst) for worst in (True, False)]
    decisions = {
        decide_all([*gains[:index], gain, *gains[index + 1 :]])[index]
        for gain in (gains[index], *(each.gain(method) for each in extremes))
    }
    worst, best = (each.effect(method) for each in extremes)
    return Lost(
        baseline_errors=int(np.isnan(pairs.baseline.columns[metric.column]).sum()),
        errors=int(np.isnan(pairs.condition.columns[metric.column]).sum()),
        worst_delta=worst.delta,
        worst_ci_low=worst.ci_low,
        worst_ci_high=worst.ci_high,
        best_delta=best.delta,
        could_change_verdict=len(decisions) > 1,
    )


def _could_hide_loss(pairs: Pairs, reward: VerdictMetric, method: Method, margin: float) -> bool:
    """Whether the errors, all going against the condition, would make it worse by the margin."""
    rewards = [arm.columns[reward.column] for arm in (pairs.baseline, pairs.condition)]
    missing = np.isnan(np.concatenate(rewards))
    if missing.all() or not missing.any():  # Imported logs may have costs, and no reward at all.
        return False
    worst = reward.with_errors_as(pairs, worst=True).gain(method)
    return decide([worst], margin) == [Decision.WORSE] and (worst.delta or 0) < -margin


def _needed(
    changes: Changes, margin: float, covers: Covers, comparisons: int, top_up_alpha: float
) -> Needed | None:
    """If the delta is the true one, the interval must shrink to clear zero or to fit the margin."""
    differences, distance = changes.differences, max(changes.size, margin - changes.size)
    these_tasks = covers is Covers.THESE_TASKS
    model = PowerModel(distance, changes.spread, ALPHA / comparisons, these_tasks, changes.binary)
    tasks = len(differences.tasks)
    repeats = math.ceil(len(differences) / tasks)
    designs = []
    # More repeats top this run up. More tasks make a new run.
    if enough := replace(model, alpha=top_up_alpha / comparisons).repeats_needed(tasks):
        designs.append((tasks * enough / _REPEATS_PREFERRED, tasks, max(enough, repeats + 1)))
    if covers is Covers.SIMILAR_TASKS and (enough := model.tasks_needed(repeats)):
        designs.append((enough * repeats, max(enough, tasks + 1), repeats))
    if not designs:
        return None
    _, tasks, repeats = min(designs)
    return Needed(distance, tasks, repeats, 2 * (tasks * repeats - len(differences)))


def _sentence(
    comparison: Comparison,
    metric: VerdictMetric,
    effect: Effect,
    decision: Decision,
    margin: float,
    within_margin: bool,
) -> str:
    condition, baseline, on = comparison.condition, comparison.baseline, metric.qualifier
    if effect.ci_low is None:
        lack = "no matched pair has two scored trials"
        if on:
            lack = "no matched pair has two values"
        if on and effect.pairs:
            lack = "there are too few pairs, or none that differ"
        return f"{condition} against {baseline} is undecided{on}: {lack}"
    ending = f"{on} on {describe_scope(effect.covers, effect.tasks)} ({metric.figures(effect)})"
    if decision is Decision.UNDECIDED:
        text = f"{condition} against {baseline} is undecided{ending}"
        if effect.p_value is not None and effect.p_value < ALPHA:
            text += " once the other comparisons are allowed for"
        return text
    size = metric.size_in_words(margin)
    if decision is Decision.EQUIVALENT:
        return f"{condition} and {baseline} are equivalent within {size}{ending}"
    small = f", by less than the margin of {size}" if within_margin else ""
    return f"{condition} is {decision} than {baseline}{ending}{small}"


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
