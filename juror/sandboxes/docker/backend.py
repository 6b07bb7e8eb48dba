"""The Docker backend."""

import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from docker.errors import APIError

from juror.sandboxes.base import IDLE, Capacity, Environment, Sandbox, Toolkit
from juror.sandboxes.consent import grant, is_task_file
from juror.sandboxes.docker.engine import connect, engine_faults, is_remote
from juror.sandboxes.docker.images import Images
from juror.sandboxes.docker.networks import Networks
from juror.sandboxes.docker.recipes import Recipe, default_platform
from juror.sandboxes.docker.sandbox import DockerSandbox
from juror.sandboxes.docker.stack import Stack
from juror.sandboxes.docker.toolkits import ToolkitVolumes
from juror.sandboxes.leftovers import OWNER_LABEL, LabelledResource, Leftovers, find_leftovers
from juror.sandboxes.limits import fit
from juror.sandboxes.objections import foreseen_objections
from juror.settings import Settings
from juror.tasks.compose import Service
from juror.tasks.model import Task

_SWEEPS = 50
_REMOVE = {
    "container": "docker rm -fv",
    "network": "docker network rm",
    "volume": "docker volume rm",
}
_NOT_THE_HOSTS = (
    "it has a network in only some of its phases, so that is a bridge network and not the host's"
)


@dataclass(frozen=True, kw_only=True)
class _DockerEnvironment(Environment):
    main: Service
    #: Each with the id of its image.
    services: tuple[Service, ...]


class DockerBackend:
    name = "docker"
    isolated = True

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._api = connect()
        self._toolkits = ToolkitVolumes(self._api, settings.cache_dir)
        self._networks = Networks(self._api)
        self.images = Images(self._api, "host" if settings.network == "host" else None)

    @cached_property
    def info(self) -> dict[str, Any]:
        with engine_faults(self._api):
            info: dict[str, Any] = self._api.info()
        return info

    def capacity(self) -> Capacity:
        return Capacity(self.info["NCPU"], self.info["MemTotal"] // 2**20)

    def objections(self, task: Task) -> list[str]:
        found = foreseen_objections(task, self._settings)
        if found or not is_remote(self._api):
            return found
        compose = grant(task, self._settings).compose
        return [
            f"it mounts this machine's {mount.source}, which a remote engine does not have"
            for service in (compose.main, *compose.services)
            for mount in service.mounts
            if mount.kind == "bind" and not is_task_file(mount, task)
        ]

    def build(self, task: Task) -> Environment:
        granted = grant(task, self._settings)
        task, main = granted.task, granted.compose.main
        if not main.context and task.dockerfile:
            main = replace(main, context=task.context, dockerfile=task.dockerfile)
        image = self._image(replace(main, image=task.image or main.image), task)
        config = image["Config"] or {}
        limits, notes = fit(task.limits, self.capacity())
        if task.switches_network and self._settings.network == "host":
            notes.append(_NOT_THE_HOSTS)
        entrypoint = config.get("Entrypoint") if main.entrypoint is None else main.entrypoint
        return _DockerEnvironment(
            task=task,
            image=image["Id"],
            architecture=image["Architecture"],
            limits=limits,
            has_entrypoint=bool(entrypoint),
            volumes=(
                *(config.get("Volumes") or ()),
                *(m.target for m in main.mounts if m.kind == "volume"),
            ),
            notes=(*notes, *granted.notes),
            main=replace(
                main,
                name="main",
                command=_idle_unless(main.command),
                env={**main.env, **task.env},
                workdir=task.workdir or main.workdir or config.get("WorkingDir") or "/",
            ),
            services=tuple(
                replace(service, image=self._image(service, task)["Id"])
                for service in granted.compose.services
            ),
        )

    @contextmanager
    def start(
        self,
        environment: Environment,
        *,
        owner: str,
        toolkits: Sequence[Toolkit] = (),
        blank_folders: Sequence[str] = (),
        spare: bool = False,
    ) -> Iterator[Sandbox]:
        assert isinstance(environment, _DockerEnvironment)
        image, main = environment.image, environment.main
        with Stack(self._api, environment.task, environment.limits, owner) as stack:
            with engine_faults(self._api):
                mounts = [self._toolkits.mount(toolkit, image, owner) for toolkit in toolkits]
                stack.connect(self._networks, self._settings.network, environment.services)
                for service in environment.services:
                    stack.run(service, str(service.image))
                container = stack.run(main, image, mounts, blank_folders)
            yield DockerSandbox(self._api, stack, container, str(main.workdir))

    def remove_leftovers(self, owner: str) -> None:
        api, owned = self._api, {"label": f"{OWNER_LABEL}={owner}"}
        with engine_faults(api):
            # A container that is still being made or removed refuses at first.
            for _ in range(_SWEEPS):
                if not (containers := api.containers(all=True, quiet=True, filters=owned)):
                    break
                for container in containers:
                    with suppress(APIError):
                        api.remove_container(container["Id"], force=True, v=True)
                time.sleep(0.1)
            for network in api.networks(filters=owned):
                with suppress(APIError):
                    api.remove_network(network["Id"])
            for volume in api.volumes(filters=owned)["Volumes"] or []:
                with suppress(APIError):
                    api.remove_volume(volume["Name"])

    def leftovers(self) -> list[Leftovers]:
        api, owned = self._api, {"label": OWNER_LABEL}
        with engine_faults(api):
            listed = {
                "container": api.containers(all=True, filters=owned),
                "network": api.networks(filters=owned),
                "volume": api.volumes(filters=owned)["Volumes"] or [],
            }
        resources = [
            LabelledResource(kind, it.get("Name") or it["Id"][:12], it["Labels"])
            for kind, items in listed.items()
            for it in items
        ]
        return find_leftovers(resources, lambda kind, names: f"{_REMOVE[kind]} {shlex.join(names)}")

    def _image(self, service: Service, task: Task) -> dict[str, Any]:
        platform = service.platform or default_platform()
        if service.context and service.dockerfile:
            return self.images.build(
                Recipe(
                    service.context,
                    service.dockerfile,
                    task.build_timeout_sec,
                    service.build_args,
                    service.target,
                    platform,
                )
            )
        return self.images.pull(str(service.image), platform)


def _idle_unless(command: list[str] | None) -> list[str]:
    """A compose file's command for ``main`` is kept, unless all it does is idle."""
    idles = not command or " ".join(command).endswith(("sleep infinity", "tail -f /dev/null"))
    return list(IDLE) if idles or command is None else command
