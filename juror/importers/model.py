"""What an import is asked to do, the trials that it finds, and what it did with them."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from juror.outcomes import ErrorKind

Origin = Literal["harbor", "benchflow", "log", "table"]


@dataclass(frozen=True)
class Options:
    run: str | None = None
    condition: str | None = None
    task: str | None = None
    #: Where the names are in a path, such as ``{condition}/{task}``.
    layout: str | None = None
    skills: Path | None = None
    #: A folder with the tasks that were run.
    tasks: Path | None = None
    #: Which of several rewards, or which column, is the reward.
    reward: str | None = None
    #: A table's decimal mark.
    decimal: str | None = None
    #: The least reward that passes.
    pass_mark: float | None = None


@dataclass(slots=True)
class ImportedResult:
    """How a trial went. The names are those of the ``attempts`` table."""

    reward: float | None = None
    #: Every reward by name; ``None`` if there is only the one called ``reward``.
    rewards: dict[str, float] | None = None
    error_kind: str | None = None
    error: str | None = None
    timed_out: bool | None = None
    flags: list[str] = field(default_factory=list)
    started_at: str | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    tokens_cached: int | None = None
    cost_usd: float | None = None
    seconds: float | None = None
    total_seconds: float | None = None
    #: The folder of its trajectory, which is named after the content.
    artifacts: str | None = None

    def void(self, kind: ErrorKind, cause: str | None) -> None:
        """Drop a reward that says nothing about the agent's work."""
        self.reward, self.rewards, self.error_kind, self.error = None, None, kind, cause


@dataclass(slots=True)
class FoundTrial:
    """One attempt at a trial, as its source tells it."""

    origin: Origin
    path: Path
    #: Stays the same when the source is moved. Of the form ``FAMILY/TRIAL``; see ``family``.
    key: str
    suite: str
    task: str
    condition: str
    result: ImportedResult
    #: Whether the source itself names the condition, which is otherwise a default.
    stated: bool = False
    #: Only a table says which repeat a trial is.
    repeat: int | None = None
    #: Whether the source states the repeat, so that it pairs trials and does not just number them.
    matched: bool = False
    #: The key of the attempt that this one is a retry of.
    retry_of: str | None = None
    agent: str | None = None
    agent_version: str | None = None
    model: str | None = None
    #: A copy of its skills that the job itself kept.
    skills: Path | None = None
    #: Where the job says that its task lay, which may be on another machine.
    task_path: Path | None = None
    #: Whether it has a trajectory that does not say what the task was.
    lacks_instruction: bool = False
    #: Whether it failed, and its task was not at hand to check the verifier's output against.
    verifier_in_doubt: bool = False
    task_digest: str | None = None
    category: str | None = None
    difficulty: str | None = None
    tags: tuple[str, ...] = ()


@dataclass
class RunChange:
    """What an import did to one run. The counts are of attempts, but for ``trials``."""

    run_id: str
    new: bool
    added: int = 0
    unchanged: int = 0
    updated: int = 0
    removed: int = 0
    skills_changed: bool = False
    #: The run's trials in each condition afterwards, and those of them that have no reward.
    trials: dict[str, int] = field(default_factory=dict)
    errors: dict[str, int] = field(default_factory=dict)
    trajectories: int = 0
    #: Trials that no other condition has anything to compare with; contrasts leave them out.
    unmatched: int = 0
    #: What judged the uptake, if anything did.
    judge: str | None = None


@dataclass
class ImportSummary:
    runs: list[RunChange] = field(default_factory=list)
    #: What could not be read, each with its file and the cause.
    damaged: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:24]


def family(key: str | None) -> str:
    """The job, table or session that a key belongs to."""
    return (key or "").partition("/")[0]


def name_of(path: Path) -> str:
    """A file's or folder's name as text that can be stored, also for ``.``."""
    return path.resolve().name.encode(errors="replace").decode()
