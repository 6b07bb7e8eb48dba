"""A task, whichever layout it was read from."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from juror.tasks.expectations import Expectation


@dataclass(frozen=True)
class Limits:
    cpus: float = 1
    memory_mb: int = 2048
    storage_mb: int | None = None


@dataclass(frozen=True)
class Phase:
    """How the agent or the verifier runs. Variables may still hold ``${NAME}``."""

    timeout_sec: float
    user: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    #: Whether it has a network. ``None`` if the task's network is the same from start to end.
    online: bool | None = None


@dataclass(frozen=True)
class Script:
    """A folder that is copied into the sandbox, and the script in it that is run."""

    folder: Path
    target: str
    entry: str
    #: Other paths in the sandbox that must lead to ``target``.
    links: tuple[str, ...] = ()


@dataclass(frozen=True)
class HealthCheck:
    command: str
    interval_sec: float = 5
    timeout_sec: float = 30
    start_period_sec: float = 0
    retries: int = 3


@dataclass(frozen=True)
class McpServer:
    """One that the agent starts in the sandbox, or reaches from there at an address."""

    name: str
    command: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    url: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    #: Whether the address speaks the older transport, server-sent events.
    sse: bool = False

    @property
    def transport(self) -> str:
        return "stdio" if self.command else "sse" if self.sse else "http"


@dataclass(frozen=True)
class Query:
    """What a user says, in a test of whether a skill triggers."""

    text: str
    #: The folders of the skills that it is about. Any one of them counts. Empty is all skills.
    skills: tuple[str, ...]
    should_trigger: bool

    def is_triggered_by(self, loaded: Collection[str]) -> bool:
        return any(each in self.skills or not self.skills for each in loaded)


@dataclass(frozen=True)
class Task:
    name: str
    path: Path
    instruction: str
    agent: Phase
    verifier: Phase
    tests: Script
    solution: Script | None = None
    solution_env: dict[str, str] = field(default_factory=dict)
    #: What the user says after each of the agent's answers.
    follow_ups: tuple[str, ...] = ()
    mcp_servers: tuple[McpServer, ...] = ()
    #: An eval's. If there are any, they give the reward and ``tests`` is not run.
    expectations: tuple[Expectation, ...] = ()
    #: Set if the task only tests whether a skill triggers. The trial ends once that is known.
    query: Query | None = None
    #: A description of a good result, which only the grader sees.
    expected_output: str | None = None
    #: Whether the verifier runs without the ``conftest.py`` files that the agent planted.
    cleanup_conftests: bool = True

    #: The task's own skills: a folder that holds one folder for each.
    skills: Path | None = None
    #: Where the task wants skills, apart from where its Dockerfile puts them.
    skill_targets: tuple[str, ...] = ()

    dockerfile: Path | None = None
    #: A prebuilt image, used when there is no Dockerfile.
    image: str | None = None
    #: Files and folders to copy into a prebuilt image's working directory.
    workdir_files: tuple[Path, ...] = ()
    compose_file: Path | None = None
    build_timeout_sec: float = 600
    limits: Limits = Limits()
    env: dict[str, str] = field(default_factory=dict)
    workdir: str | None = None
    #: Whether the sandbox starts with a network. A phase may switch it.
    online: bool = True
    healthcheck: HealthCheck | None = None
    setup_commands: tuple[str, ...] = ()
    #: What the task asks for that juror cannot honour. Such a task is not run.
    unsupported: tuple[str, ...] = ()
    #: What it asks for and runs without.
    notes: tuple[str, ...] = ()

    category: str | None = None
    difficulty: str | None = None
    tags: tuple[str, ...] = ()
    #: Ships with juror, so the local sandbox may run it.
    bundled: bool = False

    @property
    def model_graded(self) -> bool:
        return any(each.check is None for each in self.expectations)

    @property
    def agent_online(self) -> bool:
        return self.online if self.agent.online is None else self.agent.online

    @property
    def switches_network(self) -> bool:
        return self.agent.online is not None

    @property
    def context(self) -> Path:
        """The image's build context."""
        return self.path / "environment"
