"""Label what a run starts, so that what a killed run left behind can be found and named."""

import hashlib
import os
import platform
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

#: On everything that juror starts; its value is the run's id.
OWNER_LABEL = "juror.owner"
#: The process that started it, as ``MACHINE-PID``.
PROCESS_LABEL = "juror.process"
_MACHINE = hashlib.sha256(platform.node().encode(errors="replace")).hexdigest()[:12]


@dataclass(frozen=True)
class LabelledResource:
    #: Such as ``container``, ``network`` or ``pod``.
    kind: str
    name: str
    labels: Mapping[str, str]


@dataclass(frozen=True)
class Leftovers:
    """What one run started and has not removed."""

    owner: str
    #: Such as ``2 containers, 1 network``.
    things: str
    #: The run's process is known to be gone. If not, it may be at work on another machine.
    certain: bool
    #: A shell command that removes these and nothing else.
    removal: str


def labels_for(owner: str) -> dict[str, str]:
    return {OWNER_LABEL: owner, PROCESS_LABEL: f"{_MACHINE}-{os.getpid()}"}


def find_leftovers(
    resources: Iterable[LabelledResource], removal: Callable[[str, list[str]], str]
) -> list[Leftovers]:
    """Those of runs that are not at work here. ``removal`` writes the command for one kind."""
    by_owner = defaultdict(list)
    for resource in resources:
        by_owner[resource.labels[OWNER_LABEL]].append(resource)
    found = []
    for owner, owned in sorted(by_owner.items()):
        running = {_is_running(it.labels.get(PROCESS_LABEL, "")) for it in owned}
        if True in running:
            continue
        counts = Counter(it.kind for it in owned)
        things = [_counted(count, kind) for kind, count in counts.items()]
        commands = [removal(kind, [it.name for it in owned if it.kind == kind]) for kind in counts]
        found.append(Leftovers(owner, ", ".join(things), running == {False}, "; ".join(commands)))
    return found


def _counted(count: int, kind: str) -> str:
    return f"1 {kind}" if count == 1 else f"{count} {kind.replace('policy', 'policie')}s"


def _is_running(process: str) -> bool | None:
    """``None`` if this machine cannot tell."""
    machine, _, pid = process.partition("-")
    # On Windows, signal 0 would interrupt the process.
    if machine != _MACHINE or not pid.isdecimal() or os.name != "posix":
        return None
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True
