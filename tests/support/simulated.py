"""A sandbox that runs nothing: it repeats what a real one answered to the same scripts.

All of the coordinator is real, so this shows what the coordinator alone can carry.
"""

import shutil
import threading
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from juror.sandboxes.base import Capacity
from juror.sandboxes.docker.backend import DockerBackend
from tests.support.cli import juror


class Tape:
    """What Docker built and answered. An answer is filed under all the scripts up to its own."""

    def __init__(self):
        self.environments, self.workdirs, self.answers = {}, {}, {}

    @classmethod
    def record(cls, suite, *flags):
        tape = cls()
        with _using(lambda settings: _Recorder(settings, tape)):
            juror("run", "--tasks", suite, "--trials", 1, "--db", "recorded/juror.db", *flags)
        return tape

    def replayed(self, work):
        """Within this, runs are simulated. Each trial calls ``work`` once its skills are in."""
        return _using(lambda settings: _Simulated(self, work))


def copies(suite, count, folder):
    """A suite with this many copies of each task."""
    for task in sorted(path.parent for path in Path(suite).glob("*/task.toml")):
        for number in range(count):
            shutil.copytree(task, Path(folder) / f"{task.name}-{number}")
    return Path(folder)


@contextmanager
def _using(open_backend):
    """The guard's scripts hold a random mark, with which no script would be asked twice."""
    marks = SimpleNamespace(token_hex=lambda size: "f0" * size)
    with (
        patch("juror.study.prepare.open_backend", open_backend),
        patch("juror.trials.tools.listing.secrets", marks),
        patch("juror.trials.disk.DiskWatch._watch"),
    ):
        yield


class _Recorder(DockerBackend):
    def __init__(self, settings, tape):
        super().__init__(settings)
        self._tape = tape

    def build(self, task):
        return self._tape.environments.setdefault(task.instruction, super().build(task))

    @contextmanager
    def start(self, environment, **how):
        with super().start(environment, **how) as real:
            self._tape.workdirs[environment.image] = real.workdir
            yield _Sandbox(self._tape, environment.image, real=real)


class _Simulated:
    name, isolated = "simulated", True

    def __init__(self, tape, work):
        self._tape, self._work = tape, work

    def capacity(self):
        return Capacity(cpus=10_000, memory_mb=10**9)

    def objections(self, task):
        return []

    def build(self, task):
        return replace(self._tape.environments[task.instruction], task=task)

    @contextmanager
    def start(self, environment, **how):
        is_trial = "blank_folders" in how
        yield _Sandbox(self._tape, environment.image, work=self._work if is_trial else None)

    def remove_leftovers(self, owner):
        pass


class _Sandbox:
    root = ""

    def __init__(self, tape, image, *, real=None, work=None):
        self.workdir = tape.workdirs[image]
        self._tape, self._story, self._real, self._work = tape, (image,), real, work

    def open(self, argv, *, user, env):
        real = self._real and self._real.open(argv, user=user, env=env)
        return _Channel(self, argv[-1].encode(), real)

    def answer_to(self, request):
        self._story += (hash(request.partition(b"\n")[2].partition(b"\0")[0]),)
        if self._real:
            self._tape.answers[self._story] = []
        elif self._work and len(self._story) == 3:
            self._work()
        return self._tape.answers[self._story]


class _Channel:
    def __init__(self, sandbox, mark, real):
        self._sandbox, self._mark, self._real = sandbox, mark, real
        self._request, self._answer = None, []
        self._asked = threading.Event()

    def send(self, data):
        self._request = data
        self._asked.set()
        if self._real:
            self._real.send(data)

    def receive(self, timeout):
        if not self._asked.wait(timeout):
            return None
        request, self._request = self._request, None
        if request:
            self._answer = self._sandbox.answer_to(request)
        if self._real:
            data = self._real.receive(timeout)
            self._answer.append((self._mark, data or b""))
            return data
        if not request or not self._answer:
            return b""
        recorded = b"".join(data for _, data in self._answer)
        return recorded.replace(self._answer[0][0], self._mark)

    def close(self):
        if self._real:
            self._real.close()
