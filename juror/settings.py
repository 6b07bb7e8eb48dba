"""Settings: flags first, then ``JUROR_*`` variables, then ``juror.toml``."""

import difflib
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Annotated, Any, Literal

from platformdirs import user_cache_path
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from juror.errors import JurorError, explain
from juror.files import read_toml

SETTINGS_FILE = Path("juror.toml")
#: A study may have several of each, and has one run for each combination.
CROSSED = ("agent", "model")


class OnResume(Enum):
    """Whether a setting may change when a stored run goes on."""

    #: It is about this machine, and not about the study.
    FREE = auto()
    #: Only a flag changes it. ``juror.toml`` and variables do not, since the stored value may have
    #: come from a flag that overrode them.
    BY_FLAG = auto()
    #: As ``BY_FLAG``, but ``--until-decided`` is valid only for the design that it began with.
    BY_FLAG_UNLESS_SEQUENTIAL = auto()
    #: As ``BY_FLAG``, while the run waits to be told how to score a trial.
    WHILE_UNSCORED = auto()
    #: It makes the study what it is.
    FIXED = auto()
    #: It must be given again, and be the same, so that a database cannot grant anything.
    CONSENT = auto()
    NOT_STORED = auto()


@dataclass(frozen=True)
class Policy:
    """How a setting's stored value is treated. Every setting declares one."""

    on_resume: OnResume
    #: Whether it may be taken from someone else's database. It may not if it could choose a key
    #: or its receiver, run code, or name a path. A function says that of each value.
    safe_if_untrusted: bool | Callable[[Any], bool] = False
    #: Whether ``juror run`` has a flag for it.
    has_flag: bool = True


_FREE = Policy(OnResume.FREE)
_FREE_SAFE = Policy(OnResume.FREE, safe_if_untrusted=True)
_FIXED = Policy(OnResume.FIXED)
_FIXED_SAFE = Policy(OnResume.FIXED, safe_if_untrusted=True)
_DESIGN = Policy(OnResume.BY_FLAG_UNLESS_SEQUENTIAL, safe_if_untrusted=True)
_SCORING = Policy(OnResume.WHILE_UNSCORED, safe_if_untrusted=True)
_CONSENT = Policy(OnResume.CONSENT)


class Settings(BaseModel):
    """Everything a user can set for one run. It holds no secret, so a run can store it whole."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    db: Annotated[Path, Policy(OnResume.NOT_STORED)] = Path("runs/juror.db")
    cache_dir: Annotated[Path, Policy(OnResume.NOT_STORED)] = Field(
        default_factory=lambda: user_cache_path("juror")
    )

    # Tasks and conditions may move. A resume compares them by content.
    tasks: Annotated[str, Policy(OnResume.BY_FLAG, lambda suite: suite == "examples")] = "examples"
    task: Annotated[tuple[str, ...], Policy(OnResume.BY_FLAG, safe_if_untrusted=True)] = ()
    conditions: Annotated[
        tuple[str, ...], Policy(OnResume.BY_FLAG, lambda specs: not any("=" in s for s in specs))
    ] = ("none", "flat", "pd")
    #: These three make the suite of ``juror trigger``, in place of ``tasks``.
    trigger: Annotated[Path | None, Policy(OnResume.FIXED, has_flag=False)] = None
    queries: Annotated[Path | None, Policy(OnResume.FIXED, has_flag=False)] = None
    library: Annotated[tuple[Path, ...], Policy(OnResume.FIXED, has_flag=False)] = ()
    #: For ``juror ablate``: the skill whose parts are tested, or ``*`` for all; and the trials.
    ablate: Annotated[str | None, Policy(OnResume.FIXED, True, has_flag=False)] = None
    max_trials: Annotated[int, Policy(OnResume.FIXED, True, has_flag=False)] = Field(
        default=200, ge=1, le=100_000
    )
    #: A git revision. Only the evals of the skills that differ from it are run.
    changed: Annotated[str | None, Policy(OnResume.NOT_STORED)] = None
    #: Take the trials of unchanged arms from earlier runs.
    reuse: Annotated[bool, Policy(OnResume.NOT_STORED)] = False
    skillsbench_url: Annotated[str, Policy(OnResume.FREE, has_flag=False)] = (
        "https://github.com/benchflow-ai/skillsbench"
    )
    default_image: Annotated[str, Policy(OnResume.FIXED, has_flag=False)] = "python:3.12-slim"
    #: Repeats of each task under each condition.
    trials: Annotated[int, _DESIGN] = Field(default=5, ge=1, le=10_000)
    seed: Annotated[int, _FIXED_SAFE] = Field(default=0, ge=0, lt=2**63)
    #: Which of a verifier's named rewards counts.
    reward: Annotated[str | None, _SCORING] = None
    #: The least reward that passes. Without one, rewards must lie between 0 and 1, and 1 passes.
    pass_mark: Annotated[float | None, _SCORING] = Field(default=None, gt=0)

    variants_dir: Annotated[Path, Policy(OnResume.FREE, has_flag=False)] = Path("variants")
    preset: Annotated[Literal["default", "paper"], _FIXED_SAFE] = "default"
    rewriter: Annotated[str | None, _FIXED] = None

    agent: Annotated[
        str, Policy(OnResume.FIXED, lambda name: name in ("builtin", "oracle", "nop", "reader"))
    ] = "builtin"
    agent_path: Annotated[Path | None, _FREE] = None
    agent_version: Annotated[str | None, _FIXED] = None
    #: The ``[command]`` table, which describes the CLI that ``--agent command`` runs.
    command: Annotated[dict[str, Any], _FIXED] = {}
    max_steps: Annotated[int, _FIXED_SAFE] = Field(default=100, ge=1)
    model: Annotated[str | None, _FIXED] = None
    api_base: Annotated[str | None, Policy(OnResume.BY_FLAG)] = None
    reasoning_effort: Annotated[str | None, _FIXED_SAFE] = None
    #: The ``[prices."MODEL"]`` tables, in dollars per million tokens.
    prices: Annotated[dict[str, dict[str, float]], _FREE_SAFE] = {}
    #: How long one model call may wait out an outage or a rate limit, in seconds.
    provider_wait: Annotated[float, _FREE_SAFE] = Field(default=300, ge=0)
    budget: Annotated[float | None, Policy(OnResume.BY_FLAG, safe_if_untrusted=True)] = Field(
        default=None, gt=0
    )
    #: Run Claude Code on the user's own plan, with the token in ``CLAUDE_CODE_OAUTH_TOKEN``.
    subscription: Annotated[bool, _CONSENT] = False
    #: On a subscription, one command starts no trial after it has used so many tokens.
    token_limit: Annotated[int, _FREE_SAFE] = Field(default=10_000_000, gt=0)

    judge: Annotated[
        tuple[str, ...], Policy(OnResume.BY_FLAG, lambda names: set(names) <= {"heuristic"})
    ] = ()
    #: Off in the runs of ``ablate`` and ``improve``, which need a grader at most.
    judge_uptake: Annotated[bool, Policy(OnResume.FIXED, True, has_flag=False)] = True
    judge_api_base: Annotated[str | None, Policy(OnResume.BY_FLAG, has_flag=False)] = None

    sandbox: Annotated[str, _FIXED] = "docker"
    network: Annotated[
        Literal["bridge", "host", "none"], Policy(OnResume.BY_FLAG, lambda mode: mode != "host")
    ] = "bridge"
    concurrency: Annotated[int | None, _FREE_SAFE] = Field(default=None, ge=1, le=1024)
    retries: Annotated[int, _FREE_SAFE] = Field(default=2, ge=0, le=10)
    allow_env: Annotated[tuple[str, ...], _CONSENT] = ()
    allow_mount: Annotated[tuple[str, ...], _CONSENT] = ()
    allow_privileged: Annotated[bool, _CONSENT] = False
    #: Run a task without what it asks of the host and was not allowed, instead of refusing it.
    withhold: Annotated[bool, _FIXED_SAFE] = False

    kube_context: Annotated[str | None, _FREE] = None
    namespace: Annotated[str | None, _FREE] = Field(
        default=None, pattern=r"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"
    )
    registry: Annotated[str | None, _FREE] = None
    #: How long a pod that no present node could hold waits for a new one, in seconds.
    node_wait: Annotated[float | None, _FREE_SAFE] = Field(default=None, ge=0)
    #: The ``[pod]`` table: where pods run, in the words of a pod's spec.
    pod: Annotated[dict[str, Any], _FREE] = {}

    baseline: Annotated[str | None, _DESIGN] = None
    #: What verdicts rest on.
    metric: Annotated[Literal["pass_rate", "mean_reward", "cost", "tokens"], _DESIGN] = "pass_rate"
    margin: Annotated[float, _DESIGN] = Field(default=0.05, gt=0, lt=1)
    until_decided: Annotated[bool, _FIXED_SAFE] = False
    #: Verdicts speak of these tasks alone, not of tasks like them, so intervals are narrower.
    these_tasks: Annotated[bool, _DESIGN] = False

    @field_validator("task", "conditions", "judge", "allow_env", "allow_mount", mode="before")
    @classmethod
    def _split_commas(cls, value: object) -> object:
        return _as_list(value)

    @field_validator("preset", "network", "sandbox", mode="before")
    @classmethod
    def _ignore_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @field_validator("metric", mode="before")
    @classmethod
    def _accept_other_spellings(cls, value: object) -> object:
        name = value.lower().replace("-", "_") if isinstance(value, str) else value
        return "cost" if name == "cost_usd" else "mean_reward" if name == "reward" else name

    @field_validator("margin", mode="before")
    @classmethod
    def _refuse_points(cls, value: object) -> object:
        if isinstance(value, int | float) and 1 <= value < 100:
            raise ValueError(f"it is a share below 1. Write {value:g} points as {value / 100:g}")
        return value

    @field_validator("tasks", mode="before")
    @classmethod
    def _accept_path(cls, value: object) -> object:
        return str(value) if isinstance(value, Path) else value

    @field_validator("db", "cache_dir", "variants_dir", "agent_path")
    @classmethod
    def _expand_home(cls, value: Path | None) -> Path | None:
        return value and value.expanduser()


POLICIES: dict[str, Policy] = {
    name: next(each for each in field.metadata if isinstance(each, Policy))
    for name, field in Settings.model_fields.items()
}


def settings_that(*on_resume: OnResume) -> list[str]:
    """The names of the settings that declare one of these."""
    return [name for name, policy in POLICIES.items() if policy.on_resume in on_resume]


def load_settings(**flags: object) -> Settings:
    """Merge the three sources, for a command that uses one agent and model: the first."""
    return load_run_settings(flags)[0]


def settings_among(options: dict[str, Any]) -> dict[str, Any]:
    """Those of a command's options that are settings."""
    return {name: value for name, value in options.items() if name in Settings.model_fields}


def load_run_settings(
    flags: Mapping[str, object], stored: Mapping[str, object] | None = None
) -> list[Settings]:
    """The settings of each combination of agent and model. A flag that is ``None`` was not given.

    ``stored`` holds the settings of an earlier study, which only the flags outrank.
    """
    values: dict[str, object] = {}
    for source, layer in [
        (str(SETTINGS_FILE), _from_file()),
        ("JUROR_* variables", EnvSettingsSource(_Variables)()),
        ("stored settings", stored or {}),
        ("options", {name: value for name, value in flags.items() if value is not None}),
    ]:
        _refuse_unknown(source, layer)
        try:
            _combinations(layer)
        except ValidationError as error:
            raise JurorError(f"{source}: {explain(error)}.") from error
        values |= layer
    return _combinations(values)


class _Variables(BaseSettings, Settings):
    model_config = SettingsConfigDict(
        env_prefix="JUROR_", env_ignore_empty=True, enable_decoding=False
    )


def _combinations(values: Mapping[str, object]) -> list[Settings]:
    choices = {}
    for name in (name for name in CROSSED if name in values):
        listed = _as_list(values[name])
        several = list(dict.fromkeys(listed)) if isinstance(listed, tuple) else []
        choices[name] = several or [values[name]]
    return [
        Settings.model_validate({**values, **dict(zip(choices, chosen, strict=True))})
        for chosen in itertools.product(*choices.values())
    ]


def _as_list(value: object) -> object:
    """Text, or a list of texts, as a tuple of the parts between commas."""
    items = [value] if isinstance(value, str) else value
    if isinstance(items, list | tuple) and all(isinstance(item, str) for item in items):
        return tuple(part.strip() for item in items for part in item.split(",") if part.strip())
    return value


def _from_file() -> dict[str, object]:
    values = read_toml(SETTINGS_FILE) if SETTINGS_FILE.exists() else {}
    return {key.lower().replace("-", "_"): value for key, value in values.items()}


def _refuse_unknown(source: str, values: Mapping[str, object]) -> None:
    for key in values.keys() - Settings.model_fields.keys():
        close = difflib.get_close_matches(key, list(Settings.model_fields), n=1)
        hint = f" Did you mean '{close[0]}'?" if close else ""
        raise JurorError(f"{source}: unknown setting '{key}'.{hint}")
