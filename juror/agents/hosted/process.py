"""Run a CLI in the sandbox under a limit that can move, which ``Shell.run`` alone cannot."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace

from juror.sandboxes.shell import INTERNAL_TIMEOUT, Result, Shell

LOG_LIMIT = 64 * 2**20
_POLL_SEC = 0.05

# A task's proxy must not be asked for the gateway's address, which is the sandbox's own.
_PROLOGUE = """echo $BASHPID
export NO_PROXY="127.0.0.1,${NO_PROXY:-$no_proxy}" no_proxy="127.0.0.1,${no_proxy:-$NO_PROXY}"
"""


@dataclass(frozen=True)
class Launch:
    #: Bash. The task's instruction is its input.
    script: str
    #: The trial's token goes here, and never on a command line.
    env: Mapping[str, str] = field(default_factory=dict)


def supervise(shell: Shell, launch: Launch, prompt: str, must_stop: Callable[[], bool]) -> Result:
    """Run until the CLI ends or ``must_stop``. Only the CLI is killed, not servers it started."""
    shell = replace(shell, deadline=float("inf"))
    head = bytearray()
    stopped = False
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(
            shell.run,
            _PROLOGUE + launch.script,
            env=launch.env,
            stdin=prompt.encode(errors="replace"),
            limit=LOG_LIMIT,
            on_output=lambda data: head.extend(data[: 32 - len(head)]),
        )
        while not wait([running], _POLL_SEC).done:
            pid, newline, _ = bytes(head).partition(b"\n")
            if not stopped and newline and pid.isdigit() and must_stop():
                stopped = True
                shell.as_root().run(f"kill -KILL {int(pid)}", timeout=INTERNAL_TIMEOUT)
    result = running.result()
    return Result(None if stopped else result.exit_code, result.data.partition(b"\n")[2])
