"""Build the report of a stored run."""

from dataclasses import replace
from typing import TypeVar

from juror.errors import JurorError
from juror.report.arms import build_arms, conditions_of, is_unscored
from juror.report.comparisons import (
    Comparison,
    check_baseline,
    choose_comparisons,
    namesakes,
    without_skills,
)
from juror.report.contrasts import break_down, contrast_metrics, contrast_tasks
from juror.report.metrics import METRICS
from juror.report.model import Report, RunInfo, Sequential, VariantCheck, Verdict
from juror.report.notes import write_notes
from juror.report.summaries import summarise_conditions, summarise_tasks
from juror.report.verdicts import reach_verdicts
from juror.settings import Settings
from juror.stats.boundary import FIXED, Look
from juror.stats.effects import Method
from juror.stats.stopping import Rule
from juror.store.database import Store
from juror.store.results import Results, read_results
from juror.store.runs import find_run
from juror.store.tables.runs import Run, RunStatus

_T = TypeVar("_T")


def build_report(
    store: Store,
    run_id: str | None = None,
    *,
    baseline: str | None = None,
    margin: float | None = None,
    these_tasks: bool | None = None,
    against: str | None = None,
) -> Report:
    """The report of a run, by default the latest. A choice left at ``None`` is the run's own.

    With ``against``, each condition is compared with its namesake in that other run.
    """
    results = read_results(store, find_run(store, run_id).id)
    run, other = results.run, None
    conditions = conditions_of(run, results.trials)
    info = _describe(results)
    none = without_skills(conditions)
    unaided = {name: none for name in conditions if none and name != none}
    if against is None:
        baseline = check_baseline(_chosen(baseline, run, "baseline", None), conditions, run.id)
        comparisons = choose_comparisons(conditions, baseline)
    else:
        if baseline is not None:
            raise JurorError(
                "--against compares each condition with its namesake. Drop --baseline."
            )
        other = read_results(store, find_run(store, against).id)
        results, comparisons = _side_by_side(results, other)
        theirs = {each.condition: each.baseline for each in comparisons}
        conditions += theirs.values()
        if none in theirs:
            unaided |= {theirs[name]: theirs[none] for name in theirs if name != none}
    margin = _chosen(margin, run, "margin", Settings.model_fields["margin"].default)
    look, sequential = _progress(other.run if other and not run.stopping else run)
    method = Method(look, _chosen(these_tasks, run, "these_tasks", False))

    arms = build_arms(results.trials, conditions, unscored=is_unscored(run, results.trials))
    matched = {comparison: arms.pairs(comparison) for comparison in comparisons}
    summaries = summarise_conditions(arms, results.trials, method, unaided)
    tasks = summarise_tasks(arms, results.trials, results.tasks, unaided)
    contrasts = contrast_metrics(matched, method)
    verdicts = reach_verdicts(matched, method, margin)
    measured = {
        name for each in summaries for name, value in each.values.items() if value is not None
    }
    measured |= {contrast.metric for contrast in contrasts if contrast.pairs}
    report = Report(
        run=info,
        against=_describe(other) if other else None,
        headline=_headline(verdicts, conditions),
        verdicts=verdicts,
        margin=margin,
        notes=[],
        metrics=[metric for metric in METRICS.values() if metric.name in measured],
        conditions=summaries,
        contrasts=contrasts,
        tasks=tasks,
        task_deltas=contrast_tasks(matched, arms.tasks, method),
        breakdowns=break_down(matched, arms.tasks, tasks, method),
        files=results.files,
        variants=[
            VariantCheck(each.task, each.condition, each.preserved, each.findings, each.notes)
            for each in results.variants
        ],
        spend=results.spend,
        sequential=sequential,
    )
    return replace(report, notes=write_notes(report, results, other, baseline))


def _chosen(given: _T | None, run: Run, setting: str, default: _T) -> _T:
    if given is not None:
        return given
    stored: _T | None = (run.settings | run.stopping).get(setting)
    return default if stored is None else stored


def _progress(run: Run) -> tuple[Look, Sequential | None]:
    if not run.stopping:
        return FIXED, None
    rule = Rule.model_validate(run.stopping)
    complete = run.status == RunStatus.COMPLETE
    look = rule.look(len(rule.schedule) if complete else rule.looks)
    stopped = None if complete else rule.stopped
    return look, Sequential(list(rule.schedule), look.index + 1, look.alpha, stopped)


def _side_by_side(results: Results, other: Results) -> tuple[Results, list[Comparison]]:
    """Add the other run's trials as further conditions, each the baseline of its namesake."""
    if other.run.id == results.run.id:
        raise JurorError(
            f"--against: {other.run.id} is the run reported on. Name another with --run."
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
    return replace(results, trials=results.trials + added), comparisons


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
    )


def _headline(verdicts: list[Verdict], conditions: list[str]) -> str:
    if not verdicts:
        only = f"only the condition {conditions[0]}" if conditions else "no trial"
        return f"There is nothing to compare: the run has {only}."
    return " ".join(verdict.sentence for verdict in verdicts if verdict.primary)
