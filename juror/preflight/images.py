"""Build the images that a run on a cluster needs."""

from dataclasses import dataclass

from juror.events import Observer
from juror.sandboxes.kubernetes.images import Publisher
from juror.sandboxes.kubernetes.limitations import objections
from juror.settings import Settings
from juror.study.environments import for_each
from juror.study.screening import screen
from juror.tasks.model import Task
from juror.tasks.suites import resolve_suite


@dataclass(frozen=True)
class TaskImage:
    name: str
    image: str | None
    #: Why it has none.
    problem: str | None = None
    #: ``True`` if a build or a push failed; ``False`` if the task would not run in a pod anyway.
    failed: bool = False


def publish_images(settings: Settings, observer: Observer) -> list[TaskImage]:
    suite = resolve_suite(settings)
    screened = screen(suite, [], None, [])
    left_out = screened.refused
    wanted: dict[str, Task] = {}
    for task in screened.tasks:
        if reasons := objections(task):
            left_out[task.name] = "; ".join(reasons)
        else:
            wanted[task.name] = task
    for note in (*suite.notes, *(f"{name} will not run: {why}" for name, why in left_out.items())):
        observer.warn(note)
    observer.stage("Building images", len(wanted))
    built = for_each(wanted, Publisher(settings).publish, observer)
    images = [TaskImage(name, image) for name, image in built.made.items()]
    images += [TaskImage(name, None, why) for name, why in left_out.items()]
    images += [TaskImage(name, None, why, failed=True) for name, why in built.refused.items()]
    return sorted(images, key=lambda image: image.name)
