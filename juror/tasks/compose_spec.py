"""A compose file's keys, with Compose's many spellings brought to one."""

import re
import shlex
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from juror.tasks.config import as_text, size_in_bytes

#: Keys that name, publish, log or size a container. juror does those things its own way.
_WITHOUT_EFFECT = re.compile(
    r"annotations|attach|cpu_count|cpu_shares|cpus|develop|expose|init|labels|logging|mem_limit"
    r"|mem_reservation|memswap_limit|pids_limit|ports|pull_policy|restart|stdin_open"
    r"|stop_grace_period|stop_signal|tty|build\.(cache_from|cache_to|labels|network|no_cache|pull)"
    r"|(build\.)?x-.*|build\.tags|aliases"
)
_NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}
_DURATION = re.compile(r"(\d+(?:\.\d+)?)(ns|us|ms|s|m|h)")


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | dict) else value


def _words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _assignments(value: object) -> object:
    """``NAME=value`` lines as a mapping; a bare ``NAME`` asks for the host's value."""
    if not isinstance(value, list):
        return value
    parts = (str(item).partition("=") for item in value)
    return {name: text if equals else None for name, equals, text in parts}


def _by_name(value: object) -> object:
    if isinstance(value, dict):
        return {name: options or {} for name, options in value.items()}
    return {str(name): {} for name in value} if isinstance(value, list) else value


def _hosts(value: object) -> object:
    if isinstance(value, dict):
        return [f"{name}:{address}" for name, address in value.items()]
    return [str(item).replace("=", ":", 1) for item in value] if isinstance(value, list) else value


def _nanoseconds(value: object) -> int:
    text = str(value).strip()
    if not text or _DURATION.sub("", text) not in ("", "0"):
        raise ValueError(f"{value!r} is not a duration such as '1m30s'")
    return int(sum(float(count) * _NANOSECONDS[unit] for count, unit in _DURATION.findall(text)))


def _shorthand(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


def _volume(value: object) -> object:
    if not isinstance(value, str):
        return value
    source, target, mode, *_ = (*value.split(":"), "", "") if ":" in value else (None, value, "")
    on_host = source is not None and source[:1] in ("", ".", "/", "~")
    return {
        "type": "bind" if on_host else "volume",
        "source": source,
        "target": target,
        "read_only": "ro" in mode.split(","),
    }


_Text = Annotated[str, BeforeValidator(as_text)]
_Texts = Annotated[list[_Text], BeforeValidator(_listed)]
_Command = Annotated[list[_Text], BeforeValidator(_words)]
_Assignments = Annotated[dict[str, _Text | None], BeforeValidator(_assignments)]
_Named = Annotated[dict[str, dict[str, Any]], BeforeValidator(_by_name)]
_Duration = Annotated[int, BeforeValidator(_nanoseconds)]


class _Section(BaseModel):
    """Unknown keys are kept, to be reported. A key with no value counts as absent."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _drop_empty(cls, section: object) -> object:
        if not isinstance(section, dict):
            return {} if section is None else section
        return {key: value for key, value in section.items() if value is not None}


class _Build(_Section):
    context: str = "."
    dockerfile: str = "Dockerfile"
    args: _Assignments = {}
    target: str | None = None


class _EnvFile(BaseModel):
    path: str
    required: bool = True


class Volume(BaseModel):
    type: str = "volume"
    source: str | None = None
    target: str
    read_only: bool = False


class _HealthCheck(BaseModel):
    test: list[_Text] | str = []
    disable: bool = False
    interval: _Duration = 0
    timeout: _Duration = 0
    start_period: _Duration = 0
    retries: int = 0

    def for_docker(self) -> dict[str, Any]:
        """As the engine's API takes it, where a zero keeps the image's own value."""
        test = ["CMD-SHELL", self.test] if isinstance(self.test, str) else self.test
        return {
            "Test": ["NONE"] if self.disable else test,
            "Interval": self.interval,
            "Timeout": self.timeout,
            "StartPeriod": self.start_period,
            "Retries": self.retries,
        }


class _Reservations(BaseModel):
    devices: list[Any] = []


class _Resources(BaseModel):
    reservations: _Reservations = _Reservations()


class _Deploy(BaseModel):
    replicas: int = 1
    resources: _Resources = _Resources()


class ServiceSpec(_Section):
    image: str | None = None
    build: Annotated[_Build, _shorthand("context")] | None = None
    platform: str | None = None
    command: _Command | None = None
    entrypoint: _Command | None = None
    environment: _Assignments = {}
    env_file: Annotated[
        list[Annotated[_EnvFile, _shorthand("path")]], BeforeValidator(_listed)
    ] = []
    user: _Text | None = None
    working_dir: str | None = None
    volumes: list[Annotated[Volume, BeforeValidator(_volume)]] = []
    tmpfs: _Texts = []
    privileged: bool = False
    cap_add: _Texts = []
    security_opt: _Texts = []
    devices: _Texts = []
    network_mode: str = ""
    pid: str = ""
    ipc: str = ""
    networks: _Named = {}
    hostname: str | None = None
    container_name: str | None = None
    links: _Texts = []
    extra_hosts: Annotated[list[str], BeforeValidator(_hosts)] = []
    shm_size: Annotated[int, BeforeValidator(lambda size: size_in_bytes(size))] | None = None
    healthcheck: _HealthCheck | None = None
    depends_on: _Named = {}
    profiles: _Texts = []
    deploy: _Deploy = _Deploy()

    @property
    def needs(self) -> list[str]:
        return [*self.depends_on, *(link.partition(":")[0] for link in self.links)]

    def not_carried(self) -> list[str]:
        """What this service asks for that would change its behaviour, and that juror drops."""
        keys = [*(self.model_extra or ())]
        keys += [f"build.{key}" for key in (self.build and self.build.model_extra) or ()]
        keys += [key for options in self.networks.values() for key in options]
        keys += [
            f"a volume of type {volume.type}"
            for volume in self.volumes
            if volume.type not in ("bind", "volume", "tmpfs")
        ]
        asked = {
            f"network_mode: {self.network_mode}": (
                self.network_mode not in ("", "bridge", "default", "host")
            ),
            f"pid: {self.pid}": self.pid not in ("", "host"),
            f"ipc: {self.ipc}": self.ipc not in ("", "host", "private", "shareable"),
            "deploy.replicas": self.deploy.replicas != 1,
            "a GPU": self.deploy.resources.reservations.devices,
        }
        keys += [name for name, present in asked.items() if present]
        return [key for key in keys if not _WITHOUT_EFFECT.fullmatch(key)]


class ComposeFile(_Section):
    services: dict[str, ServiceSpec] = {}
    networks: dict[str, dict[str, Any] | None] = {}
    volumes: dict[str, dict[str, Any] | None] = {}
    include: list[Any] = []
