"""What a release's attempts add up to."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Literal

from juror.routing.gate.records import GateAttempt, GateStage, ReleaseRecord, ReleaseThresholds


class ReleaseDecision(StrEnum):
    APPROVE_CANDIDATE = "APPROVE_CANDIDATE"
    KEEP_BASELINE = "KEEP_BASELINE"
    REVIEW_REQUIRED = "REVIEW_REQUIRED"


class ReleaseVerdict(ReleaseRecord):
    decision: ReleaseDecision
    passed: bool
    reason: str
    release: str | None = None
    #: What was judged. The decision says nothing of the same model in another router.
    router: str | None = None
    base_model: str | None = None
    thresholds: ReleaseThresholds | None = None
    #: The folder of the model to use, once it is approved.
    approved_model: str | None = None
    #: Who reviewed the negatives that were trained on.
    review: Literal["models_only", "none"] | None = None
    pilot: GateAttempt | None = None
    blind: GateAttempt | None = None
    notes: tuple[str, ...] = ()


def conclude(attempts: dict[GateStage, GateAttempt]) -> tuple[ReleaseDecision, str]:
    for stage, attempt in attempts.items():
        if missed := [check.name for check in attempt.checks if not check.passed]:
            return ReleaseDecision.KEEP_BASELINE, (
                f"On the {stage} set, the candidate missed {len(missed)} of "
                f"{len(attempt.checks)} thresholds: {', '.join(missed)}."
            )
    if GateStage.BLIND not in attempts:
        return ReleaseDecision.KEEP_BASELINE, (
            "The pilot improved: it met every threshold. The baseline stays until a blind set "
            "confirms that. Give one with --blind-path."
        )
    return ReleaseDecision.APPROVE_CANDIDATE, (
        "The candidate met every threshold in the pilot, and again on a blind set."
    )


def changed_thresholds(thresholds: ReleaseThresholds) -> Iterator[str]:
    """A reader of the verdict takes the defaults for granted."""
    if changed := thresholds.model_dump(exclude_defaults=True):
        listed = ", ".join(f"{name} = {value:g}" for name, value in changed.items())
        yield f"The registered thresholds differ from the defaults: {listed}."
