"""``--until-decided``: run one repeat at a time, and stop once the answer is clear."""

from collections.abc import Sequence
from typing import Any

from juror.errors import JurorError
from juror.report.arms import build_arms, conditions_of
from juror.report.comparisons import check_baseline, choose_comparisons
from juror.report.rewards import reward_range
from juror.report.verdict_metric import verdict_metric
from juror.settings import Settings
from juror.stats.boundary import plan_looks
from juror.stats.stopping import StoppingRule, reason_to_stop
from juror.store.database import Store
from juror.store.results import read_trials, save_stopping
from juror.store.runs import find_run
from juror.store.tables.runs import RunStatus
from juror.study.allocate import Grid, MatchedSet, RunProgress

#: With fewer, not even a win in every pair would decide, at the stricter level of a look.
_FEWEST_PAIRS = 5


class UntilDecided:
    def __init__(self, progress: RunProgress) -> None:
        self._progress = progress
        self._repeat = 1
        self._grid = Grid(progress, [1])
        self._ending: RunStatus | None = None

    def next_set(self) -> MatchedSet | RunStatus | None:
        progress = self._progress
        while not self._ending:
            if (answer := self._grid.next_set()) is not RunStatus.COMPLETE:
                return answer
            if take_interim_look(progress.store, progress.run_id, self._repeat):
                self._ending = RunStatus.STOPPED_EARLY
            elif self._repeat >= progress.settings.trials:
                self._ending = RunStatus.COMPLETE
            else:
                self._repeat += 1
                self._grid = Grid(progress, [self._repeat])
        return self._ending


def initial_stopping_state(
    settings: Settings, conditions: Sequence[str], tasks: int
) -> dict[str, Any]:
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
    rule = StoppingRule(
        schedule=plan_looks(settings.trials),
        baseline=baseline,
        metric=settings.metric,
        margin=settings.margin,
        these_tasks=settings.these_tasks,
    )
    return rule.model_dump(mode="json")


def take_interim_look(store: Store, run_id: str, repeats_done: int) -> bool:
    """Take the look that is due after this many repeats, if one is.

    Only the look that stopped a run is taken again, since retried errors may have changed it.
    """
    run = find_run(store, run_id)
    if not run.stopping:
        return False
    rule = StoppingRule.model_validate(run.stopping)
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
    metric = verdict_metric(rule.metric, reward_range(trials))
    rule.stopped = reason_to_stop(
        [metric.changes(arms.pairs(each)) for each in comparisons if each.primary],
        rule.look(rule.looks),
        rule.margin,
        these_tasks=rule.these_tasks,
    )
    save_stopping(store, run_id, rule.model_dump(mode="json"))
    return rule.stopped is not None
