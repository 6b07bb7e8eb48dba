"""A task whose trials can start."""

from dataclasses import dataclass

from juror.files import list_files
from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.base import Environment
from juror.tasks.model import Task
from juror.trials.bundle import Bundle
from juror.trials.disk import SharedDisk
from juror.trials.image_scan import ImageScan
from juror.trials.reference import ReferenceSandboxes


@dataclass(frozen=True)
class ReadyTask:
    environment: Environment
    scan: ImageScan
    source: Bundle
    #: The task's ``stamp`` when the run began.
    stamp: int
    reference: ReferenceSandboxes
    disk: SharedDisk

    def check_unchanged(self) -> None:
        task = self.environment.task
        if stamp(task) != self.stamp:
            raise Fault(ErrorKind.TASK_CHANGED, f"{task.path} was edited during the run")


def stamp(task: Task) -> int:
    """Changes with any file that trials read from the task's own folder."""
    folders = [task.tests.folder, task.solution and task.solution.folder, task.skills]
    paths = [f / name for f in folders if f and f.is_dir() for name in list_files(f)]
    return hash(tuple((path, path.stat().st_size, path.stat().st_mtime_ns) for path in paths))
