"""The threshold gate: do these skills still route well enough for a change to be merged?"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from juror.errors import JurorError
from juror.routing.comparison import compare
from juror.routing.evaluation import Evaluation
from juror.routing.gate.checks import (
    at_least,
    at_most,
    few_tasks,
    new_negatives_check,
    regressions,
)
from juror.routing.gate.records import Check, Record, Regression
from juror.routing.metrics import Metrics


@dataclass(frozen=True)
class Limits:
    """One that is ``None`` is not checked."""

    min_recall_at_k: float | None = None
    max_negative_hit_rate: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not 0 <= value <= 1:
                flag = name.replace("_", "-")
                raise JurorError(f"--{flag}: must be a fraction from 0 to 1, not {value:g}.")


class MergeVerdict(Record):
    decision: Literal["ALLOW_MERGE", "BLOCK_MERGE"]
    passed: bool
    run_id: str
    router: str
    benchmark: str
    checks: tuple[Check, ...]
    metrics: Metrics
    #: Against the baseline's skills; ``None`` if there were none to compare with.
    regressions: tuple[Regression, ...] | None
    notes: tuple[str, ...]


def decide_merge(
    evaluation: Evaluation, limits: Limits, baseline: Evaluation | None = None
) -> MergeVerdict:
    checks = list(_limit_checks(evaluation.metrics, limits))
    found = regressions(compare(baseline, evaluation)) if baseline else None
    if found is not None:
        lost = {each.task for each in found if each.lost_gold}
        checks += [
            new_negatives_check(found, 0),
            few_tasks("lost_gold", lost, 0, "lost a gold skill"),
        ]
    if all(check.passed is None for check in checks):
        raise JurorError(
            f"{evaluation.benchmark}: its labels allow none of the checks. "
            + " ".join(check.message for check in checks)
        )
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
        notes=evaluation.notes,
    )


def _limit_checks(metrics: Metrics, limits: Limits) -> Iterator[Check]:
    k = metrics.top_k
    if (least := limits.min_recall_at_k) is not None:
        if (recall := metrics.recall_at_k) is None:
            yield _unmeasured("recall_at_k", least, f"Recall@{k}", "a gold skill")
        else:
            tasks = f"the {metrics.tasks_with_gold:,} tasks with a gold skill"
            message = f"Recall@{k} is {recall:.3f} over {tasks} (at least {least:g})."
            yield at_least("recall_at_k", recall, least, message)
    if (most := limits.max_negative_hit_rate) is not None:
        name, label = "negative_hit_rate_all_tasks", f"Negative Hit Rate@{k}"
        # Over all tasks, so that a threshold means what it does in Hermes's gate.
        if (rate := metrics.negative_hit_rate_all_tasks) is None:
            yield _unmeasured(name, most, label, "a negative")
        else:
            message = (
                f"{label} is {rate:.3f}: {metrics.negative_hits:,} of all {metrics.tasks:,} tasks, "
                f"{metrics.tasks_with_negatives:,} of which label a negative (at most {most:g})."
            )
            yield at_most(name, rate, most, message)


def _unmeasured(name: str, limit: float, label: str, needed: str) -> Check:
    message = f"{label} was not checked, since no task labels {needed}."
    return Check(name=name, passed=None, value=None, limit=limit, message=message)
