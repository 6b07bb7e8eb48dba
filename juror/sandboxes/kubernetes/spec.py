"""The pod that a trial runs in. It holds no secret: variables travel on each process's input."""

import math
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from juror.errors import JurorError
from juror.sandboxes.leftovers import labels_for
from juror.settings import SETTINGS_FILE
from juror.tasks.model import Limits, Task

Json = dict[str, Any]
CONTAINER = "main"
MANAGED = {"app.kubernetes.io/managed-by": "juror"}
#: ``none`` or ``open``. The NetworkPolicies in ``sandboxes/`` select by it.
NETWORK_LABEL = "juror.network"
#: What the ``[pod]`` table may set: where a pod runs, but nothing of what runs in it.
_METADATA = ("labels", "annotations")
_PLACEMENT = {
    **dict.fromkeys(("nodeSelector", "affinity"), dict),
    **dict.fromkeys(("tolerations", "imagePullSecrets"), list),
    **dict.fromkeys(("priorityClassName", "runtimeClassName", "serviceAccountName"), str),
}
#: An autoscaler that moves a pod to save a node throws a paid trial away.
_STAY = {
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
}
#: For the pull, juror's own steps, and a provider's outages, which do not count as agent time.
_SPARE_SEC = 3600


@dataclass(frozen=True)
class PodPlan:
    image: str
    #: Whether a node that lacks the image may fetch it.
    pull: bool
    command: Sequence[str]
    limits: Limits
    online: bool
    deadline_sec: int
    architecture: str | None = None
    blank_folders: Sequence[str] = ()
    #: A running trial waits for this pod, so it must fit on a full node.
    spare: bool = False


def deadline_sec(task: Task, retries: int) -> int:
    """When the cluster ends a pod whose coordinator has gone. No live trial comes near it."""
    setup = len(task.setup_commands) * task.build_timeout_sec
    work = 2 * task.agent.timeout_sec + (retries + 1) * (task.verifier.timeout_sec + 120)
    return math.ceil(min(setup + work + _SPARE_SEC, 2**31 - 1))


def resources(limits: Limits) -> dict[str, str]:
    asked = {"cpu": f"{math.ceil(limits.cpus * 1000)}m", "memory": f"{limits.memory_mb}Mi"}
    return asked | ({"ephemeral-storage": f"{limits.storage_mb}Mi"} if limits.storage_mb else {})


def check_extras(extras: Mapping[str, Any]) -> None:
    kinds = dict.fromkeys(_METADATA, dict) | _PLACEMENT
    for key, value in extras.items():
        if key not in kinds:
            raise JurorError(f"{SETTINGS_FILE}: [pod] has no '{key}'. It takes {', '.join(kinds)}.")
        if not isinstance(value, kinds[key]):
            kind = {dict: "a table", list: "a list of tables", str: "text"}[kinds[key]]
            raise JurorError(f"{SETTINGS_FILE}: [pod] {key} must be {kind}.")


def network_label(*, online: bool) -> dict[str, str]:
    return {NETWORK_LABEL: "open" if online else "none"}


def manifest(plan: PodPlan, owner: str, extras: Mapping[str, Any]) -> Json:
    labels = MANAGED | labels_for(owner) | network_label(online=plan.online)
    nodes = {"kubernetes.io/os": "linux"}
    nodes |= {"kubernetes.io/arch": plan.architecture} if plan.architecture else {}
    blank = {f"blank-{number}": path for number, path in enumerate(plan.blank_folders)}
    limits = resources(plan.limits)
    requests = dict.fromkeys(limits, "0") if plan.spare else limits
    container = {
        "name": CONTAINER,
        "image": plan.image,
        "imagePullPolicy": "IfNotPresent" if plan.pull else "Never",
        # The kubelet would fill in $(NAME), and read $$ as $.
        "command": [word.replace("$", "$$") for word in plan.command],
        # Every process starts here, so it must be a folder that no agent can remove.
        "workingDir": "/",
        "resources": {"requests": requests, "limits": limits},
        "volumeMounts": [{"name": name, "mountPath": path} for name, path in blank.items()],
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": f"juror-{secrets.token_hex(8)}",
            "labels": extras.get("labels", {}) | labels,
            "annotations": _STAY | extras.get("annotations", {}),
        },
        "spec": {key: extras[key] for key in _PLACEMENT if key in extras}
        | {
            "containers": [container],
            "volumes": [{"name": name, "emptyDir": {"medium": "Memory"}} for name in blank],
            "nodeSelector": nodes | extras.get("nodeSelector", {}),
            # A container that starts again has lost its files.
            "restartPolicy": "Never",
            "activeDeadlineSeconds": plan.deadline_sec,
            "terminationGracePeriodSeconds": 1,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            # Exec has no choice of user, so each process starts as root and steps down.
            "securityContext": {
                "runAsUser": 0,
                "runAsGroup": 0,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        },
    }
