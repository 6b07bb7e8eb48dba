"""Routing evaluations."""

from typing import Any

from sqlalchemy import JSON
from sqlmodel import Field, SQLModel

from juror.store.tables.runs import now


class RouteRun(SQLModel, table=True):
    """One router on one benchmark."""

    __tablename__ = "route_runs"

    id: str = Field(primary_key=True)
    created_at: str = Field(default_factory=now)
    juror_version: str
    router: str
    model: str | None = None
    model_revision: str | None = None
    details: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    fitted_on: list[str] = Field(default_factory=list, sa_type=JSON)
    benchmark: str
    benchmark_digest: str
    split: str
    library_digest: str
    skills: int
    top_k: int
    notes: list[str] = Field(default_factory=list, sa_type=JSON)


class RouteTask(SQLModel, table=True):
    """A task's labels, and what was selected. A metric that the labels cannot give is NULL."""

    __tablename__ = "route_tasks"

    run_id: str = Field(primary_key=True, foreign_key="route_runs.id")
    task: str = Field(primary_key=True)
    prompt: str
    split: str | None = None
    category: str | None = None
    difficulty: str | None = None
    labelled_by: str | None = None
    tags: list[str] = Field(default_factory=list, sa_type=JSON)
    gold: list[str] = Field(default_factory=list, sa_type=JSON)
    negatives: list[str] = Field(default_factory=list, sa_type=JSON)
    ranking: list[str] = Field(default_factory=list, sa_type=JSON)
    scores: list[float] = Field(default_factory=list, sa_type=JSON)
    gold_ranks: dict[str, int] = Field(default_factory=dict, sa_type=JSON)
    failures: list[str] = Field(default_factory=list, sa_type=JSON)
    abstained: bool
    tied: bool
    hit_at_1: float | None = None
    recall_at_k: float | None = None
    mrr: float | None = None
    ndcg_at_k: float | None = None
    negative_hit: float | None = None
    latency_ms: float | None = None


class RouteSkill(SQLModel, table=True):
    """A skill that a run's labels or selections name, as it then was."""

    __tablename__ = "route_skills"

    run_id: str = Field(primary_key=True, foreign_key="route_runs.id")
    skill: str = Field(primary_key=True)
    name: str
    description: str
    digest: str
