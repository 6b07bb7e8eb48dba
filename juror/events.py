"""What a long job tells its user while it runs."""

from collections.abc import Callable
from dataclasses import dataclass

from juror.outcomes import Fault, Outcome


@dataclass(frozen=True)
class Trial:
    """One task under one condition in one repeat. It may take several attempts."""

    run_id: str
    task: str
    condition: str
    #: Counted from 1.
    repeat: int

    @property
    def key(self) -> tuple[str, str, int]:
        """What tells it from the other trials of its run."""
        return self.task, self.condition, self.repeat

    def __str__(self) -> str:
        return f"{self.task}/{self.condition}/{self.repeat}"


@dataclass(frozen=True)
class StageProgress:
    """A part of the job has begun, or has got this far."""

    title: str
    total: int
    done: int = 0


@dataclass(frozen=True)
class StepDone:
    """One step of the current stage is done."""


@dataclass(frozen=True)
class Warned:
    message: str


@dataclass(frozen=True)
class TrialStarted:
    trial: Trial
    #: Counted from 1. A later attempt follows a fault.
    attempt: int


@dataclass(frozen=True)
class TrialFinished:
    """The trial has its result, which is stored."""

    trial: Trial
    outcome: Outcome
    reward: float | None
    fault: Fault | None
    #: By the whole study so far, in dollars; ``None`` if nothing had a price.
    spent_usd: float | None


Event = StageProgress | StepDone | Warned | TrialStarted | TrialFinished


class Observer:
    """Passes a job's events to a listener. Without one, the job is silent."""

    def __init__(self, listener: Callable[[Event], object] = lambda event: None) -> None:
        self.emit = listener

    def stage(self, title: str, total: int, done: int = 0) -> None:
        self.emit(StageProgress(title, total, done))

    def advance(self) -> None:
        self.emit(StepDone())

    def warn(self, message: str) -> None:
        self.emit(Warned(message))
