"""Read a pod's status: whether it runs, why it waits, or whose doing its end was."""

import re

from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.base import FilledDisk, OutOfMemory
from juror.sandboxes.kubernetes.launch import OTHER_BUILD
from juror.sandboxes.kubernetes.spec import CONTAINER, Json

#: What a container exits with when it is killed, or its node goes down.
_KILLED = (137, 143, 255)
_NO_IMAGE = ("ErrImageNeverPull", "InvalidImageName")
_PULL_FAILED = ("ErrImagePull", "ImagePullBackOff", "RegistryUnavailable")
#: How runtimes pass on a registry's no.
_REFUSED = re.compile(
    r": not found|manifest unknown|name unknown|no match for platform|unauthorized|denied|forbidden"
    r"|no basic auth",
    re.IGNORECASE,
)
_NOT_CREATED = ("CreateContainerConfigError", "CreateContainerError")
_OWN_DISK = ("ephemeral local storage usage exceeds", "exceeded its local ephemeral storage limit")


class NoImage(Fault):
    def __init__(self, said: str, *, lasting: bool) -> None:
        super().__init__(ErrorKind.ENGINE, f"a node could not get the image: {said}")
        #: The image is missing or forbidden, as against out of reach for now.
        self.lasting = lasting


def is_running(pod: Json) -> bool:
    return "running" in _state(pod)


def ending(pod: Json | None) -> Fault | None:
    """Why a pod is of no more use. Only what its own processes did is not retried."""
    if pod is None:
        return _outside("the pod was deleted")
    status, ended = pod.get("status", {}), _state(pod).get("terminated")
    said = status.get("message", "")
    if status.get("reason") == "Evicted" and any(words in said for words in _OWN_DISK):
        return FilledDisk(f"the pod outgrew the task's storage: {said.strip()}")
    if fault := _disruption(pod):
        return fault
    if ended:
        return _exit(ended)
    if status.get("phase") in ("Failed", "Succeeded", "Unknown"):
        return _outside(f"the pod's state is {status['phase']}")
    waiting = _state(pod).get("waiting", {})
    reason, said = waiting.get("reason"), waiting.get("message", "")
    refused = reason in _PULL_FAILED and _REFUSED.search(said)
    return NoImage(said, lasting=True) if refused or reason in _NO_IMAGE else None


def setback(pod: Json) -> Fault | None:
    """A failure to start that the node will itself try again."""
    waiting = _state(pod).get("waiting", {})
    if waiting.get("reason") in _PULL_FAILED:
        return NoImage(waiting.get("message", ""), lasting=False)
    if waiting.get("reason") in _NOT_CREATED:
        return _outside(f"the container could not be made: {waiting.get('message')}")
    return None


def is_scheduled(pod: Json) -> bool:
    return bool(pod.get("spec", {}).get("nodeName"))


def unscheduled_because(pod: Json) -> str:
    return str(_condition(pod, "PodScheduled").get("message", ""))


def fits_no_node(because: str) -> bool:
    """Whether the scheduler says that no node would take the pod even if it were empty."""
    unhelpful = "not helpful" in because and "victims" not in because
    return unhelpful or "no nodes available" in because


def _disruption(pod: Json) -> Fault | None:
    status, target = pod.get("status", {}), _condition(pod, "DisruptionTarget")
    if target.get("status") == "True":
        return _outside(f"the pod was evicted: {target.get('message') or target.get('reason')}")
    if pod["metadata"].get("deletionTimestamp"):
        return _outside("the pod was deleted")
    if status.get("reason"):
        return _outside(f"the pod was stopped: {status['reason']} {status.get('message', '')}")
    # Of a silent node's pods, the control plane changes this one condition and no other.
    ready = [_condition(pod, name).get("status") for name in ("Ready", "ContainersReady")]
    if ready == ["False", "True"] and not pod["spec"].get("readinessGates"):
        return _outside(f"the pod's node, {pod['spec'].get('nodeName')}, was lost")
    return None


def _exit(ended: Json) -> Fault:
    code, reason = ended.get("exitCode"), ended.get("reason")
    if reason == "OOMKilled":
        return OutOfMemory("the container ran out of memory, and its files went with it")
    if code == OTHER_BUILD:
        return _outside("a node has another build of the image under the same name")
    if code in _KILLED or reason in ("ContainerStatusUnknown", "Unknown"):
        return _outside("the container was stopped from outside")
    said = f": {ended['message']}" if ended.get("message") else ""
    return Fault(ErrorKind.SANDBOX_BROKEN, f"the container exited with {code}{said}")


def _outside(detail: str) -> Fault:
    return Fault(ErrorKind.ENGINE, detail.strip())


def _state(pod: Json) -> Json:
    containers = pod.get("status", {}).get("containerStatuses", ())
    return next((it.get("state", {}) for it in containers if it["name"] == CONTAINER), {})


def _condition(pod: Json, kind: str) -> Json:
    return next(
        (it for it in pod.get("status", {}).get("conditions", ()) if it["type"] == kind), {}
    )
