"""Get the image's original files, and the solution's changes, from a second, clean sandbox.

One is started only after an agent has changed the verifier's tools, so most runs start none.
"""

import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from juror.agents.base import Assignment
from juror.agents.oracle import Oracle
from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.base import Backend, Environment
from juror.sandboxes.shell import Shell
from juror.trials import witness
from juror.trials.image_scan import ImageScan
from juror.trials.sandbox_setup import entrypoint_hands_over, make_ready
from juror.trials.scripts import sections
from juror.trials.tools.changes import ToolChange
from juror.trials.tools.guard import ToolGuard
from juror.trials.tools.listing import Inspector


class ReferenceSandboxes:
    """All trials of a task share one of these, and it runs one sandbox at a time."""

    def __init__(
        self,
        backend: Backend,
        environment: Environment,
        scan: ImageScan,
        owner: str,
        cancelled: threading.Event,
    ) -> None:
        self._backend = backend
        self._environment = environment
        self._scan = scan
        self._owner = owner
        self._cancelled = cancelled
        self._lock = threading.RLock()
        self._utilities: dict[str, tuple[bytes, str]] | None = None
        self._solutions_changes: list[ToolChange] | None = None

    def original_files(self, paths: Sequence[str]) -> bytes:
        with self._lock, self._sandbox() as shell:
            return self._inspector(shell).archive(paths)

    def original_utilities(self) -> dict[str, tuple[bytes, str]]:
        with self._lock:
            if self._utilities is None:
                with self._sandbox() as shell:
                    inspector = self._inspector(shell)
                    self._utilities = {
                        name: (
                            inspector.run(f"cat {inspector.command(name)}"),
                            inspector.digest(path),
                        )
                        for name, path in inspector.utilities.items()
                    }
            return self._utilities

    def solutions_changes(self) -> list[ToolChange]:
        with self._lock:
            if self._solutions_changes is None:
                with self._sandbox() as shell:
                    self._solutions_changes = self._solve(shell)
            return self._solutions_changes

    def _solve(self, shell: Shell) -> list[ToolChange]:
        task, scan, root = self._environment.task, self._scan, shell.as_root()
        assert scan.tools
        if task.agent.online is not None:
            shell.sandbox.set_online(task.agent.online)
        started = witness.clock(sections(root.run_internal(witness.stat_script({}))))
        timed = replace(shell, deadline=time.monotonic() + task.agent.timeout_sec)
        with tempfile.TemporaryDirectory() as logs:
            work = Oracle().run(Assignment(task, timed, scan.home, (), 0, Path(logs)))
        if work.fault:
            raise work.fault
        return ToolGuard(task, scan.tools, self, started).find(root)

    @contextmanager
    def _sandbox(self) -> Iterator[Shell]:
        task = self._environment.task
        try:
            with self._backend.start(self._environment, owner=self._owner, spare=True) as sandbox:
                shell = Shell(sandbox, task.agent.user, task.agent.env, cancelled=self._cancelled)
                if self._scan.await_entrypoint:
                    entrypoint_hands_over(shell, seconds=120)
                make_ready(shell, task)
                yield shell
        except Fault as fault:
            # Whatever broke here, the agent had no hand in it.
            if fault.kind is ErrorKind.SANDBOX_BROKEN:
                raise Fault(
                    ErrorKind.SETUP, f"a second sandbox of the task failed: {fault}"
                ) from fault
            raise

    def _inspector(self, shell: Shell) -> Inspector:
        assert self._scan.tools
        utilities = self._scan.tools.utilities
        return Inspector(shell.as_root(), {name: paths[0] for name, paths in utilities.items()})
