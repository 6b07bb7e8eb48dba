"""What a pod cannot give a task: refused where results would be void, and stated elsewhere."""

from juror.tasks.model import Task

KILLS_ALL = (
    "on these nodes, running out of memory kills the whole container, so such a trial is an "
    "error and is not verified (the kubelet's singleProcessOOMKill changes that)"
)


def objections(task: Task) -> list[str]:
    """Those that hold on any cluster."""
    if task.compose_file:
        return ["it has a compose file, which pods do not follow. Run it with --sandbox docker"]
    if task.agent.online and not task.verifier.online:
        # A cluster does not say when a policy has taken hold, so a network is only ever turned on.
        return ["its verifier must lose the agent's network. Run it with --sandbox docker"]
    return []
