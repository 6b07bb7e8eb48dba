"""What a task's ``docker-compose.yaml`` adds: settings for ``main``, and services beside it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from juror.errors import JurorError, explain
from juror.files import read_text
from juror.tasks.compose_spec import ComposeFile, ServiceSpec, Volume
from juror.tasks.load import read_yaml
from juror.tasks.model import Task
from juror.tasks.variables import expand, wanted

#: Stand-ins for what Harbor passes in: the task's own image, and its folders for logs.
_MAIN_IMAGE = "juror-main-image"
_HOST_LOGS = "/juror-host-logs"
_ENV_LINE = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?([\w.]+)[ \t]*=[ \t]*"""
    r"""(?:"(.*)"|'(.*)'|(.*?))(?:[ \t]+#.*)?[ \t]*$""",
    re.MULTILINE,
)
_FILE_LIMIT = 2**20
_MOST_VALUES = 50_000
_MOST_DEPTH = 64


@dataclass(frozen=True)
class Mount:
    kind: Literal["bind", "volume", "tmpfs"]
    #: An absolute path on the host, a volume's name, or ``None``.
    source: str | None
    target: str
    read_only: bool = False


@dataclass(frozen=True)
class Service:
    name: str
    #: ``None`` if the service is built, or if ``main`` leaves its image to the task.
    image: str | None = None
    context: Path | None = None
    dockerfile: Path | None = None
    build_args: dict[str, str] = field(default_factory=dict)
    target: str | None = None
    #: Such as ``linux/amd64``.
    platform: str | None = None
    command: list[str] | None = None
    entrypoint: list[str] | None = None
    env: dict[str, str] = field(default_factory=dict)
    user: str | None = None
    workdir: str | None = None
    mounts: tuple[Mount, ...] = ()
    privileged: bool = False
    cap_add: tuple[str, ...] = ()
    security_opt: tuple[str, ...] = ()
    devices: tuple[str, ...] = ()
    #: Of ``network``, ``pid`` and ``ipc``.
    host_namespaces: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    #: Each as ``name:address``.
    extra_hosts: tuple[str, ...] = ()
    #: In bytes.
    shm_size: int | None = None
    #: In the form of Docker's API.
    healthcheck: dict[str, Any] | None = None
    #: Another service waits for this one to exit with 0.
    needs_completion: bool = False


@dataclass(frozen=True)
class Compose:
    main: Service
    #: The others, each after those that it depends on.
    services: tuple[Service, ...] = ()
    #: What would change behaviour and is not carried over.
    unsupported: tuple[str, ...] = ()
    #: The host's variables that the file asks for, and for each whether it can do without.
    wanted: dict[str, bool] = field(default_factory=dict)


def read_compose(task: Task, variables: Mapping[str, str]) -> Compose:
    """``variables`` holds the host's variables that the user allowed; no other is ever read."""
    if task.compose_file is None:
        return Compose(Service("main"))
    return _Reader(task, task.compose_file, variables).read()


class _Reader:
    def __init__(self, task: Task, file: Path, host: Mapping[str, str]) -> None:
        self._task, self._file = task, file
        self._wanted: dict[str, bool] = {}
        self._unsupported: list[str] = []
        self._values = 0
        self._own: dict[str, str] = {}
        self._variables = dict(host)
        defaults = self._env_file(".env", required=False)
        of_task = {name: expand(value, host) for name, value in task.env.items()}
        self._own = {**defaults, **of_task, **_harbor_variables(task)}
        self._variables = {**defaults, **host, **of_task, **_harbor_variables(task)}

    def read(self) -> Compose:
        document = self._fill(read_yaml(read_text(self._file, _FILE_LIMIT), self._file), depth=0)
        try:
            file = ComposeFile.model_validate(document)
        except ValidationError as error:
            raise JurorError(f"{self._file}: {explain(error)}.") from error
        specs = {"main": ServiceSpec()} | {
            name: spec for name, spec in file.services.items() if not spec.profiles
        }
        self._unsupported += _not_carried(file, specs)
        services = {name: self._service(name, specs) for name in self._start_order(specs)}
        services = self._with_shared_images(services, specs)
        main = services.pop("main")
        return Compose(main, tuple(services.values()), tuple(self._unsupported), self._wanted)

    def _fill(self, value: object, depth: int) -> object:
        """Fill in variables throughout a document. Aliases can make a small file a vast one."""
        self._values += 1
        if self._values > _MOST_VALUES or depth > _MOST_DEPTH:
            raise JurorError(f"{self._file}: too large or too deep once its aliases are filled in.")
        if isinstance(value, dict):
            return {str(key): self._fill(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [self._fill(item, depth + 1) for item in value]
        return self._expand(value) if isinstance(value, str) else value

    def _expand(self, text: str) -> str:
        for name, optional in wanted(text, compose=True).items():
            self._ask(name, optional)
        return expand(text, self._variables, compose=True)

    def _ask(self, name: str, optional: bool) -> None:
        if name not in self._own:
            self._wanted[name] = self._wanted.get(name, True) and optional

    def _start_order(self, specs: dict[str, ServiceSpec]) -> list[str]:
        graph = {name: spec.needs for name, spec in specs.items()}
        for name, needs in graph.items():
            if missing := [other for other in needs if other not in specs]:
                raise JurorError(f"{self._file}: '{name}' depends on no such '{missing[0]}'.")
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            circle = " -> ".join(error.args[1])
            raise JurorError(f"{self._file}: services wait for each other: {circle}.") from error

    def _service(self, name: str, specs: dict[str, ServiceSpec]) -> Service:
        spec = specs[name]
        env: dict[str, str] = {}
        for file in spec.env_file:
            env |= self._env_file(file.path, file.required)
        links = (link.partition(":") for other in specs.values() for link in other.links)
        aliases = [spec.hostname, spec.container_name, *(to for of, _, to in links if of == name)]
        aliases += [alias for net in spec.networks.values() for alias in net.get("aliases") or []]
        modes = {"network": spec.network_mode, "pid": spec.pid, "ipc": spec.ipc}
        service = Service(
            name=name,
            image=spec.image or None,
            platform=spec.platform or None,
            command=spec.command,
            entrypoint=spec.entrypoint,
            env=env | self._assigned(spec.environment),
            user=spec.user or None,
            workdir=spec.working_dir,
            mounts=(
                *filter(None, map(self._mount, spec.volumes)),
                *(Mount("tmpfs", None, folder.partition(":")[0]) for folder in spec.tmpfs),
            ),
            privileged=spec.privileged,
            cap_add=tuple(spec.cap_add),
            security_opt=tuple(spec.security_opt),
            devices=tuple(spec.devices),
            host_namespaces=tuple(kind for kind, mode in modes.items() if mode == "host"),
            aliases=tuple(dict.fromkeys(map(str, filter(None, aliases)))),
            extra_hosts=tuple(spec.extra_hosts),
            shm_size=spec.shm_size,
            healthcheck=spec.healthcheck.for_docker() if spec.healthcheck else None,
            needs_completion=any(
                other.depends_on.get(name, {}).get("condition") == "service_completed_successfully"
                for other in specs.values()
            ),
        )
        if not spec.build:
            return service
        return replace(
            service,
            image=None,
            context=self._task_path(spec.build.context),
            dockerfile=self._task_path(Path(spec.build.context, spec.build.dockerfile)),
            build_args=self._assigned(spec.build.args),
            target=spec.build.target,
        )

    def _with_shared_images(
        self, services: dict[str, Service], specs: dict[str, ServiceSpec]
    ) -> dict[str, Service]:
        """A service that names the image of another is built from the same recipe."""
        task = self._task
        own = Service("main", task.image, task.dockerfile and task.context, task.dockerfile)
        built = {spec.image: services[name] for name, spec in specs.items() if spec.build}
        built[_MAIN_IMAGE] = services["main"] if specs["main"].build else own
        for name, service in services.items():
            if service.image in built and service.image:
                recipe = ("image", "context", "dockerfile", "build_args", "target")
                same = {key: getattr(built[service.image], key) for key in recipe}
                services[name] = service = replace(service, **same)
            sources = [service, own] if name == "main" else [service]
            if not any(source.image or source.context for source in sources):
                raise JurorError(f"{self._file}: '{name}' needs an 'image' or a 'build'.")
        return services

    def _assigned(self, assignments: Mapping[str, str | None]) -> dict[str, str]:
        for name in [name for name, value in assignments.items() if value is None]:
            self._ask(name, optional=True)
        values = {n: self._variables.get(n) if v is None else v for n, v in assignments.items()}
        return {name: value for name, value in values.items() if value is not None}

    def _mount(self, volume: Volume) -> Mount | None:
        if volume.type != "bind":
            kind: Literal["volume", "tmpfs"] = "tmpfs" if volume.type == "tmpfs" else "volume"
            return Mount(kind, volume.source or None, volume.target, volume.read_only)
        # The source is empty if it is a variable that the user has not allowed.
        if not volume.source or volume.source.startswith(_HOST_LOGS):
            return None
        source = os.path.realpath(self._task.context / Path(volume.source).expanduser())
        return Mount("bind", source, volume.target, volume.read_only)

    def _task_path(self, path: str | Path) -> Path:
        """A path that juror itself will read, so it must not lead to the host's other files."""
        real = Path(os.path.realpath(self._task.context / path))
        if "://" in str(path) or not real.is_relative_to(self._task.path):
            self._unsupported.append(f"a path outside the task: {path}")
        return real

    def _env_file(self, name: str, required: bool) -> dict[str, str]:
        path = self._task_path(name)
        if not path.is_relative_to(self._task.path) or not (required or path.is_file()):
            return {}
        return {
            key: literal or self._expand(quoted or plain)
            for key, quoted, literal, plain in _ENV_LINE.findall(read_text(path, _FILE_LIMIT))
        }


def _not_carried(file: ComposeFile, specs: dict[str, ServiceSpec]) -> list[str]:
    found = [f"{key} (in '{name}')" for name, spec in specs.items() for key in spec.not_carried()]
    for kind, named in (("network", file.networks), ("volume", file.volumes)):
        found += [
            f"{key} (in the {kind} '{name}')"
            for name, options in named.items()
            for key, value in (options or {}).items()
            if value and key not in ("name", "labels") and value not in ("bridge", "local")
        ]
    joined = [set(spec.networks or ["default"]) for spec in specs.values()]
    asked = {
        "include": file.include,
        "separate networks": any(not one & other for one in joined for other in joined),
        "a service that starts after 'main'": any("main" in spec.needs for spec in specs.values()),
    }
    return found + [name for name, present in asked.items() if present]


def _harbor_variables(task: Task) -> dict[str, str]:
    logs = {"VERIFIER_LOGS": "verifier", "AGENT_LOGS": "agent", "ARTIFACTS": "artifacts"}
    return {
        "CONTEXT_DIR": str(task.context),
        "MAIN_IMAGE_NAME": _MAIN_IMAGE,
        "PREBUILT_IMAGE_NAME": task.image or _MAIN_IMAGE,
        "CPUS": f"{task.limits.cpus:g}",
        "MEMORY": f"{task.limits.memory_mb}M",
        "NETWORK_MODE": "bridge",
        "TEST_DIR": task.tests.target,
        **{f"HOST_{name}_PATH": _HOST_LOGS for name in logs},
        **{f"ENV_{name}_PATH": f"/logs/{folder}" for name, folder in logs.items()},
    }
