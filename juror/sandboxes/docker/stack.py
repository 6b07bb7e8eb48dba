"""The containers, network and volumes of one trial."""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from docker import APIClient
from docker.types import LogConfig, Mount

from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.archives import pack
from juror.sandboxes.consent import is_task_file
from juror.sandboxes.docker.engine import ENGINE_ERRORS
from juror.sandboxes.docker.networks import Networks
from juror.sandboxes.leftovers import labels_for
from juror.sandboxes.private import resolved_private_files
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
        self._owner = owner
        self._labels = labels_for(owner)
        #: The network that containers are made on.
        self._network = "none"
        self._is_private = False
        self._hosts: dict[str, str] = {}
        self._volumes: dict[str, str] = {}
        #: For a task that switches its network: the one that its containers join and leave.
        self._outside: str | None = None
        self._switched: list[str] = []
        self._online = task.online

    def connect(self, networks: Networks, mode: str, services: Sequence[Service]) -> None:
        """Choose the network. Services get one of their own, and find each other by name."""
        if self._task.switches_network and mode != "none":
            # Even with the mode `host`, since no container can leave or join the host's network.
            self._outside = self.enter_context(networks.shared(self._owner))
        elif not self._task.online:
            mode = "none"
        if mode == "host" and not self._outside:
            self._network = "host"
            self._hosts = {name: "127.0.0.1" for s in services for name in (s.name, *s.aliases)}
        elif services:
            internal = mode == "none" or bool(self._outside)
            self._network = self.enter_context(networks.private(self._owner, internal=internal))
            self._is_private = True
        elif mode != "none":
            self._network = self._outside or self.enter_context(networks.shared(self._owner))

    def set_online(self, online: bool) -> None:
        """Services are switched too, or the agent could reach the outside through one."""
        if online != self._online:
            for container in self._switched:
                self._switch(container, online)
            self._online = online

    def _switch(self, container: str, online: bool) -> None:
        api, outside = self._api, str(self._outside)
        if online:
            api.connect_container_to_network(container, outside)
        else:
            api.disconnect_container_from_network(container, outside)

    def run(
        self, service: Service, image: str, mounts: Sequence[Mount] = (), blank: Sequence[str] = ()
    ) -> str:
        """Start a container and wait until it is ready; return its id."""
        api = self._api
        networking: Any = None
        own_network = "network" not in service.host_namespaces
        if self._is_private and own_network:
            endpoint = api.create_endpoint_config(aliases=[service.name, *service.aliases])
            networking = {"EndpointsConfig": {self._network: endpoint}}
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
        if self._outside and own_network:
            self._switched.append(container)
            if self._online != (self._network == self._outside):
                self._switch(container, self._online)
        copies: dict[str, Path | bytes] = {
            mount.target: Path(str(mount.source)).resolve()
            for mount in service.mounts
            if is_task_file(mount, self._task) and Path(str(mount.source)).exists()
        }
        if copies:
            private = resolved_private_files(self._task.context)
            api.put_archive(container, "/", pack(copies, without=private))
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
