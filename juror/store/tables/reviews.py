"""What reviewers said about grades and verdicts. No result is computed from it."""

from sqlmodel import Field, SQLModel

from juror.store.tables.runs import now


class Review(SQLModel, table=True):
    __tablename__ = "reviews"

    attempt_id: int = Field(foreign_key="attempts.id", primary_key=True)
    #: What in the attempt was reviewed, as JSON. It names no analysis, and so outlasts each.
    item: str = Field(primary_key=True)
    reviewer: str = Field(primary_key=True)
    reviewed_at: str = Field(default_factory=now)
    #: The grade or verdict that the reviewer saw, and what gave it; NULL if there was none.
    given: str | None = None
    given_by: str | None = None
    #: What the reviewer holds to be right.
    label: str
    agrees: bool | None = None
    note: str | None = None
