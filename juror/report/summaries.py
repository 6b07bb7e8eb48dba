"""What each condition did, on each task and on all of them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from juror.outcomes import Outcome
from juror.report.arms import ATTEMPT_ID, COLUMNS, Arms
from juror.report.metrics import METRICS, NORMALISED_GAIN, PASS_RATE, PER_PASS
from juror.report.model import ConditionSummary, Summary, TaskSummary
from juror.stats.effects import PASSED, Method
from juror.stats.passes import pass_k
from juror.stats.samples import Arm, Pairs, Sample
from juror.store.results import Results, TrialResult
from juror.store.tables.runs import RunTask

Values = dict[str, float | None]


def mean_of(arm: Arm, metric: str) -> float | None:
    """The mean of the tasks' means or, for a metric per pass, a ratio of two such."""
    if metric in PER_PASS:
        amounts, passes = _amounts_and_passes(arm, metric)
        return _ratio(amounts.mean, passes.mean) if amounts else None
    sample = arm.sample(COLUMNS[metric])
    return sample.mean if sample else None


def by_task(sample: Sample) -> dict[int, float]:
    return dict(zip(sample.tasks.tolist(), sample.means.tolist(), strict=True))


def summarise_conditions(
    arms: Arms, results: Results, method: Method, no_skill_baseline: Mapping[str, str]
) -> list[ConditionSummary]:
    """``no_skill_baseline`` maps a condition to the baseline of its normalised gain, if any."""
    summaries = []
    for name, arm in arms.by_condition.items():
        own = [trial for trial in results.trials if trial.condition == name]
        retries = results.retries.get(name, {})
        outcomes = Counter(trial.outcome for trial in own)
        values = {each: None if each == NORMALISED_GAIN else mean_of(arm, each) for each in METRICS}
        if name in no_skill_baseline:
            pairs = Pairs.of(arms.by_condition[no_skill_baseline[name]], arm)
            values[NORMALISED_GAIN] = method.normalised_gain(pairs).delta
        passed = arm.sample(PASSED)
        low, high = method.rate_interval(passed) if passed else (None, None)
        errors = [trial.error_kind or "unknown" for trial in own if trial.outcome == Outcome.ERROR]
        summaries.append(
            ConditionSummary(
                name,
                *_counts(outcomes),
                values,
                tasks=len({trial.task for trial in own}),
                pass_rate_low=low,
                pass_rate_high=high,
                pass_k=pass_k(passed),
                error_kinds=dict(Counter(errors).most_common()),
                flags=dict(Counter(flag for trial in own for flag in trial.flags).most_common()),
                retries=sum(retries.values()),
                retry_kinds=retries,
                access_verdicts=_access_verdicts(arm, results.access_verdicts),
            )
        )
    return summaries


def _access_verdicts(arm: Arm, counts: Mapping[str, Mapping[int, int]]) -> dict[str, float] | None:
    if not (judged := arm.having("uptake_events")):
        return None
    attempts = judged.columns[ATTEMPT_ID].astype(int).tolist()
    return {
        verdict: Sample(judged.task, np.array([found.get(a, 0) for a in attempts], float)).mean
        for verdict, found in counts.items()
    }


def summarise_tasks(
    arms: Arms,
    trials: Sequence[TrialResult],
    described: Sequence[RunTask],
    no_skill_baseline: Mapping[str, str],
) -> list[TaskSummary]:
    outcomes: dict[tuple[str, str], Counter[str | None]] = defaultdict(Counter)
    for trial in trials:
        outcomes[trial.task, trial.condition][trial.outcome] += 1
    values = {name: _task_values(arm, arms.tasks) for name, arm in arms.by_condition.items()}
    for condition, none in no_skill_baseline.items():
        _add_gains(values[condition], values[none])
    about = {task.task: task for task in described}
    summaries = []
    for name in sorted({*arms.tasks, *about}):
        task = about.get(name) or RunTask(run_id="", task=name)
        cells = [
            Summary(condition, *_counts(outcomes[name, condition]), values[condition][name])
            for condition in values
            if (name, condition) in outcomes
        ]
        summaries.append(
            TaskSummary(
                name, task.category, task.difficulty, task.tags, task.refusal, task.notes, cells
            )
        )
    return summaries


def _counts(outcomes: Counter[str | None]) -> tuple[int, int, int, int]:
    passed, failed = outcomes[Outcome.PASSED], outcomes[Outcome.FAILED]
    return outcomes.total(), passed, failed, outcomes[Outcome.ERROR]


def _task_values(arm: Arm, tasks: Sequence[str]) -> dict[str, Values]:
    values: dict[str, Values] = {task: dict.fromkeys(METRICS) for task in tasks}
    for metric, column in COLUMNS.items():
        for task, mean in by_task(arm.sample(column)).items():
            values[tasks[task]][metric] = mean
    for metric in PER_PASS:
        amounts, passes = map(by_task, _amounts_and_passes(arm, metric))
        for task, amount in amounts.items():
            values[tasks[task]][metric] = _ratio(amount, passes[task])
    return values


def _add_gains(values: dict[str, Values], without_skills: dict[str, Values]) -> None:
    for task, own in values.items():
        rate, no_skill_baseline = own[PASS_RATE], without_skills[task][PASS_RATE]
        if rate is not None and no_skill_baseline is not None:
            own[NORMALISED_GAIN] = _ratio(rate - no_skill_baseline, 1 - no_skill_baseline)


def _amounts_and_passes(arm: Arm, metric: str) -> tuple[Sample, Sample]:
    known = arm.having(PER_PASS[metric], PASSED)
    return known.sample(PER_PASS[metric]), known.sample(PASSED)


def _ratio(top: float, bottom: float) -> float | None:
    return top / bottom if bottom else None
