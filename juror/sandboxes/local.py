"""Sandboxes as scratch folders and plain processes, for the demo on a machine without Docker.

Nothing is isolated here, so only the bundled tasks may run, and no model's commands.
"""

import os
import platform
import posixpath
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from juror.errors import JurorError
from juror.files import LITTER, read_text
from juror.sandboxes.base import Capacity, Channel, Environment, Sandbox, Toolkit
from juror.sandboxes.inbox import Inbox
from juror.sandboxes.leftovers import Leftovers
from juror.settings import Settings
from juror.tasks import dockerfile
from juror.tasks.model import Task


class _ProcessChannel:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self._stdin, self._stdout = process.stdin, process.stdout
        self._inbox = Inbox(self._chunks())

    def _chunks(self) -> Iterator[bytes]:
        with self._stdout:
            yield from iter(lambda: self._stdout.read(2**16), b"")

    def send(self, data: bytes) -> None:
        view = memoryview(data)
        while view:
            view = view[self._stdin.write(view) :]

    def receive(self, timeout: float) -> bytes | None:
        return self._inbox.receive(timeout)

    def close(self) -> None:
        self._inbox.close()
        self._stdin.close()


class _LocalSandbox:
    def __init__(self, root: Path, workdir: str, env: Mapping[str, str]) -> None:
        self.root = str(root)
        self.workdir = self.root + workdir
        self._processes: list[subprocess.Popen[bytes]] = []
        for folder in ("root", "tmp", "bin"):
            (root / folder).mkdir(exist_ok=True)
        for name in ("python", "python3"):
            (root / "bin" / name).symlink_to(Path(sys.executable).resolve())
        self._env = {
            "JUROR_ROOT": self.root,
            "HOME": f"{root}/root",
            "TMPDIR": f"{root}/tmp",
            "PATH": f"{root}/bin{os.pathsep}{os.environ.get('PATH', '')}{os.pathsep}{os.defpath}",
            "PYTHONUTF8": "1",
            **env,
        }

    def open(self, argv: Sequence[str], *, user: str | None, env: Mapping[str, str]) -> Channel:
        process = subprocess.Popen(
            argv,
            bufsize=0,
            cwd=self.root,
            env={**self._env, **env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self._processes.append(process)
        return _ProcessChannel(process)

    def restart(self) -> None:
        # No leader has been waited for yet, so no group's id can have gone to a stranger.
        while self._processes:
            process = self._processes.pop()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def set_online(self, online: bool) -> None:
        """Plain processes always have the host's network."""


class LocalBackend:
    name = "local"
    isolated = False

    def __init__(self, settings: Settings) -> None:
        if os.name != "posix" or not shutil.which("bash", path=os.defpath):
            raise JurorError("the local sandbox needs bash. On Windows, use WSL or Docker.")

    def capacity(self) -> Capacity:
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        return Capacity(os.cpu_count() or 1, memory // 2**20)

    def objections(self, task: Task) -> list[str]:
        if task.bundled:
            return []
        return ["the local sandbox isolates nothing, so it runs only the bundled tasks"]

    def build(self, task: Task) -> Environment:
        return Environment(task, "local", platform.machine(), task.limits)

    @contextmanager
    def start(
        self,
        environment: Environment,
        *,
        owner: str,
        toolkits: Sequence[Toolkit] = (),
        blank_folders: Sequence[str] = (),
        spare: bool = False,
    ) -> Iterator[Sandbox]:
        with tempfile.TemporaryDirectory(prefix=f"juror-{owner}-") as scratch:
            root = Path(scratch).resolve()
            workdir = _lay_out(environment.task, root)
            for folder in blank_folders:
                shutil.rmtree(f"{root}{folder}", ignore_errors=True)
                Path(f"{root}{folder}").mkdir(parents=True)
            for toolkit in toolkits:
                shutil.copytree(toolkit.folder, f"{root}{toolkit.target}")
            sandbox = _LocalSandbox(root, workdir, environment.task.env)
            try:
                yield sandbox
            finally:
                sandbox.restart()

    def remove_leftovers(self, owner: str) -> None:
        for folder in Path(tempfile.gettempdir()).glob(f"juror-{owner}-*"):
            shutil.rmtree(folder, ignore_errors=True)

    def leftovers(self) -> list[Leftovers]:
        """Its folders are temporary ones, which the system clears."""
        return []


def _lay_out(task: Task, root: Path) -> str:
    """Follow the Dockerfile's WORKDIR and COPY lines, which are all that bundled tasks use."""
    workdir = "/"
    for step in dockerfile.parse(read_text(task.dockerfile)) if task.dockerfile else []:
        if step.keyword == "WORKDIR":
            workdir = posixpath.join(workdir, step.arguments)
            Path(f"{root}{workdir}").mkdir(parents=True, exist_ok=True)
        elif step.keyword == "COPY":
            *sources, target = step.arguments.split()
            for source in sources:
                _copy(task.context / source, f"{root}{posixpath.join(workdir, target)}")
        elif step.keyword != "FROM":
            raise JurorError(f"{task.dockerfile}: the local sandbox cannot do {step.keyword}.")
    return task.workdir or workdir


def _copy(source: Path, target: str) -> None:
    if source.is_dir():
        ignore = shutil.ignore_patterns(*LITTER)
        shutil.copytree(source, target, ignore=ignore, dirs_exist_ok=True)
    else:
        Path(posixpath.dirname(target)).mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
