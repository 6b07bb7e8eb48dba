"""Wait until a fresh sandbox is ready for the agent."""

import time

from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.private import resolved_private_files
from juror.sandboxes.shell import Shell
from juror.tasks.model import HealthCheck, Task

_AWAIT_IDLE = r"""
while :; do
  for name in /proc/[0-9]*/cmdline; do
    { IFS= read -r -d '' first && IFS= read -r -d '' second; } 2>/dev/null <"$name" &&
      [ "$first $second" = "sleep infinity" ] && exit 0
  done
  sleep 0.1
done
"""


def entrypoint_hands_over(shell: Shell, seconds: float) -> bool:
    """Wait for the image's ENTRYPOINT to finish its work and start idling."""
    return shell.as_root().run(_AWAIT_IDLE, cwd="/", timeout=seconds).exit_code == 0


def make_ready(shell: Shell, task: Task) -> None:
    """Bring in the task's loose files, run its set-up commands and wait for its health check."""
    if task.workdir_files:
        workdir = shell.sandbox.workdir
        files = {f"{workdir}/{path.name}": path for path in task.workdir_files}
        shell.as_root().upload(files, without=resolved_private_files(task.context))
    for command in task.setup_commands:
        result = shell.as_root().run(command, timeout=task.build_timeout_sec)
        if result.exit_code != 0:
            raise Fault(ErrorKind.SETUP, f"a set-up command failed: {result.output[-300:]}")
    if task.healthcheck:
        _await_health(shell, task.healthcheck)


def _await_health(shell: Shell, check: HealthCheck) -> None:
    """Failures count only after the start period, as in Docker; polling is just more eager."""
    end = time.monotonic() + check.start_period_sec + check.retries * check.interval_sec
    failures = 0
    while (result := shell.run(check.command, timeout=check.timeout_sec)).exit_code != 0:
        failures += 1
        if failures >= check.retries and time.monotonic() > end:
            raise Fault(ErrorKind.SETUP, f"the health check failed: {result.output[-300:]}")
        shell.cancelled.wait(min(check.interval_sec, 1))
