"""How much a namespace can hold, as far as its credentials can see."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from kubernetes.utils import parse_quantity

from juror.sandboxes.base import Capacity
from juror.sandboxes.kubernetes.spec import Json, resources
from juror.tasks.model import Limits

#: What a run takes by default where no quota says more: the cluster may be shared.
_MODEST = {"cpu": 32, "memory": 128 * 2**30}
_MOST = {"cpu": 500, "memory": 2**50}
_EXCEEDED = re.compile(r"exceeded quota: .*requested: (\S+), used: \S+, limited: (\S+)")


@dataclass(frozen=True)
class NamespaceCapacity:
    #: Each is empty if there are none, or they cannot be seen.
    quotas: list[Json]
    nodes: list[Json]

    def capacity(self) -> Capacity:
        return Capacity(max(1, int(self._total("cpu"))), int(self._total("memory")) // 2**20)

    def never_fits(self, limits: Limits, *, may_grow: bool) -> str | None:
        """Why no waiting would make room for such a pod."""
        asked = resources(limits)
        for name, amount in asked.items():
            if any(parse_quantity(amount) > most for most in self._granted(name)):
                return f"it asks for {amount} of {name}, more than the namespace's whole quota"
        if self.nodes and not may_grow and not any(_holds(node, asked) for node in self.nodes):
            wanted = ", ".join(f"{amount} of {name}" for name, amount in asked.items())
            return f"no node has {wanted}. If the cluster adds nodes on demand, set node_wait"
        return None

    def _total(self, name: str) -> float:
        bounds = [_MOST[name], *(self._granted(name) or [_MODEST[name]])]
        if self.nodes:
            bounds.append(sum(_allocatable(node, name) for node in self.nodes))
        return min(bounds)

    def _granted(self, name: str) -> list[float]:
        """A quota with scopes may not apply to these pods."""
        specs = [quota["spec"] for quota in self.quotas]
        hard = [s.get("hard", {}) for s in specs if not (s.get("scopes") or s.get("scopeSelector"))]
        keys = (name, f"requests.{name}", f"limits.{name}")
        return [parse_quantity(each[key]) for each in hard for key in keys if key in each]


def must_wait(refusal: str) -> bool:
    """Whether a pod that the API server refused would be taken once others have gone."""
    if exceeded := _EXCEEDED.search(refusal):
        asked, most = map(_amounts, exceeded.groups())
        return all(amount <= most.get(name, amount) for name, amount in asked.items())
    # A quota that is new, or that two requests changed at once.
    return "status unknown for quota" in refusal or "on resourcequotas" in refusal


def _amounts(listed: str) -> dict[str, float]:
    pairs = (pair.partition("=") for pair in listed.split(","))
    return {name: parse_quantity(amount) for name, _, amount in pairs}


def _holds(node: Json, asked: Mapping[str, str]) -> bool:
    return all(
        parse_quantity(asked[name]) <= _allocatable(node, name) for name in ("cpu", "memory")
    )


def _allocatable(node: Json, name: str) -> float:
    amount: float = parse_quantity(node.get("status", {}).get("allocatable", {}).get(name, 0))
    return amount
