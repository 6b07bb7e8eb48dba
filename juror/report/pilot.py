"""What a plan assumes: as stated, else as a pilot run measured it, else a default."""

import math
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from juror.errors import JurorError
from juror.report.arms import Arms, build_arms, conditions_of
from juror.report.comparisons import choose_comparisons
from juror.report.metrics import MEAN_REWARD, PASS_RATE
from juror.report.numbers import counted
from juror.report.rewards import reward_range
from juror.report.verdict_metric import VerdictMetric, verdict_metric
from juror.stats.effects import PASSED
from juror.stats.estimates import ENOUGH_TASKS
from juror.stats.power import MOST_TASKS, Spread
from juror.store.results import Results

Source = Literal["stated", "pilot", "default"]

_STEADY_FROM_PAIRS = 100


class Assumptions(BaseModel):
    """The defaults suit a study of skills against none on SkillsBench; see docs/statistics.md."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    tasks: int = Field(default=82, ge=1, le=MOST_TASKS)
    #: The variance of a pair's difference within a task: how often two like trials disagree,
    #: if they pass or fail. This and ``spread`` are on the margin's scale.
    noise: float = Field(default=0.15, ge=0, le=1e3)
    #: The standard deviation of the tasks' true effects.
    spread: float = Field(default=0.22, ge=0, le=1e3)
    cost_per_trial: float | None = Field(default=None, ge=0, le=1e6)
    minutes_per_trial: float | None = Field(default=None, ge=0, le=1e6)
    concurrency: int = Field(default=4, ge=1)


@dataclass(frozen=True)
class Pilot:
    run_id: str
    conditions: list[str]
    metric: str
    #: The fields of ``Assumptions`` that the run can speak to.
    measured: dict[str, float]
    warnings: list[str] = field(default_factory=list)
    reward_range: tuple[float, float] = (0, 1)


def read_pilot(results: Results, baseline: str | None, metric_name: str) -> Pilot:
    run = results.run
    conditions = conditions_of(run, results.trials)
    arms = build_arms(results.trials, conditions)
    rewards = reward_range(results.trials)
    metric = verdict_metric(metric_name, rewards)
    scored = sum(len(arm.sample(metric.column)) for arm in arms.by_condition.values())
    if not scored:
        lacking = "scored trial" if metric.bounds else metric.words
        raise JurorError(
            f"Run {run.id} has no {lacking} to plan from. "
            "Name another with --run, or use --no-pilot."
        )
    measured: dict[str, float | None] = {
        "tasks": len(arms.tasks),
        "cost_per_trial": _cost(results, arms),
        "minutes_per_trial": (seconds := _mean(arms, "total_seconds")) and seconds / 60,
        "concurrency": run.settings.get("concurrency"),
    }
    warnings = []
    if run.uses_model is False:
        warnings.append(
            "No model was involved in the pilot, so it says nothing of a model's trials."
        )
    if scored < _STEADY_FROM_PAIRS * len(conditions):
        warnings.append(
            f"The pilot has only {counted(scored, 'scored trial')}, so these figures are rough."
        )
    if metric.name == PASS_RATE:
        measured |= _variation(arms, baseline)
    else:
        measured |= _variation_of(metric, arms, baseline)
    known = {name: value for name, value in measured.items() if value is not None}
    return Pilot(run.id, conditions, metric_name, known, warnings, rewards)


def assume(stated: dict[str, float], pilot: Pilot | None) -> tuple[Assumptions, dict[str, Source]]:
    measured = pilot.measured if pilot else {}
    sources: dict[str, Source] = {
        name: "stated" if name in stated else "pilot" if name in measured else "default"
        for name in Assumptions.model_fields
    }
    return Assumptions.model_validate(measured | stated), sources


def _variation(arms: Arms, baseline: str | None) -> dict[str, float]:
    """Noise needs repeats, and spread needs two conditions on several tasks."""
    comparisons = choose_comparisons(list(arms.by_condition), baseline)
    samples = [arms.pairs(each).differences(PASSED) for each in comparisons if each.primary]
    paired = [sample for sample in samples if sample]
    alone = [sample for arm in arms.by_condition.values() if (sample := arm.sample(PASSED))]
    # A pair's difference varies twice as much as one trial does.
    sample, scale = (max(paired, key=len), 1) if paired else (max(alone, key=len), 2)
    spread, found = Spread.of(sample), {}
    # Trials that happened to agree do not show that there is no noise.
    least = 1 / (len(sample) + 1)
    if sample.counts.max() > 1:
        found["noise"] = min(0.5, max(scale * spread.within, least))
    if paired and len(sample.tasks) >= ENOUGH_TASKS:
        if "noise" in found:
            found["spread"] = min(1.0, math.sqrt(spread.between))
        else:
            # One repeat shows the sum of the two variances. Split it as the defaults do.
            usual, both = Assumptions(), max(spread.within, least)
            found["noise"] = min(0.5, both * usual.noise / (usual.noise + usual.spread**2))
            found["spread"] = min(1.0, math.sqrt(both - found["noise"]))
    return found


def _variation_of(metric: VerdictMetric, arms: Arms, baseline: str | None) -> dict[str, float]:
    """A reward or an amount has no default to fall back on, so it needs pairs with repeats."""
    comparisons = choose_comparisons(list(arms.by_condition), baseline)
    found = [metric.changes(arms.pairs(each)) for each in comparisons if each.primary]
    changes = max(found, key=lambda each: len(each.differences), default=None)
    if not (changes and changes.differences and changes.differences.counts.max() > 1):
        return {}
    # Repeats that happened to agree do not show that there is no noise.
    least = (changes.differences.largest / changes.scale) ** 2 / (len(changes.differences) + 1)
    noise = max(changes.spread.within, least)
    return {"noise": noise, "spread": math.sqrt(changes.spread.between)} if noise else {}


def _cost(results: Results, arms: Arms) -> float | None:
    agent, spend = _mean(arms, "cost_usd"), results.spend
    if agent is None or (spend.judge_calls and spend.judge_usd is None):
        return None
    return agent + results.overhead.grading_usd + results.overhead.judging_usd


def _mean(arms: Arms, column: str) -> float | None:
    """Each condition counts equally, as it will in the planned run."""
    tried = [arm for arm in arms.by_condition.values() if arm.sample(MEAN_REWARD)]
    samples = [arm.sample(column) for arm in tried]
    return fmean(sample.mean for sample in samples) if samples and all(samples) else None
