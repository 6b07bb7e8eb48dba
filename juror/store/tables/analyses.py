"""What was found in trajectories."""

from sqlalchemy import JSON, Index
from sqlmodel import Field, SQLModel

from juror.store.tables.runs import now


class Analysis(SQLModel, table=True):
    """One reading of a run's trajectories. The views show each run's latest."""

    __tablename__ = "analyses"

    id: int | None = Field(default=None, primary_key=True)
    run_id: str = Field(foreign_key="runs.id", index=True)
    created_at: str = Field(default_factory=now)
    #: A model, several joined by ``+``, or ``heuristic``. NULL if only accesses were found.
    judge: str | None = None
    #: NULL unless a model judged.
    prompt_version: str | None = None
    detector_version: str | None = None


class TrialAnalysis(SQLModel, table=True):
    """What was found in one trial. It is empty if the trial left no readable trajectory."""

    __tablename__ = "trial_analyses"

    analysis_id: int = Field(foreign_key="analyses.id", primary_key=True)
    attempt_id: int = Field(foreign_key="attempts.id", primary_key=True)
    #: ``both``, or ``trajectory`` where the file system recorded nothing.
    witnesses: str | None = None
    accesses: int | None = None
    #: Accesses that are put to the judge, and those of them that still have no verdict.
    assessable: int | None = None
    unjudged: int | None = None
    #: By name, the value of each measure in ``juror.analysis.measures``.
    measures: dict[str, float | None] = Field(default_factory=dict, sa_type=JSON)


class SkillFile(SQLModel, table=True):
    """A file that a task had under a condition. There are none where juror has no copy."""

    __tablename__ = "skill_files"

    analysis_id: int = Field(foreign_key="analyses.id", primary_key=True)
    task: str = Field(primary_key=True)
    condition: str = Field(primary_key=True)
    skill: str = Field(primary_key=True)
    path: str = Field(primary_key=True)
    #: ``root``, ``reference``, ``helper`` or ``asset``.
    role: str


class StoredAccess(SQLModel, table=True):
    """One access to a skill's file, or one attempt at it."""

    __tablename__ = "accesses"
    __table_args__ = (Index("accesses_of_trial", "analysis_id", "attempt_id"),)

    id: int | None = Field(default=None, primary_key=True)
    analysis_id: int = Field(foreign_key="analyses.id")
    attempt_id: int = Field(foreign_key="attempts.id")
    #: The ATIF ``step_id``; for a subagent, that of the step which started it. NULL where only
    #: the file system saw the access.
    step: int | None = None
    subagent: str | None = None
    call_id: str | None = None
    skill: str
    path: str
    kind: str
    succeeded: bool
    witness: str
    #: Whether the file system saw this file read or changed; NULL if it cannot say.
    filesystem: bool | None = None
    #: The share of the file's text that the model was shown; NULL without a copy of the file.
    shown: float | None = None

    assessable: bool = False
    #: NULL is "not judged", never "not used".
    verdict: str | None = None
    #: NULL also for the verdict ``routing``.
    taken_up: bool | None = None
    #: The evidence of the first judge that gave this verdict.
    cited_step: int | None = None
    quote: str | None = None
    reason: str | None = None
    #: The share of the judges' votes that agree on ``taken_up``; NULL with fewer than two.
    agreement: float | None = None


class Vote(SQLModel, table=True):
    """What one judge said about one access."""

    __tablename__ = "votes"

    access_id: int | None = Field(default=None, foreign_key="accesses.id", primary_key=True)
    judge: str = Field(primary_key=True)
    #: NULL if the judge gave no valid answer; ``reason`` then says what was wrong.
    verdict: str | None = None
    cited_step: int | None = None
    quote: str | None = None
    reason: str | None = None
    #: The ``question`` of each row of ``judge_calls`` that this vote rests on.
    questions: list[str] = Field(default_factory=list, sa_type=JSON)


class JudgeCall(SQLModel, table=True):
    """One paid call to a judge. Its valid verdicts are the cached answer to its question."""

    __tablename__ = "judge_calls"
    __table_args__ = (Index("cached_answer", "question", "judge"),)

    id: int | None = Field(default=None, primary_key=True)
    created_at: str = Field(default_factory=now)
    #: The analysis that paid for it; NULL for a calibration.
    analysis_id: int | None = Field(default=None, foreign_key="analyses.id", index=True)
    judge: str
    prompt_version: str
    #: A digest of all that the judge was shown.
    question: str
    answer: str
    #: Why the answer, or a part of it, was refused; NULL if all is valid.
    problem: str | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost_usd: float | None = None


class SectionUse(SQLModel, table=True):
    """A section of the source skill that the model was shown in one trial."""

    __tablename__ = "section_uses"

    analysis_id: int = Field(foreign_key="analyses.id", primary_key=True)
    attempt_id: int = Field(foreign_key="attempts.id", primary_key=True)
    #: The same in every condition that was built from the source.
    section: str = Field(primary_key=True)
    #: The share of its text that was shown.
    shown: float
    used: bool | None = None
