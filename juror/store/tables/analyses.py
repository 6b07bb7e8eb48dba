"""What was found in trajectories."""

from sqlmodel import Field, SQLModel

from juror.store.tables.runs import now


class Analysis(SQLModel, table=True):
    """One reading of a run's trajectories. The views show each run's latest."""

    __tablename__ = "analyses"

    id: int | None = Field(default=None, primary_key=True)
    run_id: str = Field(foreign_key="runs.id", index=True)
    created_at: str = Field(default_factory=now)
    #: A model, several joined by ``+``, or ``heuristic``.
    judge: str


class TrialAnalysis(SQLModel, table=True):
    __tablename__ = "trial_analyses"

    analysis_id: int = Field(foreign_key="analyses.id", primary_key=True)
    attempt_id: int = Field(foreign_key="attempts.id", primary_key=True)
    resources_touched: int | None = None
    uptake_events: int | None = None
