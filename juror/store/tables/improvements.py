"""One search for a better version of a skill, and its one confirmation."""

from sqlalchemy import JSON
from sqlmodel import Field, SQLModel

from juror.store.tables.runs import now


class Improvement(SQLModel, table=True):
    __tablename__ = "improvements"

    #: The same for the same skill, tasks and settings, so that a repeated command goes on with it.
    id: str = Field(primary_key=True)
    created_at: str = Field(default_factory=now)
    skill: str
    #: ``outcome`` or ``triggers``.
    goal: str
    held_out: list[str] = Field(default_factory=list, sa_type=JSON)
    #: What the proposing model cost. Each stage's run has its own spending.
    proposer_usd: float | None = None
    #: The rest is NULL until the confirmation has ended.
    decision: str | None = None
    candidate: str | None = None
    confirmation_run: str | None = None
    delta: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    #: In all stages.
    trials: int | None = None
    sentence: str | None = None
