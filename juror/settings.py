"""Settings: flags first, then ``JUROR_*`` variables, then ``juror.toml``."""

import difflib
import os
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_cache_path
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from juror.errors import JurorError, explain
from juror.files import read_toml

SETTINGS_FILE = Path("juror.toml")


class Settings(BaseModel):
    """Everything a user can set. It holds no secret, so a run can store it whole."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    db: Path = Path("runs/juror.db")
    cache_dir: Path = Field(default_factory=lambda: user_cache_path("juror"))

    tasks: str = "examples"
    task: tuple[str, ...] = ()
    skillsbench_url: str = "https://github.com/benchflow-ai/skillsbench"
    default_image: str = "python:3.12-slim"
    conditions: tuple[str, ...] = ("none", "flat", "pd")
    trials: int = Field(default=5, ge=1, le=10_000)
    seed: int = Field(default=0, ge=0, lt=2**63)
    #: Which of a verifier's named rewards counts.
    reward: str | None = None
    #: The least reward that passes. Without one, rewards must lie between 0 and 1, and 1 passes.
    pass_mark: float | None = Field(default=None, gt=0)

    variants_dir: Path = Path("variants")
    preset: Literal["default", "paper"] = "default"
    rewriter: str | None = None

    agent: str = "builtin"
    agent_path: Path | None = None
    agent_version: str | None = None
    #: The ``[command]`` table, which describes the CLI that ``--agent command`` runs.
    command: dict[str, Any] = {}
    max_steps: int = Field(default=100, ge=1)
    model: str | None = None
    api_base: str | None = None
    reasoning_effort: str | None = None
    #: The ``[prices."MODEL"]`` tables, in dollars per million tokens.
    prices: dict[str, dict[str, float]] = {}
    #: How long one model call may wait out an outage or a rate limit, in seconds.
    provider_wait: float = Field(default=300, ge=0)
    budget: float | None = Field(default=None, gt=0)

    judge: tuple[str, ...] = ()
    judge_api_base: str | None = None

    sandbox: str = "docker"
    network: Literal["bridge", "host", "none"] = "bridge"
    concurrency: int | None = Field(default=None, ge=1, le=1024)
    retries: int = Field(default=2, ge=0, le=10)
    allow_env: tuple[str, ...] = ()
    allow_mount: tuple[str, ...] = ()
    allow_privileged: bool = False
    #: Run a task without what it asks of the host and was not allowed, instead of refusing it.
    withhold: bool = False

    kube_context: str | None = None
    namespace: str | None = Field(default=None, pattern=r"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$")
    registry: str | None = None
    #: How long a pod that no present node could hold waits for a new one, in seconds.
    node_wait: float | None = Field(default=None, ge=0)
    #: The ``[pod]`` table: where pods run, in the words of a pod's spec.
    pod: dict[str, Any] = {}

    baseline: str | None = None
    margin: float = Field(default=0.05, gt=0, lt=1)
    until_decided: bool = False
    these_tasks: bool = False

    @field_validator("task", "conditions", "judge", "allow_env", "allow_mount", mode="before")
    @classmethod
    def _split_commas(cls, value: object) -> object:
        items = [value] if isinstance(value, str) else value
        if isinstance(items, list | tuple) and all(isinstance(item, str) for item in items):
            return tuple(part.strip() for item in items for part in item.split(",") if part.strip())
        return value

    @field_validator("preset", "network", "sandbox", mode="before")
    @classmethod
    def _ignore_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @field_validator("db", "cache_dir", "variants_dir", "agent_path")
    @classmethod
    def _expand_home(cls, value: Path | None) -> Path | None:
        return value and value.expanduser()


def load_settings(**flags: object) -> Settings:
    """Merge the three sources. A flag that is ``None`` was not given."""
    values: dict[str, object] = {}
    for source, layer in [
        (str(SETTINGS_FILE), _from_file()),
        ("JUROR_* variables", _from_environment()),
        ("options", {name: value for name, value in flags.items() if value is not None}),
    ]:
        try:
            Settings.model_validate(layer)
        except ValidationError as error:
            raise JurorError(f"{source}: {explain(error)}.") from error
        values |= layer
    return Settings.model_validate(values)


def _from_file() -> dict[str, object]:
    if not SETTINGS_FILE.exists():
        return {}
    values = {
        key.lower().replace("-", "_"): value for key, value in read_toml(SETTINGS_FILE).items()
    }
    for key in values.keys() - Settings.model_fields.keys():
        close = difflib.get_close_matches(key, list(Settings.model_fields), n=1)
        hint = f" Did you mean '{close[0]}'?" if close else ""
        raise JurorError(f"{SETTINGS_FILE}: unknown setting '{key}'.{hint}")
    return values


def _from_environment() -> dict[str, object]:
    return {
        name: value
        for name in Settings.model_fields
        if (value := os.environ.get(f"JUROR_{name.upper()}"))
    }
