"""What a pod cannot give a task: refused where results would be void, and stated elsewhere."""

from juror.sandboxes.kubernetes.spec import NETWORK_LABEL, Json
from juror.tasks.model import Task

KILLS_ALL = (
    "on these nodes, running out of memory kills the whole container, so such a trial is an "
    "error and is not verified (the kubelet's singleProcessOOMKill changes that)"
)


def objections(task: Task) -> list[str]:
    """Those that hold on any cluster."""
    if task.compose_file:
        return ["it has a compose file, which pods do not follow. Run it with --sandbox docker"]
    return []


def offline_policy(policies: list[Json]) -> str | None:
    """The name of a NetworkPolicy that denies all traffic to tasks with no network."""
    return next((it["metadata"]["name"] for it in policies if _cuts_off(it["spec"])), None)


def offline_note(policy: str | None) -> str:
    """Kubernetes accepts a NetworkPolicy whether or not anything enforces it."""
    if policy is None:
        return "it should have no network, but may have one: juror sees no NetworkPolicy for that"
    return (
        f"its network is off only if the cluster enforces the NetworkPolicy {policy}, "
        "which juror cannot confirm"
    )


def _cuts_off(spec: Json) -> bool:
    selector = spec.get("podSelector") or {}
    selects = not selector or selector == {"matchLabels": {NETWORK_LABEL: "none"}}
    return selects and "Egress" in spec.get("policyTypes", ()) and not spec.get("egress")
