"""The report: all that any format shows. Field names are the keys of ``report --json``.

Rates are fractions, and what was not measured is ``None``.
"""

from dataclasses import dataclass, field

from juror.report.metrics import PASS_RATE, Dimension, Metric
from juror.report.verdict_metric import VerdictMetric, verdict_metric
from juror.stats.effects import Decision, Effect
from juror.stats.estimates import Covers
from juror.stats.passes import PassK
from juror.store.ablations import PartResult
from juror.store.expectations import ExpectationCount, SkillLoads
from juror.store.results import FileUse, Spend


@dataclass(frozen=True)
class RunInfo:
    id: str
    created_at: str
    status: str
    origin: str
    suite: str
    suite_commit: str | None
    agent: str | None
    model: str | None
    uses_model: bool | None
    #: As planned.
    repeats: int | None
    #: What counted the uptake: a model, several joined by ``+``, or ``heuristic``.
    judge: str | None
    juror_version: str
    #: The least reward that passes; ``None`` if the rewards need a mark and the run has none.
    pass_mark: float | None


@dataclass(frozen=True)
class Summary:
    """The trials of one condition, on one task or on all."""

    condition: str
    trials: int
    passed: int
    failed: int
    errors: int
    #: By metric, with a key for each one.
    values: dict[str, float | None]


@dataclass(frozen=True)
class ConditionSummary(Summary):
    """Each of its values is a mean of the tasks' means."""

    tasks: int
    pass_rate_low: float | None
    pass_rate_high: float | None
    pass_k: list[PassK]
    error_kinds: dict[str, int]
    flags: dict[str, int]
    #: The attempts that ended in a fault and were run again, in all and by the kind of fault.
    retries: int
    retry_kinds: dict[str, int]
    #: Accesses in a trial, by the judge's verdict, over the same trials as ``uptake_events``.
    access_verdicts: dict[str, float] | None


@dataclass(frozen=True)
class TaskSummary:
    task: str
    category: str | None
    difficulty: str | None
    tags: list[str]
    #: Why the task was not run.
    refusal: str | None
    notes: list[str]
    #: Only the conditions that have a trial of this task.
    conditions: list[Summary]


@dataclass(frozen=True, kw_only=True)
class Contrast(Effect):
    """One metric, compared between two conditions."""

    baseline: str
    condition: str
    metric: str
    dimension: Dimension
    #: The two sides' values, over the same pairs as ``delta``.
    baseline_mean: float | None
    mean: float | None
    #: ``p_value``, corrected for this metric's primary contrasts, or for all if it is not one.
    p_holm: float | None


@dataclass(frozen=True)
class TaskDelta:
    """One task, compared between two conditions. The intervals cover that task alone."""

    task: str
    baseline: str
    condition: str
    pairs: int = 0
    baseline_pass_rate: float | None = None
    pass_rate: float | None = None
    #: In pass rate, whatever the report's metric.
    delta: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    resources_delta: float | None = None
    uptake_delta: float | None = None
    cost_delta: float | None = None
    #: The scored trials behind each pass rate. Both equal ``pairs`` if the trials were matched.
    baseline_trials: int = 0
    trials: int = 0
    #: The same comparison on the metric that the verdicts rest on.
    metric: str = PASS_RATE
    baseline_mean: float | None = None
    mean: float | None = None
    metric_delta: float | None = None
    metric_ci_low: float | None = None
    metric_ci_high: float | None = None
    metric_pairs: int = 0

    @property
    def effect(self) -> Effect:
        """On ``metric``."""
        return Effect(
            delta=self.metric_delta, ci_low=self.metric_ci_low, ci_high=self.metric_ci_high
        )


@dataclass(frozen=True, kw_only=True)
class Breakdown(Effect):
    """The delta on one group of tasks, with no correction for how many groups there are."""

    baseline: str
    condition: str
    #: The one that the verdicts rest on.
    metric: str
    #: ``category``, ``difficulty`` or ``tag``.
    by: str
    group: str


@dataclass(frozen=True)
class Lost:
    """What errors took from a comparison."""

    #: For cost or tokens, these two also count the scored trials that lack the figure.
    baseline_errors: int
    errors: int
    #: The delta and its limits, had every error gone against the condition.
    worst_delta: float | None
    worst_ci_low: float | None
    worst_ci_high: float | None
    #: The delta, had every error gone its way.
    best_delta: float | None
    could_change_verdict: bool
    #: For cost or tokens: whether the errors could hide a loss of reward beyond the margin.
    could_hide_reward_loss: bool = False


@dataclass(frozen=True)
class Needed:
    """A design with an 80% chance of deciding, if the observed delta is the true one."""

    #: The larger of the delta's distances from zero and, inside the margin, from the margin.
    effect: float
    tasks: int
    repeats: int
    #: Beyond those that count now, in the two conditions together.
    more_trials: int


@dataclass(frozen=True)
class Verdict:
    """What one comparison shows, on the report's ``metric``."""

    baseline: str
    condition: str
    #: Whether it is what the run asks, and so drives ``gate`` and ``--until-decided``.
    primary: bool
    decision: Decision
    sentence: str
    covers: Covers
    #: The decision for the tasks that were run alone, as ``--these-tasks`` would report it.
    on_these_tasks: Decision
    lost: Lost
    needed: Needed | None
    #: Whether the trials are compared in pairs, or as two groups on each task.
    matched: bool
    #: Why no number of trials would give a verdict, if that is so. ``decision`` is ``undecided``.
    withheld: str | None
    #: What the margin is a share of: 1, the rewards' range, or the baseline's mean amount.
    scale: float


@dataclass(frozen=True, kw_only=True)
class RunEffect(Effect):
    """A primary comparison in one run of a study, on the report's ``metric``."""

    run_id: str
    #: Its model, its agent or both: whatever tells it from the other runs.
    name: str
    baseline: str
    condition: str
    decision: Decision
    sentence: str


@dataclass(frozen=True, kw_only=True)
class EffectDifference(Effect):
    """The effect in run ``second`` less that in ``first``, on the tasks that both have.

    Each is a share of the study's range of rewards, or of its baseline's mean amount on them.
    """

    first: str
    second: str
    baseline: str
    condition: str
    #: ``p_value``, corrected for all the study's differences.
    p_holm: float | None
    differs: bool
    sentence: str


@dataclass(frozen=True)
class StudyEffects:
    """The same comparisons in each run of a study that has several agents or models."""

    effects: list[RunEffect]
    differences: list[EffectDifference]
    #: That of ``differences``, such as ``points``.
    unit: str = "points"


@dataclass(frozen=True)
class VariantCheck:
    task: str
    condition: str
    #: ``None`` where no preservation check applies.
    preserved: bool | None
    findings: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Sequential:
    """Where a run with ``--until-decided`` stands. Intervals and p-values allow for the looks."""

    #: After how many repeats each look is taken.
    schedule: list[int]
    #: The look whose level the report uses, counted from 1.
    look: int
    alpha: float
    #: ``decided`` or ``futile``, if the rule stopped the run.
    stopped: str | None


@dataclass(frozen=True)
class TopUps:
    """The looks at a run that went on after it had ended. Intervals and p-values allow for them."""

    #: The pairs of the primary comparisons at each look, this one last.
    pairs: list[int]
    #: The level that the report uses.
    alpha: float


@dataclass(frozen=True)
class Note:
    """Something to know before trusting the figures. ``text`` is whole sentences."""

    kind: str
    text: str
    #: Whether it limits what the figures can be taken for.
    warning: bool = False


@dataclass(frozen=True)
class QueryRate:
    task: str
    query: str
    #: Those that it is about; empty for any skill.
    skills: list[str]
    should_trigger: bool
    #: The share of ``trials`` that triggered. Errors are not among those.
    rate: float | None
    trials: int
    errors: int
    #: In how many trials each skill was loaded.
    chosen: dict[str, int]
    #: The same, in only the trials that should have triggered and did not.
    rivals: dict[str, int]


@dataclass(frozen=True)
class Triggering:
    """One condition of a test of triggering. Each rate is a mean of the queries' rates."""

    condition: str
    recall: float | None
    recall_interval: tuple[float, float] | None
    false_trigger_rate: float | None
    false_trigger_interval: tuple[float, float] | None
    queries: list[QueryRate]
    #: Trials by the skill that should have been loaded, then by the first that was; "" is none.
    confusion: dict[str, dict[str, int]]
    cut: list[str]
    hidden: list[str]


@dataclass(frozen=True)
class Report:
    run: RunInfo
    #: The run that this one is compared with. Its conditions are named ``CONDITION@RUN``.
    against: RunInfo | None
    #: The primary verdicts' sentences, or why there is none.
    headline: str
    #: One for each comparison, the primary ones first.
    verdicts: list[Verdict]
    #: The name of the metric that the verdicts rest on.
    metric: str
    margin: float
    notes: list[Note]
    #: Those that were measured, in the order of their dimensions.
    metrics: list[Metric]
    conditions: list[ConditionSummary]
    #: Each comparison has one for ``pass_rate``, for ``metric``, and for each other with a pair.
    contrasts: list[Contrast]
    tasks: list[TaskSummary]
    task_deltas: list[TaskDelta]
    breakdowns: list[Breakdown]
    files: list[FileUse]
    variants: list[VariantCheck]
    spend: Spend
    sequential: Sequential | None
    top_ups: TopUps | None
    #: 0 to 1, or as much wider as the rewards go. For mean rewards, the margin is a share of it.
    reward_range: tuple[float, float]
    #: ``None`` if no other run of the study is comparable, or if ``against`` or ``skill`` is set.
    study: StudyEffects | None = None
    #: These two are empty unless the tasks are evals.
    expectations: list[ExpectationCount] = field(default_factory=list)
    loads: list[SkillLoads] = field(default_factory=list)
    #: Those of an ablation. Its trials are all shown as one condition, ``subsets``.
    parts: list[PartResult] = field(default_factory=list)
    #: One for each condition, if the run tests triggering.
    triggers: list[Triggering] = field(default_factory=list)
    #: Set if the report covers only this skill of a library.
    skill: str | None = None

    @property
    def judges(self) -> list[str]:
        """What counted the uptake, in this run and in the one that it is compared with."""
        return list(
            dict.fromkeys(run.judge for run in (self.run, self.against) if run and run.judge)
        )

    @property
    def verdict_metric(self) -> VerdictMetric:
        return verdict_metric(self.metric, self.reward_range, of_evals=bool(self.expectations))

    def contrast(self, baseline: str, condition: str, metric: str = PASS_RATE) -> Contrast | None:
        for each in self.contrasts:
            if (each.baseline, each.condition, each.metric) == (baseline, condition, metric):
                return each
        return None

    def basis_of(self, verdict: Verdict) -> Contrast:
        """The contrast that a verdict rests on."""
        found = self.contrast(verdict.baseline, verdict.condition, self.metric)
        assert found is not None
        return found

    def band(self, verdict: Verdict) -> float:
        """The margin in the metric's own unit, as plots draw it; 0 if there is no verdict."""
        return 0 if verdict.withheld else self.margin * verdict.scale

    def by_task(self, verdict: Verdict) -> list[TaskDelta]:
        """The tasks of one comparison: the largest gain first, and those with no delta last."""
        pair, gain = (verdict.baseline, verdict.condition), self.verdict_metric.gain
        deltas = [each for each in self.task_deltas if (each.baseline, each.condition) == pair]
        return sorted(deltas, key=lambda each: (each.metric_delta is None, -gain(each.effect)))
