"""A task's settings, as ``task.toml`` or the frontmatter of ``task.md`` spells them.

Unknown keys are ignored, because real tasks have many. A known key with a bad value is refused.
"""

import math
import re
from typing import Annotated, Any, Literal

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from juror.tasks.mcp import ServerEntry

_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:([kmgt])i?)?(b)?")


def size_in_bytes(size: object, bare_unit: int = 1) -> int:
    """Read ``"4G"``, ``"512mb"`` or a plain number of ``bare_unit`` bytes."""
    match = _SIZE.fullmatch(str(size).strip().lower())
    if not match:
        raise ValueError(f"{size!r} is not a size such as '512M' or '4G'")
    number, prefix, in_bytes = match.groups()
    unit = 1024 ** ("kmgt".index(prefix) + 1) if prefix else 1 if in_bytes else bare_unit
    return int(float(number) * unit)


def as_text(value: object) -> object:
    """A number or a boolean as its author wrote it."""
    return str(value).lower() if isinstance(value, bool | int | float) else value


def _megabytes(size: object) -> int:
    return math.ceil(size_in_bytes(size, 2**20) / 2**20)


def _keyword(value: object) -> object:
    return value.strip().lower().replace("_", "-") if isinstance(value, str) else value


def _label(value: object) -> str | None:
    return str(value) if isinstance(value, str | int | float) else None


def _labels(value: object) -> list[str]:
    items = value if isinstance(value, list) else (_label(value) or "").split(",")
    return [label.strip() for item in items if (label := _label(item))]


_Text = Annotated[str, BeforeValidator(as_text)]
_Keyword = Annotated[str, BeforeValidator(_keyword)]
_Seconds = Annotated[float, Field(gt=0)]
_Megabytes = Annotated[int, BeforeValidator(_megabytes), Field(gt=0)]
_Network = Annotated[Literal["public", "no-network", "allowlist"], BeforeValidator(_keyword)]


def _either(*names: str, default: Any = None) -> Any:
    return Field(default, validation_alias=AliasChoices(*names))


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _tidy_keys(cls, table: object) -> object:
        if not isinstance(table, dict):
            return table
        return {
            str(key).lower().replace("-", "_"): value
            for key, value in table.items()
            if value is not None
        }


class _Metadata(_Table):
    category: Annotated[str | None, BeforeValidator(_label)] = None
    difficulty: Annotated[str | None, BeforeValidator(_label)] = None
    tags: Annotated[tuple[str, ...], BeforeValidator(_labels)] = ()


class _Solution(_Table):
    env: dict[str, _Text] = {}


class _Agent(_Table):
    timeout_sec: _Seconds = 3600
    user: _Text | None = None
    env: dict[str, _Text] = {}
    network_mode: _Network | None = None


class _Hardening(_Table):
    cleanup_conftests: bool = True


class _Verifier(_Agent):
    timeout_sec: _Seconds = 600
    type: _Keyword = "test-script"
    service: str = "main"
    environment: dict[str, Any] | None = _either("environment", "sandbox")
    environment_mode: _Keyword | None = _either("environment_mode", "sandbox_mode")
    collect: list[Any] = []
    hardening: _Hardening = _Hardening()


class _HealthCheck(_Table):
    command: str
    interval_sec: float = Field(5, ge=0)
    timeout_sec: _Seconds = 30
    start_period_sec: float = Field(0, ge=0)
    retries: int = Field(3, ge=0)


class SetupCommand(_Table):
    command: str
    cwd: str | None = None
    env: dict[str, _Text] = {}
    user: _Text | None = None
    service: str = "main"
    capture_dir: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_plain_text(cls, value: object) -> object:
        return {"command": value} if isinstance(value, str) else value


class _Environment(_Table):
    build_timeout_sec: _Seconds = 600
    image: str | None = _either("docker_image", "image")
    os: _Keyword = "linux"
    cpus: float = Field(1, gt=0)
    memory_mb: _Megabytes = _either("memory_mb", "memory", default=2048)
    storage_mb: _Megabytes | None = _either("storage_mb", "storage")
    gpus: int = Field(0, ge=0)
    tpu: Any = None
    env: dict[str, _Text] = {}
    workdir: str | None = None
    skills_dir: str | None = None
    healthcheck: _HealthCheck | None = None
    mcp_servers: list[ServerEntry] = []
    network_mode: _Network | None = None
    allowed_hosts: list[str] = []
    allow_internet: bool = True
    setup_commands: list[SetupCommand] = []


class Config(_Table):
    metadata: _Metadata = _Metadata()
    agent: _Agent = _Agent()
    verifier: _Verifier = _Verifier()
    solution: _Solution = _either("solution", "oracle", default=_Solution())
    environment: _Environment = _either("environment", "sandbox", default=_Environment())
    steps: list[Any] = []
    scenes: list[Any] = []
    user: Any = None

    def networks(self, *, benchflow: bool) -> tuple[str, str, str]:
        """The network modes of the set-up, the agent and the verifier."""
        environment = self.environment
        implied = "public" if environment.allow_internet else "no-network"
        shared = environment.network_mode or ("allowlist" if environment.allowed_hosts else implied)
        agent = self.agent.network_mode or shared
        if benchflow and shared == "no-network":
            # There it blocks the agent alone, and verifiers count on installing their packages.
            shared = "public"
        verifier = self.verifier.network_mode or shared
        # A set-up that juror cannot restrict to an allowlist gets what the agent gets.
        return agent if shared == "allowlist" else shared, agent, verifier

    def unsupported(self) -> list[str]:
        """What these settings ask for that juror cannot honour."""
        environment, verifier = self.environment, self.verifier
        asked = {
            "a GPU": environment.gpus,
            "a TPU": environment.tpu,
            f"the operating system '{environment.os}'": environment.os != "linux",
            "a network allowlist": "allowlist" in self.networks(benchflow=False),
            "several steps": self.steps,
            "scenes with several roles or turns": self.scenes,
            "a simulated user": self.user,
            "a separate verifier environment": (
                verifier.environment is not None or verifier.environment_mode == "separate"
            ),
            f"a verifier in the service '{verifier.service}'": verifier.service != "main",
            f"a verifier of type '{verifier.type}'": verifier.type != "test-script",
            "verifier collect commands": verifier.collect,
            "setup commands for another service, another user or the host": any(
                step.service != "main" or step.capture_dir or step.user not in (None, "root", "0")
                for step in environment.setup_commands
            ),
        }
        return [name for name, present in asked.items() if present]
