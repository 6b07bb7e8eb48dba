"""What keeps a task from running in any container. It takes no engine to find that out."""

from juror.errors import JurorError
from juror.files import read_text
from juror.sandboxes.consent import grant
from juror.sandboxes.docker.buildx import buildx_version
from juror.settings import Settings
from juror.tasks.model import Task
from juror.tasks.older_builders import BuildOptions, NeedsBuildKit, for_classic_builder


def foreseen_objections(task: Task, settings: Settings) -> list[str]:
    try:
        if task.dockerfile:
            _check_buildable(read_text(task.dockerfile))
        granted = grant(task, settings)
    except JurorError as error:
        return [str(error)]
    found = [f"its compose file uses {what}" for what in granted.compose.unsupported]
    if "pid" in granted.compose.main.host_namespaces:
        found.append("it shares the host's processes, so its agent could not be stopped")
    return found + granted.objections(settings)


def _check_buildable(dockerfile: str) -> None:
    try:
        for_classic_builder(dockerfile, BuildOptions())
    except NeedsBuildKit:
        if not buildx_version():
            raise
