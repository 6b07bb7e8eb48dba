"""The NetworkPolicies that keep trials apart, and cut off those that must have no network.

A run makes those that its namespace lacks. A cluster accepts a policy whether or not anything
enforces it, so no message here promises more than that one exists.
"""

import secrets
import threading
from collections.abc import Iterable, Mapping
from functools import cached_property

from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.kubernetes.cluster import Cluster, Declined
from juror.sandboxes.kubernetes.spec import MANAGED, Json, network_label
from juror.sandboxes.leftovers import OWNER_LABEL, labels_for

_OFFLINE, _ONLINE = (MANAGED | network_label(online=online) for online in (False, True))
_UNCONFIRMED = "which juror cannot confirm"
_REMEDY = "Apply sandboxes/kubernetes/network.yaml in this namespace"


class Policies:
    def __init__(self, cluster: Cluster, pod_labels: dict[str, str]) -> None:
        self._cluster = cluster
        #: The labels of a pod with a network, and of one with none.
        self._labels = {True: pod_labels | _ONLINE, False: pod_labels | _OFFLINE}
        self._covered: set[str] = set()
        self._lock = threading.Lock()

    @cached_property
    def _standing(self) -> list[Json]:
        """The namespace's own, as against those that runs make and remove."""
        return [it for it in self._cluster.network_policies() or [] if not _owner(it)]

    @cached_property
    def _may_make(self) -> bool:
        return all(
            self._cluster.allows(verb, "networkpolicies", "networking.k8s.io")
            for verb in ("create", "list", "delete")
        )

    @cached_property
    def _offline_policy(self) -> str | None:
        """The policy that lets nothing out of a pod with no network."""
        denying = _selecting(self._standing, "Egress", self._labels[False], with_rules=False)
        return next(iter(denying), None)

    @cached_property
    def _closed_to_trials(self) -> bool:
        return all(
            _selecting(self._standing, "Ingress", labels, with_rules=False)
            for labels in self._labels.values()
        )

    def _gaps(self, *, online: bool) -> list[str]:
        """Policies add up, so one that allows some traffic overrules any that denies it."""
        gaps = []
        labels = self._labels[online]
        if allowing := _selecting(self._standing, "Ingress", labels, with_rules=True):
            gaps.append(
                f"trials may reach each other: the NetworkPolicy {allowing[0]} lets traffic in"
            )
        elif not (self._closed_to_trials or self._may_make):
            gaps.append(
                f"trials may reach each other: juror sees no NetworkPolicy against that, and may "
                f"not make one. {_REMEDY}"
            )
        if online:
            return gaps
        unwanted = "it should have no network, but may have one"
        if allowing := _selecting(self._standing, "Egress", labels, with_rules=True):
            gaps.append(f"{unwanted}: the NetworkPolicy {allowing[0]} lets traffic out")
        elif not (self._offline_policy or self._may_make):
            gaps.append(f"{unwanted}: juror sees no NetworkPolicy for that, and may not make one")
        return gaps

    def notes(self, *, online: bool) -> list[str]:
        """What a task's results must say of its network."""
        if (gaps := self._gaps(online=online)) or online:
            return gaps
        name = self._offline_policy or "that the run makes"
        return [
            f"its network is off only if the cluster enforces the NetworkPolicy {name}, "
            + _UNCONFIRMED
        ]

    def status(self) -> tuple[bool, str]:
        """Whether policies will cover all trials, and a sentence about that."""
        gaps = [*self._gaps(online=True), *self._gaps(online=False)]
        if gaps:
            return False, "For a task here, " + "; ".join(dict.fromkeys(gaps)) + "."
        whose = (
            "The namespace's"
            if self._offline_policy and self._closed_to_trials
            else "Each run's own"
        )
        return True, (
            f"{whose} policies keep trials apart and cut off tasks with no network, if the "
            f"cluster enforces them, {_UNCONFIRMED}"
        )

    def ensure(self, owner: str) -> None:
        """Make what the namespace lacks. Call this before the owner's first pod starts."""
        with self._lock:
            if owner in self._covered:
                return
            lacking = {} if self._closed_to_trials else {"Ingress": MANAGED}
            lacking |= {} if self._offline_policy else {"Egress": _OFFLINE}
            for direction, labels in lacking.items() if lacking and self._may_make else ():
                try:
                    self._cluster.create_policy(_deny_all(direction, labels, owner))
                except Declined as declined:
                    said = f"the cluster refuses the run's NetworkPolicy: {declined}. {_REMEDY}"
                    raise Fault(ErrorKind.ENGINE_LOST, said) from declined
            self._covered.add(owner)

    def made(self) -> list[Json]:
        """The policies of all runs."""
        return list(filter(_owner, self._cluster.network_policies() or []))

    def remove(self, owner: str) -> None:
        with self._lock:
            self._covered.discard(owner)
            for policy in self.made():
                if _owner(policy) == owner and self._may_make:
                    self._cluster.delete_policy(policy["metadata"]["name"])


def _owner(policy: Json) -> str | None:
    return (policy["metadata"].get("labels") or {}).get(OWNER_LABEL)


def _deny_all(direction: str, labels: Mapping[str, str], owner: str) -> Json:
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": f"juror-{secrets.token_hex(8)}", "labels": labels_for(owner)},
        "spec": {
            "podSelector": {"matchLabels": {**labels, OWNER_LABEL: owner}},
            "policyTypes": [direction],
        },
    }


def _selecting(
    policies: Iterable[Json], direction: str, labels: Mapping[str, str], *, with_rules: bool
) -> list[str]:
    """The names of the policies for such pods that allow some traffic, or that allow none."""
    return [
        policy["metadata"]["name"]
        for policy in policies
        if direction in policy["spec"].get("policyTypes", ())
        and bool(policy["spec"].get(direction.lower())) == with_rules
        and _matches(policy["spec"].get("podSelector") or {}, labels)
    ]


def _matches(selector: Json, labels: Mapping[str, str]) -> bool:
    def holds(rule: Json) -> bool:
        values, key = rule.get("values"), rule["key"]
        found = labels.get(key) in values if values else key in labels
        return found == (rule["operator"] in ("In", "Exists"))

    wanted = selector.get("matchLabels") or {}
    return wanted.items() <= labels.items() and all(
        map(holds, selector.get("matchExpressions", ()))
    )
