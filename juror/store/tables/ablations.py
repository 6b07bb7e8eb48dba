"""An ablation's parts, and the subset of them that each of its trials was given."""

from sqlalchemy import JSON
from sqlmodel import Field, SQLModel


class AblationPart(SQLModel, table=True):
    __tablename__ = "ablation_parts"

    run_id: str = Field(foreign_key="runs.id", primary_key=True)
    #: Its place in the skill, from 0.
    number: int = Field(primary_key=True)
    skill: str
    path: str
    #: NULL for a whole file.
    heading: str | None = None
    text: str
    tokens: int
    #: The rest is as of the latest batch of trials.
    effect: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    verdict: str = "undecided"


class AblationDraw(SQLModel, table=True):
    """One planned trial."""

    __tablename__ = "ablation_draws"

    run_id: str = Field(foreign_key="runs.id", primary_key=True)
    task: str = Field(primary_key=True)
    repeat: int = Field(primary_key=True)
    condition: str
    batch: int
    #: The numbers of the parts that it has.
    kept: list[int] = Field(sa_type=JSON)
    #: The chance that each part had of being kept, by its number; 1 if the task has no such part.
    chances: list[float] = Field(sa_type=JSON)
