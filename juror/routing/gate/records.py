"""What a release writes down and later reads: its registration, manifest and attempts."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from juror.errors import JurorError

#: Frozen; trained on positives; trained on positives and hard negatives.
Arm = Literal["A", "B", "C"]
BASELINE: Arm = "A"
CANDIDATE: Arm = "C"


class MissingEvidence(JurorError):
    """Something that a decision rests on is absent, or is not what was recorded."""


class ReleaseRecord(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ReleaseThresholds(ReleaseRecord):
    """What the candidate must achieve against the baseline. The limits are Hermes's."""

    top_k: int = Field(default=5, ge=1, le=1000)
    max_recall_drop: float = Field(default=0, ge=0, le=1)
    max_mrr_drop: float = Field(default=0.01, ge=0, le=1)
    max_ndcg_drop: float = Field(default=0.01, ge=0, le=1)
    min_negative_hit_drop: float = Field(default=0.05, ge=0, le=1)
    max_new_negatives: int = Field(default=0, ge=0)
    max_latency_ratio: float = Field(default=1.2, gt=0)
    #: A set with fewer labelled tasks is no evidence.
    min_tasks_with_gold: int = Field(default=15, ge=1)
    min_tasks_with_negatives: int = Field(default=5, ge=1)


class TrainingRecipe(ReleaseRecord):
    seeds: tuple[int, ...] = (0, 1, 2)
    epochs: int = Field(default=3, ge=1, le=1000)
    batch_size: int = Field(default=16, ge=2)
    learning_rate: float = Field(default=2e-5, gt=0, lt=1)
    contrastive_margin: float = 1.5
    #: A wrong skill is confused with the right one if it ranks this high, or scores this close.
    mining_rank: int = 5
    mining_gap: float = 0.05
    #: How many of a task's confusions that have no label are put to the reviewers.
    unlabelled_per_task: int = 3


class Reviewers(ReleaseRecord):
    first: str
    second: str
    adjudicator: str


class Registration(ReleaseRecord):
    """Fixed before any mining or training."""

    version: Literal[1] = 1
    id: str
    juror_version: str
    benchmark: str
    base_model: str
    base_revision: str
    router: str
    recipe: TrainingRecipe
    thresholds: ReleaseThresholds
    reviewers: Reviewers | None
    #: The digests of the skills, the training tasks and the held-out tasks, by file.
    sealed: dict[str, str]
    notes: tuple[str, ...] = ()


class TrainedModel(ReleaseRecord):
    arm: Arm
    seed: int
    #: Relative to the release's folder.
    folder: str
    digest: str
    #: The mean loss of each epoch; none for the frozen arm.
    losses: tuple[float, ...] = ()


class Manifest(ReleaseRecord):
    version: Literal[1] = 1
    id: str
    base_model: str
    base_revision: str
    seeds: tuple[int, ...]
    #: The digest of each file that the training read or wrote, the registration included.
    files: dict[str, str]
    models: tuple[TrainedModel, ...]
    positives: int
    #: How many mined pairs met each fate. Only the ``admitted`` were trained on.
    negatives: dict[str, int]
    device: str
    libraries: dict[str, str]
    notes: tuple[str, ...] = ()


class GateStage(StrEnum):
    PILOT = "pilot"
    BLIND = "blind"


class ReleaseCheck(ReleaseRecord):
    name: str
    #: ``None`` if the labels cannot tell.
    passed: bool | None
    value: float | None
    limit: float
    message: str


class RoutingFigures(ReleaseRecord):
    """One model on one set of tasks."""

    arm: Arm
    seed: int
    run_id: str
    hit_at_1: float
    recall_at_k: float
    mrr: float
    ndcg_at_k: float
    negative_hits: int
    tasks_with_negatives: int


class Delta(ReleaseRecord):
    """The candidate minus the baseline, averaged over seeds, with a 95% interval over tasks."""

    delta: float | None
    ci_low: float | None
    ci_high: float | None


class Regression(ReleaseRecord):
    task: str
    seed: int | None = None
    new_negatives: tuple[str, ...]
    lost_gold: tuple[str, ...]


class Latency(ReleaseRecord):
    baseline_p95_ms: float
    candidate_p95_ms: float


class GateAttempt(ReleaseRecord):
    stage: GateStage
    benchmark_digest: str
    tasks: int
    tasks_with_gold: int
    #: Whether every threshold was met.
    improved: bool
    checks: tuple[ReleaseCheck, ...]
    figures: tuple[RoutingFigures, ...]
    deltas: dict[str, Delta]
    regressions: tuple[Regression, ...]
    latency: Latency
    notes: tuple[str, ...] = ()
