"""Document scores. The fields are those of ``juror.store.scored``."""

from typing import Any

from sqlalchemy import JSON
from sqlmodel import Field, SQLModel

from juror.store.tables.runs import now


class StoredScoring(SQLModel, table=True):
    """One use of ``juror score``."""

    __tablename__ = "scorings"

    id: int | None = Field(default=None, primary_key=True)
    created_at: str = Field(default_factory=now)
    juror_version: str
    source: str
    run_id: str | None = Field(default=None, foreign_key="runs.id")
    backbone: str | None = None
    revision: str | None = None
    directions: str | None = None
    metrics: dict[str, str] = Field(sa_type=JSON)
    warnings: list[str] = Field(sa_type=JSON)
    notes: list[str] = Field(sa_type=JSON)


class StoredSkill(SQLModel, table=True):
    __tablename__ = "scored_skills"

    id: int | None = Field(default=None, primary_key=True)
    scoring_id: int = Field(foreign_key="scorings.id", index=True)
    name: str
    path: str
    digest: str | None = None
    task: str | None = None
    condition: str | None = None
    weakest: str | None = None
    scores: dict[str, Any] = Field(sa_type=JSON)
    percentiles: dict[str, Any] = Field(sa_type=JSON)
    sections: dict[str, Any] = Field(sa_type=JSON)
    violations: list[Any] = Field(sa_type=JSON)
    advice: list[Any] = Field(sa_type=JSON)
    warnings: list[str] = Field(sa_type=JSON)


class StoredUplift(SQLModel, table=True):
    __tablename__ = "score_correlations"

    id: int | None = Field(default=None, primary_key=True)
    scoring_id: int = Field(foreign_key="scorings.id", index=True)
    baseline: str
    condition: str
    metric: str
    tasks: int
    groups: int
    r: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    p_holm: float | None = None
    reason: str | None = None
