"""What a judge is asked about one access, and what it may answer."""

from dataclasses import dataclass
from enum import StrEnum

from pydantic import BaseModel, Field

from juror.analysis.access.model import AccessKind


class AccessVerdict(StrEnum):
    IMPLEMENTATION = "implementation"
    VALIDATION = "validation"
    CORRECTION = "correction"
    DIAGNOSIS = "diagnosis"
    #: It only led the agent to another skill file, which is neither uptake nor waste.
    ROUTING = "routing"
    UNUSED = "unused"
    MISAPPLIED = "misapplied"
    #: The heuristic's word for uptake. It cannot tell what the use was for.
    REUSED = "reused"

    @property
    def taken_up(self) -> bool:
        return self not in (AccessVerdict.ROUTING, AccessVerdict.UNUSED, AccessVerdict.MISAPPLIED)


class CaseStep(BaseModel):
    step: int
    #: What the agent wrote and did. Only this can be quoted as evidence.
    agent: str = ""
    #: What it got back.
    result: str = ""


class Lead(BaseModel):
    """A file that the accessed one points to, and the later step at which it was first opened."""

    resource: str
    step: int


class Case(BaseModel):
    """One access with what followed it. It names no condition, no reward and no skill's path."""

    task: str
    resource: str
    kind: AccessKind
    #: The file went to a program, and its text was not shown to the agent.
    handed: bool = False
    #: The step of the access, and whether its call ended in an error.
    step: int
    failed: bool = False
    #: What the agent was shown: one part for each source section.
    content: list[str]
    led_to: list[Lead] = []
    steps: list[CaseStep] = Field(min_length=1)

    @property
    def later(self) -> list[CaseStep]:
        return [step for step in self.steps if step.step > self.step]


@dataclass(frozen=True)
class Judgement:
    """A judge's word on a case."""

    #: ``None`` if there is no valid answer; ``reason`` then says why.
    verdict: AccessVerdict | None
    reason: str
    step: int | None = None
    quote: str | None = None
    #: Which parts of the content were used, from 0.
    parts: frozenset[int] = frozenset()
    #: The keys under which the answers are cached.
    questions: tuple[str, ...] = ()
