"""Build and scan the images of many tasks. One that fails does not stop the others."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from tenacity import retry, retry_if_exception, stop_after_attempt

from juror.errors import JurorError
from juror.events import Observer
from juror.outcomes import ErrorKind, Fault, Remedy
from juror.parallel import parallel_map
from juror.sandboxes.base import Backend, Environment
from juror.settings import Settings
from juror.tasks.model import Task
from juror.trials.attempt import RunContext
from juror.trials.bundle import Bundle
from juror.trials.disk import SharedDisk
from juror.trials.image_scan import scan_image
from juror.trials.ready_task import ReadyTask, stamp
from juror.trials.reference import ReferenceSandboxes

Given = TypeVar("Given")
Made = TypeVar("Made")
_AT_ONCE = 4


@dataclass(frozen=True)
class ByTask(Generic[Made]):
    made: dict[str, Made]
    #: For each task whose work failed, the reason.
    refused: dict[str, str]


def build_images(backend: Backend, tasks: list[Task], observer: Observer) -> ByTask[Environment]:
    observer.stage("Building images", len(tasks))
    # Builds have time limits, which they would miss if they had to share a processor.
    at_once = min(_AT_ONCE, max(1, backend.capacity().cpus // 2))
    return for_each({task.name: task for task in tasks}, backend.build, observer, at_once)


def scan_images(
    context: RunContext,
    environments: Mapping[str, Environment],
    settings: Settings,
    disk: SharedDisk,
    observer: Observer,
) -> ByTask[ReadyTask]:
    @retry(
        retry=retry_if_exception(_is_engine_fault),
        stop=stop_after_attempt(context.retries + 1),
        reraise=True,
    )
    def scan(environment: Environment) -> ReadyTask:
        source, backend = Bundle.read(environment.task.skills), context.backend
        found = scan_image(
            backend,
            environment,
            source,
            context.agent.skills_folder,
            owner=context.run_id,
            cache_dir=settings.cache_dir,
        )
        reference = ReferenceSandboxes(
            backend, environment, found, context.run_id, context.cancelled
        )
        return ReadyTask(environment, found, source, stamp(environment.task), reference, disk)

    observer.stage("Finding skills in the images", len(environments))
    return for_each(environments, scan, observer, 1 if settings.network == "host" else _AT_ONCE)


def for_each(
    tasks: Mapping[str, Given],
    work: Callable[[Given], Made],
    observer: Observer,
    at_once: int = _AT_ONCE,
) -> ByTask[Made]:
    """Work on a few tasks at a time."""

    def run(name: str) -> Made | Exception:
        try:
            return work(tasks[name])
        except Exception as error:
            return error

    made: dict[str, Made] = {}
    refused = {}
    for name, result in parallel_map(run, tasks, at_once):
        if not isinstance(result, Exception):
            made[name] = result
        elif _concerns_one_task(result):
            refused[name] = str(result)
            observer.warn(f"{name} will not run: {result}")
        else:
            raise result
        observer.advance()
    return ByTask({name: made[name] for name in tasks if name in made}, refused)


def _concerns_one_task(error: Exception) -> bool:
    stops_run = isinstance(error, Fault) and error.remedy is Remedy.STOP_RUN
    return isinstance(error, JurorError) and not stops_run


def _is_engine_fault(error: BaseException) -> bool:
    return isinstance(error, Fault) and error.kind is ErrorKind.ENGINE
