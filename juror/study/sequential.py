"""Looks at a run's results: those that ``--until-decided`` plans, and those before a resume."""

from collections.abc import Sequence
from typing import Any

from juror.errors import JurorError
from juror.report.arms import build_arms, conditions_of
from juror.report.comparisons import check_baseline, choose_comparisons
from juror.settings import Settings
from juror.stats.boundary import plan_looks
from juror.stats.effects import PASSED
from juror.stats.stopping import Rule, reason_to_stop
from juror.store.database import Store
from juror.store.results import last_attempt_id, read_trials, save_stopping
from juror.store.runs import find_run
from juror.store.tables.runs import Run, RunStatus

#: With fewer, not even a win in every pair would be a decision.
_FEWEST_PAIRS = 5


def start_rule(settings: Settings, conditions: Sequence[str], tasks: int) -> dict[str, Any]:
    """The rule to store with a new run. It is empty for a fixed design."""
    baseline = check_baseline(settings.baseline, conditions)
    if not settings.until_decided:
        return {}
    if len(conditions) < 2:
        raise JurorError(
            "--until-decided needs two conditions to compare. Add one to --conditions."
        )
    if settings.trials < 2 or settings.trials * tasks < _FEWEST_PAIRS:
        least = max(2, -(-_FEWEST_PAIRS // max(tasks, 1)))
        raise JurorError(
            "--until-decided could never decide so small a run early. --trials is the most repeats "
            f"to run: make it {least} or more."
        )
    rule = Rule(
        schedule=plan_looks(settings.trials),
        baseline=baseline,
        margin=settings.margin,
        these_tasks=settings.these_tasks,
    )
    return rule.model_dump(mode="json")


def looks_so_far(store: Store, run: Run) -> list[int]:
    """The value of ``run.looks`` for a stored run that is about to go on.

    A run that ended has shown its report, which is a look. One that was interrupted has not.
    """
    if run.status == RunStatus.UNFINISHED:
        return run.looks
    return sorted({*run.looks, last_attempt_id(store)})


def should_stop(store: Store, run_id: str, repeats_done: int) -> bool:
    """Take the look that is due after this many repeats, if one is.

    Only the look that stopped a run is taken again, since retried errors may have changed it.
    """
    run = find_run(store, run_id)
    if not run.stopping:
        return False
    rule = Rule.model_validate(run.stopping)
    taken = rule.looks - 1 if rule.stopped else rule.looks
    if repeats_done not in rule.schedule[taken:-1]:
        return False
    trials = [trial for trial in read_trials(store, run_id) if trial.repeat <= repeats_done]
    conditions = conditions_of(run, trials)
    arms, comparisons = (
        build_arms(trials, conditions),
        choose_comparisons(conditions, rule.baseline),
    )
    rule.looks = rule.schedule.index(repeats_done) + 1
    rule.stopped = reason_to_stop(
        [
            arms.pairs(comparison).differences(PASSED)
            for comparison in comparisons
            if comparison.primary
        ],
        rule.look(rule.looks),
        rule.margin,
        these_tasks=rule.these_tasks,
    )
    save_stopping(store, run_id, rule.model_dump(mode="json"))
    return rule.stopped is not None
