"""Build the report of a stored run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from juror.errors import JurorError
from juror.report.ablation import as_one_condition, summarise_parts
from juror.report.arms import Arms, build_arms, conditions_of, is_import_without_rewards
from juror.report.comparisons import (
    Comparison,
    check_baseline,
    choose_comparisons,
    namesakes,
    without_skills,
)
from juror.report.confounds import Caveat, Side, find_confound
from juror.report.contrasts import break_down, contrast_metrics, contrast_tasks
from juror.report.looks import allow_for_looks, next_level
from juror.report.metrics import MEAN_REWARD, METRICS, PASS_RATE, Metric
from juror.report.model import (
    Report,
    RunInfo,
    Sequential,
    StudyEffects,
    TopUps,
    VariantCheck,
    Verdict,
)
from juror.report.notes import some_of, write_notes
from juror.report.rewards import reward_range, with_pass_mark
from juror.report.siblings import Sibling, compare_siblings
from juror.report.summaries import summarise_conditions, summarise_tasks
from juror.report.triggers import summarise_triggers
from juror.report.verdict_metric import VerdictMetric, verdict_metric
from juror.report.verdicts import reach_verdicts
from juror.settings import Settings
from juror.stats.effects import Method
from juror.stats.samples import Pairs
from juror.store.database import Store
from juror.store.results import Results, read_results
from juror.store.runs import find_run
from juror.store.tables.runs import Run

_T = TypeVar("_T")


@dataclass(frozen=True)
class _Choices:
    """What the user asks of a report. ``None`` leaves a choice to the run's own settings."""

    baseline: str | None
    metric: str | None
    margin: float | None
    these_tasks: bool | None


@dataclass(frozen=True)
class _Compared:
    """A run's trials, paired up and decided."""

    results: Results
    baseline: str | None
    arms: Arms
    matched: dict[Comparison, Pairs]
    #: For each condition with skills, the one without that its normalised gain is measured from.
    no_skill_baseline: dict[str, str]
    metric: VerdictMetric
    margin: float
    method: Method
    verdicts: list[Verdict]
    sequential: Sequential | None
    top_ups: TopUps | None


def build_report(
    store: Store,
    run_id: str | None = None,
    *,
    baseline: str | None = None,
    metric: str | None = None,
    margin: float | None = None,
    these_tasks: bool | None = None,
    against: str | None = None,
    pass_mark: float | None = None,
    skill: str | None = None,
) -> Report:
    """The report of a run, by default the latest. A choice left at ``None`` is the run's own.

    With ``against``, each condition is compared with its namesake in that other run.
    ``pass_mark`` is for a run that needs one and has none. ``skill`` picks one of a library's.
    """
    own = with_pass_mark(read_results(store, find_run(store, run_id).id), pass_mark)
    own = _of_skill(own, skill) if skill else as_one_condition(own) if own.parts else own
    other = None
    if against is not None:
        if baseline is not None:
            raise JurorError(
                "--against compares each condition with its namesake. Drop --baseline."
            )
        other = with_pass_mark(read_results(store, find_run(store, against).id), pass_mark)
    choices = _Choices(baseline, metric, margin, these_tasks)
    compared = _compare(own, other, choices)
    results, arms, matched = compared.results, compared.arms, compared.matched
    method, no_skill_baseline, verdicts = (
        compared.method,
        compared.no_skill_baseline,
        compared.verdicts,
    )
    info, rewards = _describe(own), reward_range(results.trials)

    summaries = summarise_conditions(arms, results, method, no_skill_baseline)
    tasks = summarise_tasks(arms, results.trials, results.tasks, no_skill_baseline)
    contrasts = contrast_metrics(matched, compared.metric, method, unit_rewards=rewards == (0, 1))
    measured = {
        name for each in summaries for name, value in each.values.items() if value is not None
    }
    measured |= {contrast.metric for contrast in contrasts if contrast.pairs}
    report = Report(
        run=info,
        against=_describe(other) if other else None,
        headline=summarise_parts(own.parts, compared.margin)
        if own.parts
        else _headline(verdicts, list(arms.by_condition), own.siblings),
        verdicts=verdicts,
        metric=compared.metric.name,
        margin=compared.margin,
        notes=[],
        metrics=[_define(m, info.pass_mark) for m in METRICS.values() if m.name in measured],
        conditions=summaries,
        contrasts=contrasts,
        tasks=tasks,
        task_deltas=contrast_tasks(matched, arms.tasks, compared.metric, method),
        breakdowns=break_down(matched, arms.tasks, tasks, compared.metric, method),
        files=results.files,
        variants=[
            VariantCheck(each.task, each.condition, each.preserved, each.findings, each.notes)
            for each in results.variants
        ],
        spend=results.spend,
        sequential=compared.sequential,
        top_ups=compared.top_ups,
        reward_range=rewards,
        study=None if other or skill else _across_siblings(store, compared, pass_mark),
        expectations=[] if other or own.triggers else own.expectations,
        loads=[] if own.triggers else own.loads,
        triggers=summarise_triggers(own, method),
        parts=own.parts,
        skill=skill,
    )
    return replace(report, notes=write_notes(report, results, other, compared.baseline))


def _of_skill(results: Results, skill: str) -> Results:
    """A task's category is its skill in a library, or its kind of trigger query."""
    tasks = [each for each in results.tasks if each.category == skill]
    names = {each.task for each in tasks}
    return replace(
        results,
        tasks=tasks,
        variants=[each for each in results.variants if each.task in names],
        trials=[each for each in results.trials if each.task in names],
        files=[each for each in results.files if each.task in names],
        expectations=[each for each in results.expectations if each.task in names],
        triggers=[each for each in results.triggers if each.task in names],
        loads=[],
    )


def _compare(results: Results, other: Results | None, choices: _Choices) -> _Compared:
    run, baseline = results.run, None
    conditions = conditions_of(run, results.trials)
    sides = {name: Side(results, name) for name in conditions}
    none = without_skills(conditions)
    no_skill_baseline = {name: none for name in conditions if none and name != none}
    if other is None:
        baseline = _chosen(choices.baseline, run, "baseline", None)
        baseline = check_baseline(baseline, conditions, run.id)
        comparisons = choose_comparisons(conditions, baseline)
    else:
        results, comparisons = _side_by_side(results, other)
        theirs = {each.condition: each.baseline for each in comparisons}
        conditions += theirs.values()
        sides |= {n: Side(other, n.removesuffix(f"@{other.run.id}")) for n in theirs.values()}
        if none in theirs:
            no_skill_baseline |= {theirs[name]: theirs[none] for name in theirs if name != none}
    margin = _chosen(choices.margin, run, "margin", Settings.model_fields["margin"].default)
    rewards = reward_range(results.trials)
    metric = verdict_metric(
        _chosen(choices.metric, run, "metric", PASS_RATE),
        rewards,
        of_evals=bool(results.expectations and not (other or results.triggers)),
    )

    arms = build_arms(
        results.trials, conditions, unscored=is_import_without_rewards(run, results.trials)
    )
    matched = {comparison: arms.pairs(comparison) for comparison in comparisons}
    caveats = _caveats(comparisons, sides)
    matched |= {each: _without_trials(matched[each]) for each in caveats if caveats[each].withholds}
    no_skill_baseline = {
        n: base for n, base in no_skill_baseline.items() if not find_confound(sides[base], sides[n])
    }
    if metric.name == PASS_RATE and any(trial.outcome is None for trial in results.trials):
        caveats = dict.fromkeys(comparisons, _no_pass_mark(*rewards)) | {
            each: caveat for each, caveat in caveats.items() if caveat.withholds
        }
    free = Caveat(f"the margin is a share of the baseline's {metric.words}, which is 0")
    caveats |= {each: free for each in matched if metric.baseline_is_free(matched[each])}
    look, sequential, top_ups = allow_for_looks(
        [run, other.run] if other else [run], [matched[each] for each in matched if each.primary]
    )
    method = Method(look, _chosen(choices.these_tasks, run, "these_tasks", False))
    reward = verdict_metric(MEAN_REWARD, rewards)
    verdicts = reach_verdicts(
        matched, method, metric, reward, margin, caveats, next_level(run, top_ups)
    )
    return _Compared(
        results,
        baseline,
        arms,
        matched,
        no_skill_baseline,
        metric,
        margin,
        method,
        verdicts,
        sequential,
        top_ups,
    )


def _across_siblings(store: Store, own: _Compared, pass_mark: float | None) -> StudyEffects | None:
    """The run's primary comparisons, in it and in each sibling that has their conditions."""
    primary = [each for each in own.matched if each.primary]
    choices = _Choices(own.baseline, own.metric.name, own.margin, own.method.these_tasks)
    runs = [own]
    for sibling in own.results.siblings:
        if primary and primary[0].baseline in sibling.conditions:
            results = read_results(store, sibling.id)
            results = with_pass_mark(results, None if results.pass_mark else pass_mark)
            runs.append(_compare(results, None, choices))
    runs.sort(key=lambda each: each.results.run.created_at)
    sides = [
        Sibling(
            each.results.run, each.arms.tasks, each.matched, each.verdicts, each.metric, each.method
        )
        for each in runs
    ]
    return compare_siblings(sides, primary) if len(runs) > 1 else None


def _chosen(given: _T | None, run: Run, setting: str, default: _T) -> _T:
    if given is not None:
        return given
    stored: _T | None = (run.settings | run.stopping).get(setting)
    return default if stored is None else stored


def _define(metric: Metric, pass_mark: float | None) -> Metric:
    if metric.name != PASS_RATE or pass_mark is None:
        return metric
    return replace(
        metric, definition=f"The share of trials with a reward of at least {pass_mark:g}."
    )


def _caveats(
    comparisons: Sequence[Comparison], sides: Mapping[str, Side]
) -> dict[Comparison, Caveat]:
    found = {
        each: find_confound(sides[each.baseline], sides[each.condition]) for each in comparisons
    }
    return {comparison: caveat for comparison, caveat in found.items() if caveat}


def _without_trials(pairs: Pairs) -> Pairs:
    nothing = np.empty(0, np.intp)
    return Pairs(pairs.baseline.take(nothing), pairs.condition.take(nothing))


def _no_pass_mark(low: float, high: float) -> Caveat:
    return Caveat(
        f"rewards go from {low:g} to {high:g}, and nothing says which of them pass. "
        "Give the least that passes with --pass-mark"
    )


def _side_by_side(results: Results, other: Results) -> tuple[Results, list[Comparison]]:
    """Add the other run's trials as further conditions, each the baseline of its namesake."""
    if other.run.id == results.run.id:
        raise JurorError(
            f"--against: {other.run.id} is the run reported on. Name another with --run."
        )
    if None not in (marks := (results.pass_mark, other.pass_mark)) and marks[0] != marks[1]:
        raise JurorError(
            f"--against: run {results.run.id} has the pass mark {marks[0]:g} and run "
            f"{other.run.id} has {marks[1]:g}, so their pass rates cannot be compared."
        )
    shared = namesakes(*(conditions_of(each.run, each.trials) for each in (results, other)))
    if not shared:
        raise JurorError(
            f"--against: runs {results.run.id} and {other.run.id} have no condition in common."
        )
    added = [
        replace(trial, condition=f"{trial.condition}@{other.run.id}")
        for trial in other.trials
        if trial.condition in shared
    ]
    comparisons = [Comparison(f"{their}@{other.run.id}", our) for their, our in shared.items()]
    retries = results.retries | {f"{n}@{other.run.id}": each for n, each in other.retries.items()}
    verdicts = {
        name: results.access_verdicts.get(name, {}) | other.access_verdicts.get(name, {})
        for name in results.access_verdicts | other.access_verdicts
    }
    joined = replace(
        results, trials=results.trials + added, retries=retries, access_verdicts=verdicts
    )
    return joined, comparisons


def _describe(results: Results) -> RunInfo:
    run = results.run
    return RunInfo(
        id=run.id,
        created_at=run.created_at,
        status=run.status,
        origin=run.origin,
        suite=run.suite,
        suite_commit=run.suite_commit,
        agent=run.agent,
        model=run.model,
        uses_model=run.uses_model,
        repeats=run.repeats,
        judge=next((trial.judge for trial in results.trials if trial.judge), None),
        juror_version=run.juror_version,
        pass_mark=results.pass_mark,
    )


def _headline(verdicts: list[Verdict], conditions: list[str], siblings: list[Run]) -> str:
    if not verdicts:
        only = f"only the condition {conditions[0]}" if conditions else "no trial"
        text = f"There is nothing to compare: the run has {only}."
        if others := {name for run in siblings for name in run.conditions} - set(conditions):
            text += f" Trials of {some_of(others)} had another agent or model."
        return text
    return " ".join(verdict.sentence for verdict in verdicts if verdict.primary)
