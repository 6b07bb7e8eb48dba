"""An agent that runs the task's own solution. A task that it fails is broken."""

import shlex
from pathlib import PurePosixPath

from juror import __version__
from juror.agents.base import Agent, Assignment, Work
from juror.agents.scripted import Log
from juror.outcomes import ErrorKind, Fault
from juror.sandboxes import archives
from juror.sandboxes.shell import Result, Shell
from juror.tasks.model import Script

#: Printed in place of the solution's output when this user may not create its folder.
_LOCKED_OUT = "juror: cannot place the solution"


class Oracle(Agent):
    name = "oracle"
    version = __version__
    model = None
    scripted = True

    def run(self, assignment: Assignment) -> Work:
        log, task = Log(self, assignment), assignment.task
        try:
            if task.solution is None:
                raise Fault(ErrorKind.SETUP, f"{task.path}: no solution/solve.sh for the oracle.")
            log.shell(*_solve(task.solution, assignment.shell, task.solution_env))
        except Fault as fault:
            return log.finish("The solution could not be run.", fault)
        return log.finish("Ran the task's solution.")


def _solve(solution: Script, shell: Shell, env: dict[str, str]) -> tuple[str, Result]:
    """Unpack and run in one call where the user may; else root makes the folder first."""
    target = PurePosixPath(shell.sandbox.root + solution.target)
    folder = shlex.quote(str(target))
    command = f"bash {shlex.quote(str(target / solution.entry))}"
    script = (
        f"{{ mkdir -p {folder} && tar -xof - -C {folder} && chmod -R u+x {folder}; }} 2>/dev/null"
        f" || {{ printf %s '{_LOCKED_OUT}' \"$(id -u)\"; exit; }}\n{command} </dev/null"
    )
    archive = archives.pack(archives.with_scripts(solution.folder, "."))
    result = shell.run(script, stdin=archive, env=env)
    if result.output.startswith(_LOCKED_OUT):
        user = shlex.quote(result.output.removeprefix(_LOCKED_OUT))
        shell.as_root().run_internal(f"mkdir -p {folder} && chown -R {user} {folder}")
        result = shell.run(script, stdin=archive, env=env)
    if result.output.startswith(_LOCKED_OUT):
        raise Fault(ErrorKind.SETUP, f"the solution could not be unpacked at {target}")
    return command, result
