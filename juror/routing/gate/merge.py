"""The threshold gate: do these skills still route well enough for a change to be merged?"""

from collections.abc import Iterator, Sequence
from typing import Literal

from juror.report.numbers import counted
from juror.routing.comparison import compare
from juror.routing.evaluation import Evaluation
from juror.routing.gate.checks import (
    at_least,
    at_most,
    beside,
    few_tasks,
    new_negatives_check,
    regressions,
)
from juror.routing.gate.merge_inputs import MergeLimits
from juror.routing.gate.records import Regression, ReleaseCheck, ReleaseRecord
from juror.routing.metrics import RoutingMetrics


class MergeVerdict(ReleaseRecord):
    decision: Literal["ALLOW_MERGE", "BLOCK_MERGE"]
    passed: bool
    run_id: str
    router: str
    benchmark: str
    checks: tuple[ReleaseCheck, ...]
    metrics: RoutingMetrics
    #: Against the baseline's skills; ``None`` if there were none to compare with.
    regressions: tuple[Regression, ...] | None
    notes: tuple[str, ...]


def decide_merge(
    evaluation: Evaluation, limits: MergeLimits, baseline: Evaluation | None = None
) -> MergeVerdict:
    checks, notes = list(_limit_checks(evaluation.metrics, limits)), list(evaluation.notes)
    found = None
    if baseline:
        found = regressions(compare(baseline, evaluation))
        checks += _regression_checks(evaluation.metrics, found)
        notes += [f"Baseline: {note}" for note in baseline.notes if note not in evaluation.notes]
        if baseline.library_digest == evaluation.library_digest:
            notes.append("The skills are the same as the baseline's.")
    passed = all(check.passed is not False for check in checks)
    return MergeVerdict(
        decision="ALLOW_MERGE" if passed else "BLOCK_MERGE",
        passed=passed,
        run_id=evaluation.id,
        router=evaluation.router.label,
        benchmark=evaluation.benchmark,
        checks=tuple(checks),
        metrics=evaluation.metrics,
        regressions=found,
        notes=tuple(notes),
    )


def _limit_checks(metrics: RoutingMetrics, limits: MergeLimits) -> Iterator[ReleaseCheck]:
    k = metrics.top_k
    if (least := limits.min_recall_at_k) is not None:
        recall = metrics.recall_at_k
        assert recall is not None, "check_labels refuses tasks with no gold skill"
        tasks = f"the {counted(metrics.tasks_with_gold, 'task')} with a gold skill"
        message = f"Recall@{k} is {beside(recall, least)} over {tasks} (at least {least:g})."
        yield at_least("recall_at_k", recall, least, message)
    if (most := limits.max_negative_hit_rate) is not None:
        name, label = "negative_hit_rate_all_tasks", f"Negative Hit Rate@{k}"
        # Over all tasks, so that a threshold means what it does in Hermes's gate.
        if (rate := metrics.negative_hit_rate_all_tasks) is None:
            yield _unmeasured(name, most, label, "a negative")
        else:
            message = (
                f"{label} is {beside(rate, most)}: {metrics.negative_hits:,} of all "
                f"{metrics.tasks:,} tasks, {metrics.tasks_with_negatives:,} of which label a "
                f"negative (at most {most:g})."
            )
            yield at_most(name, rate, most, message)


def _regression_checks(
    metrics: RoutingMetrics, found: Sequence[Regression]
) -> Iterator[ReleaseCheck]:
    if metrics.tasks_with_negatives:
        yield new_negatives_check(found, 0)
    else:
        yield _unmeasured("new_negatives", 0, "The selection of new negatives", "a negative")
    if metrics.tasks_with_gold:
        lost = {each.task for each in found if each.lost_gold}
        yield few_tasks("lost_gold", lost, 0, "lost a gold skill")
    else:
        yield _unmeasured("lost_gold", 0, "The loss of gold skills", "one")


def _unmeasured(name: str, limit: float, label: str, needed: str) -> ReleaseCheck:
    message = f"{label} was not checked, since no task labels {needed}."
    return ReleaseCheck(name=name, passed=None, value=None, limit=limit, message=message)
