"""Try one pod of a task before any trial: whether it fits and starts, and what its image is."""

from dataclasses import dataclass

from juror.errors import JurorError
from juror.outcomes import ErrorKind, Fault, Remedy
from juror.sandboxes.kubernetes.health import NoImage
from juror.sandboxes.kubernetes.images import DESCRIPTION, Description
from juror.sandboxes.kubernetes.launch import FIND_SWITCH
from juror.sandboxes.kubernetes.pods import Pods, Refusal
from juror.sandboxes.kubernetes.spec import PodPlan

_SCRIPT = f"""echo "${DESCRIPTION}"
{FIND_SWITCH}
cat /sys/fs/cgroup/memory.oom.group 2>/dev/null || echo 0
"""
#: More than a trial's, since a task that is refused here loses all of its trials.
_TRIES = 5


@dataclass(frozen=True)
class Probed:
    image: Description
    switch: str
    #: Running out of memory kills every process in the container, and not only the largest.
    kills_all: bool


def probe(pods: Pods, plan: PodPlan, owner: str) -> Probed:
    """Raises ``JurorError`` if no trial of this plan could run."""
    try:
        *_, description, switch, kills_all = ["", "", "", *_ask(pods, plan, owner).splitlines()]
    except NoImage as fault:
        if not fault.lasting:
            # Leaving the task out would let an outage choose which tasks a study has.
            raise Fault(ErrorKind.ENGINE_LOST, str(fault)) from fault
        remedy = (
            "Check that `juror tasks build --registry` has pushed it, and that the nodes may pull "
            "it; [pod] takes imagePullSecrets."
            if plan.pull
            else "Build it with `juror tasks build` and load it on every node, or give --registry."
        )
        raise JurorError(f"{str(fault).rstrip('.')}. {remedy}") from fault
    except Refusal as refusal:
        raise JurorError(str(refusal)) from refusal
    except Fault as fault:
        if fault.kind is not ErrorKind.SANDBOX_BROKEN:
            raise
        raise JurorError(
            f"{plan.image} does not run in a pod: {fault}. It needs sh and bash, and must be built "
            "for the nodes' architecture."
        ) from fault
    try:
        image = Description.decode(description)
    except ValueError as error:
        raise JurorError(f"{plan.image} was not made by `juror tasks build`.") from error
    if not switch:
        raise JurorError(
            "in a pod, its image needs setpriv (util-linux) or GNU chroot (coreutils) to run "
            "commands as another user or group. Install one in its Dockerfile."
        )
    return Probed(image, switch, kills_all == "1")


def _ask(pods: Pods, plan: PodPlan, owner: str, tries: int = _TRIES) -> str:
    try:
        with pods.running(plan, owner) as processes:
            return processes.run(_SCRIPT)
    except Fault as fault:
        hopeless = isinstance(fault, NoImage) and fault.lasting
        if tries == 1 or hopeless or fault.remedy is not Remedy.RETRY_TRIAL:
            raise
    return _ask(pods, plan, owner, tries - 1)
