"""Give an agent an assignment in a real container, without a whole run around it."""

import getpass
import tempfile
import time
import uuid
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from juror.agents.base import Assignment
from juror.agents.registry import open_agent
from juror.models.meter import Meter
from juror.sandboxes.registry import open_backend
from juror.sandboxes.shell import Shell
from juror.settings import Settings
from juror.tasks.load import load_task
from tests.support.studies import write_task

#: The CLIs are hundreds of megabytes, so all tests and workers share one download.
CLI_CACHE = Path(tempfile.gettempdir()) / f"juror-test-clis-{getpass.getuser()}"
KEY = "sk-test-0123456789-never-in-a-sandbox"


class Bench:
    """One container, in which agents take turns."""

    def __init__(self, shell, task):
        self.shell = shell
        self.task = task

    def run(self, settings, *, seconds=120, skills=(), meter=None, cancelled=None):
        with open_agent(settings, meter or Meter()) as agent:
            shell = replace(self.shell, deadline=time.monotonic() + seconds)
            shell = replace(shell, cancelled=cancelled or shell.cancelled)
            logs = Path.cwd() / "logs"
            return agent.run(Assignment(self.task, shell, "/root", tuple(skills), 7, logs))

    def output(self, script):
        return self.shell.run(script).output


@contextmanager
def bench(folder, toolkits=lambda architecture: ()):
    task = load_task(
        write_task(folder / "task", dockerfile="", environment="allow_internet = false")
    )
    backend = open_backend(Settings(cache_dir=CLI_CACHE, network="none"))
    environment = backend.build(task)
    mounted = toolkits(environment.architecture)
    with backend.start(environment, owner=f"test-{uuid.uuid4().hex}", toolkits=mounted) as sandbox:
        yield Bench(Shell(sandbox), task)


def shown(trajectory):
    """Each tool result of a trajectory, in order."""
    return [r for step in trajectory.steps if step.observation for r in step.observation.results]
