"""The containers, network and volumes of one trial."""

import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from docker import APIClient
from docker.types import LogConfig, Mount

from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.archives import pack
from juror.sandboxes.base import OWNER_LABEL
from juror.sandboxes.consent import is_task_file
from juror.sandboxes.docker.engine import ENGINE_ERRORS
from juror.tasks.compose import Service
from juror.tasks.model import Limits, Task

PROCESS_LIMIT = 4096
_SERVICE_WAIT_SEC = 300


class Stack(ExitStack):
    """Starts containers, and removes all that it made when it closes."""

    def __init__(self, api: APIClient, task: Task, limits: Limits, owner: str) -> None:
        super().__init__()
        self._api = api
        self._task = task
        self._limits = limits
        self._labels = {OWNER_LABEL: owner}
        self._name = f"juror-{secrets.token_hex(8)}"
        self._network = "none"
        self._hosts: dict[str, str] = {}
        self._volumes: dict[str, str] = {}

    def connect(self, network: str, services: Sequence[Service]) -> None:
        """Choose the network. Services get one of their own, and find each other by name."""
        self._network = network if self._task.online else "none"
        if services and self._network == "host":
            self._hosts = {name: "127.0.0.1" for s in services for name in (s.name, *s.aliases)}
        elif services:
            internal = self._network == "none"
            self._api.create_network(self._name, internal=internal, labels=self._labels)
            self.callback(_quietly, self._api.remove_network, self._name)
            self._network = self._name

    def run(
        self, service: Service, image: str, mounts: Sequence[Mount] = (), blank: Sequence[str] = ()
    ) -> str:
        """Start a container and wait until it is ready; return its id."""
        api = self._api
        networking: Any = None
        if self._network == self._name and "network" not in service.host_namespaces:
            endpoint = api.create_endpoint_config(aliases=[service.name, *service.aliases])
            networking = {"EndpointsConfig": {self._name: endpoint}}
        container: str = api.create_container(
            image,
            command=service.command,
            entrypoint=service.entrypoint,
            environment=dict(service.env),
            user=service.user,
            working_dir=service.workdir,
            healthcheck=service.healthcheck,
            labels=self._labels,
            networking_config=networking,
            host_config=api.create_host_config(**self._host_config(service, mounts, blank)),
        )["Id"]
        self.callback(_quietly, api.remove_container, container, force=True, v=True)
        copies: dict[str, Path | bytes] = {
            mount.target: Path(str(mount.source)).resolve()
            for mount in service.mounts
            if is_task_file(mount, self._task) and Path(str(mount.source)).exists()
        }
        if copies:
            api.put_archive(container, "/", pack(copies))
        api.start(container)
        if service.healthcheck or service.needs_completion or service.name != "main":
            self._await(container, service)
        return container

    def _host_config(
        self, service: Service, mounts: Sequence[Mount], blank: Sequence[str]
    ) -> dict[str, Any]:
        shared = service.host_namespaces
        tmpfs = {mount.target: "exec" for mount in service.mounts if mount.kind == "tmpfs"}
        return {
            "nano_cpus": int(self._limits.cpus * 1e9),
            "mem_limit": f"{self._limits.memory_mb}m",
            "memswap_limit": f"{self._limits.memory_mb}m",
            "pids_limit": PROCESS_LIMIT,
            "log_config": LogConfig(type="none"),
            "network_mode": "host" if "network" in shared else self._network,
            "ipc_mode": "host" if "ipc" in shared else None,
            "extra_hosts": [*map(":".join, self._hosts.items()), *_hosts(service.extra_hosts)],
            "mounts": [*mounts, *self._mounts(service)],
            "tmpfs": tmpfs | dict.fromkeys(blank, "exec,strictatime,mode=755"),
            "shm_size": service.shm_size,
            "privileged": service.privileged,
            "cap_add": list(service.cap_add),
            "security_opt": list(service.security_opt),
            "devices": list(service.devices),
        }

    def _mounts(self, service: Service) -> list[Mount]:
        mounts = []
        for mount in service.mounts:
            if mount.kind == "volume":
                source = self._volume(str(mount.source)) if mount.source else None
                mounts.append(Mount(mount.target, source, read_only=mount.read_only))
            elif mount.kind == "bind" and not is_task_file(mount, self._task):
                source = str(mount.source)
                mounts.append(Mount(mount.target, source, "bind", read_only=mount.read_only))
        return mounts

    def _volume(self, name: str) -> str:
        """A volume that this trial's services share, and no other trial's."""
        if name not in self._volumes:
            self._volumes[name] = self._api.create_volume(labels=self._labels)["Name"]
            self.callback(_quietly, self._api.remove_volume, self._volumes[name])
        return self._volumes[name]

    def _await(self, container: str, service: Service) -> None:
        end = time.monotonic() + _SERVICE_WAIT_SEC
        while time.monotonic() < end:
            state = self._api.inspect_container(container)["State"]
            health = (state.get("Health") or {}).get("Status", "healthy")
            if not state["Running"]:
                if state["ExitCode"] == 0:
                    return
                problem = f"exited with {state['ExitCode']}"
                raise Fault(ErrorKind.SETUP, f"the service '{service.name}' {problem}")
            if health == "unhealthy":
                break
            if health == "healthy" and not service.needs_completion:
                return
            time.sleep(0.1)
        raise Fault(ErrorKind.SETUP, f"the service '{service.name}' did not become ready")


def _hosts(extra: Mapping[str, str] | Sequence[str]) -> list[str]:
    return list(map(":".join, extra.items()) if isinstance(extra, Mapping) else extra)


def _quietly(remove: Any, name: str, **options: bool) -> None:
    """A failed removal must not cost a trial its result; the run sweeps up at its end."""
    with suppress(*ENGINE_ERRORS):
        remove(name, **options)
