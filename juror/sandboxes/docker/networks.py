"""Networks that lead to the outside, but not from one trial to another.

A network for each trial would be slow to make, and Docker has addresses for only about thirty.
So the trials of a run share one, on which the engine drops all traffic between containers.
"""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

from docker import APIClient
from docker.errors import APIError, NotFound

from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.docker.engine import ENGINE_ERRORS, reason
from juror.sandboxes.leftovers import labels_for

_NO_TRAFFIC_BETWEEN_CONTAINERS = {"com.docker.network.bridge.enable_icc": "false"}
_MTU = "com.docker.network.driver.mtu"


@dataclass
class _Shared:
    name: str
    users: int = 0


class Networks:
    def __init__(self, api: APIClient) -> None:
        self._api = api
        self._shared: dict[str, _Shared] = {}
        self._lock = threading.Lock()

    @contextmanager
    def shared(self, owner: str) -> Iterator[str]:
        """The run's network. The last one to fall idle is kept for the next trial.

        ``remove_leftovers`` removes that one at the run's end.
        """
        with self._lock:
            if owner not in self._shared or not self._exists(self._shared[owner].name):
                self._shared[owner] = _Shared(self._create(owner, _NO_TRAFFIC_BETWEEN_CONTAINERS))
            network = self._shared[owner]
            network.users += 1
        try:
            yield network.name
        finally:
            with self._lock:
                network.users -= 1
                if not network.users:
                    self._remove_idle(but=owner)

    def _remove_idle(self, *, but: str) -> None:
        """A study of many models would use up Docker's addresses if each run kept its network."""
        for owner, network in list(self._shared.items()):
            if owner != but and not network.users:
                self._remove(network.name)
                del self._shared[owner]

    @contextmanager
    def private(self, owner: str, *, internal: bool) -> Iterator[str]:
        """A network for one trial and its services. An internal one does not lead outside."""
        name = self._create(owner, {}, internal=internal)
        try:
            yield name
        finally:
            self._remove(name)

    @cached_property
    def _default_options(self) -> dict[str, str]:
        """The engine gives its MTU to its default network alone. With a larger one, TLS hangs."""
        try:
            options = self._api.inspect_network("bridge")["Options"] or {}
        except NotFound:
            return {}
        return {_MTU: options[_MTU]} if _MTU in options else {}

    def _create(self, owner: str, options: dict[str, str], *, internal: bool = False) -> str:
        name = f"juror-{secrets.token_hex(8)}"
        options = self._default_options | options
        try:
            self._api.create_network(
                name, "bridge", options, internal=internal, labels=labels_for(owner)
            )
        except APIError as error:
            if "address pool" not in reason(error):
                raise
            raise Fault(
                ErrorKind.ENGINE,
                "Docker has no addresses left for another network. Remove unused networks "
                "(`juror doctor` names those of killed runs), or lower --concurrency",
            ) from error
        return name

    def _exists(self, name: str) -> bool:
        """A prune removes a network whose containers are all between two phases."""
        try:
            self._api.inspect_network(name)
        except NotFound:
            return False
        return True

    def _remove(self, name: str) -> None:
        """A failed removal must not cost a trial its result; the run sweeps up at its end."""
        with suppress(*ENGINE_ERRORS):
            self._api.remove_network(name)
