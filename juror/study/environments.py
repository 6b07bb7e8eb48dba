"""Build and survey the environments of many tasks. One that fails does not stop the others."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from tenacity import retry, retry_if_exception, stop_after_attempt

from juror.errors import JurorError
from juror.observer import Observer
from juror.outcomes import ErrorKind, Fault, Remedy
from juror.parallel import parallel_map
from juror.sandboxes.base import Backend, Environment
from juror.settings import Settings
from juror.tasks.model import Task
from juror.trials.attempt import Rig
from juror.trials.bundle import Bundle
from juror.trials.disk import SharedDisk
from juror.trials.ready import ReadyTask, stamp
from juror.trials.reference import ReferenceSandboxes
from juror.trials.survey import survey

Given = TypeVar("Given")
Made = TypeVar("Made")
_AT_ONCE = 4


def build_all(
    backend: Backend, tasks: list[Task], refused: dict[str, str], observer: Observer
) -> dict[str, Environment]:
    observer.stage("Building images", len(tasks))
    # Builds have time limits, which they would miss if they had to share a processor.
    at_once = min(_AT_ONCE, max(1, backend.capacity().cpus // 2))
    return for_each({task.name: task for task in tasks}, backend.build, refused, observer, at_once)


def survey_all(
    rig: Rig,
    environments: Mapping[str, Environment],
    settings: Settings,
    refused: dict[str, str],
    observer: Observer,
) -> dict[str, ReadyTask]:
    disk = SharedDisk()

    @retry(
        retry=retry_if_exception(_is_engine_fault),
        stop=stop_after_attempt(rig.retries + 1),
        reraise=True,
    )
    def look(environment: Environment) -> ReadyTask:
        source = Bundle.read(environment.task.skills)
        found = survey(
            rig.backend,
            environment,
            source,
            rig.agent.skills_folder,
            owner=rig.owner,
            cache_dir=settings.cache_dir,
        )
        reference = ReferenceSandboxes(rig.backend, environment, found, rig.owner, rig.cancelled)
        return ReadyTask(environment, found, source, stamp(environment.task), reference, disk)

    observer.stage("Finding skills in the images", len(environments))
    at_once = 1 if settings.network == "host" else _AT_ONCE
    return for_each(environments, look, refused, observer, at_once)


def for_each(
    tasks: Mapping[str, Given],
    work: Callable[[Given], Made],
    refused: dict[str, str],
    observer: Observer,
    at_once: int = _AT_ONCE,
) -> dict[str, Made]:
    """Work on a few tasks at a time. Those that fail are added to ``refused``, with the reason."""

    def run(name: str) -> Made | Exception:
        try:
            return work(tasks[name])
        except Exception as error:
            return error

    made: dict[str, Made] = {}
    for name, result in parallel_map(run, tasks, at_once):
        if not isinstance(result, Exception):
            made[name] = result
        elif _concerns_one_task(result):
            refused[name] = str(result)
            observer.warn(f"{name} will not run: {result}")
        else:
            raise result
        observer.advance()
    return {name: made[name] for name in tasks if name in made}


def _concerns_one_task(error: Exception) -> bool:
    stops_run = isinstance(error, Fault) and error.remedy is Remedy.STOP_RUN
    return isinstance(error, JurorError) and not stops_run


def _is_engine_fault(error: BaseException) -> bool:
    return isinstance(error, Fault) and error.kind is ErrorKind.ENGINE
