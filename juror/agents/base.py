"""What an agent is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from juror.outcomes import Fault, Flag
from juror.sandboxes.base import Toolkit
from juror.sandboxes.shell import Shell
from juror.tasks.model import Task
from juror.trajectories.atif import Step, Trajectory


@dataclass(frozen=True)
class OfferedSkill:
    """What agents are told about a skill before they open it."""

    name: str
    description: str
    #: Its ``SKILL.md`` in the sandbox.
    path: str


@dataclass(frozen=True)
class Assignment:
    task: Task
    #: The agent's user, variables and deadline are already set on it.
    shell: Shell
    home: str
    skills: tuple[OfferedSkill, ...]
    #: The same for all trials of a matched set.
    seed: int
    #: A folder on the host, not yet made, for the agent's own logs.
    logs: Path
    #: Whether the steps so far settle the trial, so that no further model call need be paid for.
    is_settled: Callable[[Sequence[Step]], bool] = lambda steps: False


@dataclass(frozen=True)
class Offer:
    """The installed skills that a CLI did not offer the model as their authors wrote them."""

    #: Listed with a shortened description, or with none.
    cut: tuple[str, ...] = ()
    #: Not listed at all.
    hidden: tuple[str, ...] = ()


@dataclass(frozen=True)
class Work:
    """An agent's account of one attempt. Tokens and cost are the trajectory's final metrics."""

    trajectory: Trajectory
    flags: frozenset[Flag] = frozenset()
    #: Returned and not raised, so that what was spent before the fault is kept.
    fault: Fault | None = None
    #: Seconds lost to the provider's faults, by which the agent's deadline was put off.
    waited: float = 0
    #: ``None`` if it is not known what the model was offered.
    offer: Offer | None = None


class Agent(Protocol):
    """One instance serves a whole run, from several threads at once."""

    name: str
    version: str
    #: ``None`` if no model is involved.
    model: str | None
    #: Runs only what the task and its skills contain, so it may run outside a container.
    scripted: bool
    #: Whether it goes on with a task's ``follow_ups``.
    takes_follow_ups: bool = False
    #: The kinds of MCP server that it can use.
    mcp_transports: tuple[str, ...] = ()
    #: What it brings into a sandbox that must be hidden in all that comes out.
    secrets: tuple[str, ...] = ()

    def skills_folder(self, home: str) -> str:
        """Where this agent looks for skills, given its user's home in the sandbox."""
        return f"{home.rstrip('/')}/.agents/skills"

    def toolkits(self, architecture: str) -> Sequence[Toolkit]:
        """Host files that it needs in a sandbox of this architecture."""
        return ()

    def run(self, assignment: Assignment) -> Work:
        """Work on the task, and return by the shell's deadline."""
        ...
