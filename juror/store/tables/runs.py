"""Runs, their tasks and variants, and every attempt at a trial."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, Index, UniqueConstraint, text
from sqlmodel import Field, SQLModel


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


class RunStatus(StrEnum):
    #: Still running, or stopped before its end.
    UNFINISHED = "unfinished"
    COMPLETE = "complete"
    OUT_OF_BUDGET = "out_of_budget"
    STOPPED_EARLY = "stopped_early"


class AttemptState(StrEnum):
    #: The trial's result. There is at most one for each trial.
    FINAL = "final"
    #: Ended in a fault; a later attempt takes its place.
    SUPERSEDED = "superseded"
    #: Has a result, which waits for the rest of its matched set.
    HELD = "held"
    #: An imported trial whose source has changed since. It counts for nothing.
    REPLACED = "replaced"


#: In ``Run.settings``, beside the settings: the name of a rule that a program gave the run, and
#: the first values of those that a resume has changed.
CUSTOM_RULE, AT_START = "custom_rule", "at_start"


class Run(SQLModel, table=True):
    __tablename__ = "runs"

    id: str = Field(primary_key=True)
    created_at: str = Field(default_factory=now)
    status: str = RunStatus.UNFINISHED
    #: ``run`` or ``import``.
    origin: str = "run"
    juror_version: str
    suite: str
    suite_commit: str | None = None
    agent: str | None = None
    agent_version: str | None = None
    model: str | None = None
    #: False for agents such as ``reader`` and ``oracle``; NULL where an import does not say.
    uses_model: bool | None = None
    sandbox: str | None = None
    #: In the order that the user gave them.
    conditions: list[str] = Field(default_factory=list, sa_type=JSON)
    #: Repeats planned; with a sequential rule, the most that may run.
    repeats: int | None = None
    #: All that the run paid for models, abandoned attempts and judges included.
    spent_usd: float | None = None
    settings: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    #: The sequential rule and the looks taken so far; empty for a fixed design.
    stopping: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    #: For each time that results were seen before more trials ran, the last attempt's id by then.
    looks: list[int] = Field(
        default_factory=list, sa_type=JSON, sa_column_kwargs={"server_default": "[]"}
    )
    #: Shared by the runs of one study or one import: one for each agent and model. NULL if alone.
    study_id: str | None = None

    @property
    def first_settings(self) -> dict[str, Any]:
        """As they were before any resume."""
        changed: dict[str, Any] = self.settings.get(AT_START, {})
        return self.settings | changed


class RunTask(SQLModel, table=True):
    __tablename__ = "tasks"

    run_id: str = Field(foreign_key="runs.id", primary_key=True)
    task: str = Field(primary_key=True)
    digest: str | None = None
    #: The same without the task's skills, so that it outlasts an edit to them.
    digest_without_skills: str | None = None
    category: str | None = None
    difficulty: str | None = None
    tags: list[str] = Field(default_factory=list, sa_type=JSON)
    image: str | None = None
    limits: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    #: In a test of triggering: its ``text``, ``skills`` and ``should_trigger``.
    query: dict[str, Any] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    #: Why the task was not run; NULL if it was.
    refusal: str | None = None
    notes: list[str] = Field(default_factory=list, sa_type=JSON)


class Variant(SQLModel, table=True):
    """The skills that one task had under one condition. ``none`` has no row."""

    __tablename__ = "variants"

    run_id: str = Field(foreign_key="runs.id", primary_key=True)
    task: str = Field(primary_key=True)
    condition: str = Field(primary_key=True)
    digest: str | None = None
    #: A copy of the skills as the agent got them, relative to the database's folder.
    path: str | None = None
    #: The builder's manifests and diffs, likewise; NULL for skills that juror did not build.
    evidence_path: str | None = None
    #: Whether it passed the preservation check; NULL where none applies.
    preserved: bool | None = None
    findings: list[str] = Field(default_factory=list, sa_type=JSON)
    notes: list[str] = Field(default_factory=list, sa_type=JSON)


class Attempt(SQLModel, table=True):
    __tablename__ = "attempts"
    __table_args__ = (
        UniqueConstraint("run_id", "task", "condition", "repeat", "number", name="one_attempt"),
        Index(
            "one_result",
            "run_id",
            "task",
            "repeat",
            "condition",
            unique=True,
            sqlite_where=text("state = 'final'"),
        ),
    )

    id: int | None = Field(default=None, primary_key=True)
    run_id: str = Field(foreign_key="runs.id")
    task: str
    condition: str
    #: Counted from 1, as is ``number``.
    repeat: int
    number: int = 1
    state: str = AttemptState.FINAL
    seed: int | None = None
    started_at: str | None = None
    #: False where ``repeat`` only numbers imported trials, and pairs them with no others.
    matched: bool = Field(default=True, sa_column_kwargs={"server_default": "1"})
    #: As an imported trial's source names them. NULL in juror's own runs, which have one of each.
    agent: str | None = None
    model: str | None = None

    outcome: str
    reward: float | None = None
    #: Every reward that the verifier gave, by name. One without a name is called ``reward``.
    rewards: dict[str, float | None] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    #: Set on an error that may be the agent's own doing: the reward that it gets, as a result,
    #: once the task's verifier is known to work.
    reward_if_sound: float | None = None
    #: The model that gave the reward; NULL when a task's own verifier did.
    graded_by: str | None = None
    #: In an eval or a test of triggering, the skills that the agent loaded.
    skills_loaded: list[str] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    #: The skills that the agent's list had ``cut`` or ``hidden``; NULL if that is not known.
    offer: dict[str, list[str]] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    timed_out: bool | None = None
    flags: list[str] = Field(default_factory=list, sa_type=JSON)
    error_kind: str | None = None
    error: str | None = None
    verifier_runs: int | None = None

    tokens_in: int | None = None
    tokens_out: int | None = None
    tokens_cached: int | None = None
    cost_usd: float | None = None
    #: The agent's working time; ``total_seconds`` adds the sandbox's start and the verifier.
    seconds: float | None = None
    total_seconds: float | None = None

    #: The attempt's folder, relative to the database's folder.
    artifacts: str | None = None
    #: The run that this trial ran in and was paid for, if ``--reuse`` copied it from there.
    reused_from: str | None = None
    #: Identifies an imported trial by its content, so that importing again adds nothing.
    import_key: str | None = Field(default=None, index=True)


class SingleTest(SQLModel, table=True):
    """One test of a verifier's report."""

    __tablename__ = "test_results"

    id: int | None = Field(default=None, primary_key=True)
    attempt_id: int = Field(foreign_key="attempts.id", index=True)
    name: str
    status: str
    message: str | None = None
