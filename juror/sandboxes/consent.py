"""Decide what a task gets from the host: variables, folders and privileges."""

import fnmatch
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from juror.settings import Settings
from juror.tasks import variables
from juror.tasks.compose import Compose, Mount, Service, read_compose
from juror.tasks.model import Task


@dataclass(frozen=True)
class Grant:
    """A task and its services, with all that the user allowed and nothing else."""

    task: Task
    compose: Compose
    #: What was asked for and not given, each with the way to give it.
    withheld: tuple[str, ...]

    @property
    def notes(self) -> list[str]:
        return [f"ran without {what}" for what in self.withheld]

    def objections(self, settings: Settings) -> list[str]:
        if settings.withhold or not self.withheld:
            return []
        return [f"it asks for {'; '.join(self.withheld)}. To run it without, pass --withhold"]


def grant(task: Task, settings: Settings) -> Grant:
    allowed = {
        name: value
        for name, value in os.environ.items()
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in settings.allow_env)
    }
    # A mount of ${HOME}/x must be named by its real path before the user can allow it.
    compose = read_compose(task, {"HOME": str(Path.home()), **allowed})
    solution_env = task.solution_env if settings.agent == "oracle" else {}
    asked = [(name, default) for name, default in compose.wanted.items() if name != "HOME"]
    for env in (task.env, task.agent.env, task.verifier.env, solution_env):
        asked += [item for value in env.values() for item in variables.wanted(value).items()]
    missing = sorted({name for name, default in asked if not default and name not in allowed})
    withheld = [f"the host variable {name} (set it, and --allow-env {name})" for name in missing]

    def fill(env: dict[str, str]) -> dict[str, str]:
        return {name: variables.expand(value, allowed) for name, value in env.items()}

    def permit(service: Service) -> Service:
        withheld.extend(_unmet(service, task, settings))
        return _without_unmet(service, task, settings)

    filled = replace(
        task,
        env=fill(task.env),
        agent=replace(task.agent, env=fill(task.agent.env)),
        verifier=replace(task.verifier, env=fill(task.verifier.env)),
        solution_env=fill(solution_env),
    )
    compose = replace(
        compose, main=permit(compose.main), services=tuple(map(permit, compose.services))
    )
    return Grant(filled, compose, tuple(dict.fromkeys(withheld)))


def is_task_file(mount: Mount, task: Task) -> bool:
    """Whether a mount brings in the task's own files, which are copied and need no consent."""
    return mount.kind == "bind" and _within(mount.source, task.context)


def _within(source: object, folder: Path) -> bool:
    return Path(str(source)).resolve().is_relative_to(folder.expanduser().resolve())


def _may_mount(mount: Mount, task: Task, settings: Settings) -> bool:
    return (
        mount.kind != "bind"
        or is_task_file(mount, task)
        or any(_within(mount.source, Path(folder)) for folder in settings.allow_mount)
    )


def _unmet(service: Service, task: Task, settings: Settings) -> Iterator[str]:
    for mount in service.mounts:
        if not _may_mount(mount, task, settings):
            yield f"a mount of the host's {mount.source} (--allow-mount {mount.source})"
    if not settings.allow_privileged:
        privileges = [
            *(["privileged mode"] if service.privileged else []),
            *service.cap_add,
            *service.security_opt,
            *service.devices,
            *(f"the host's {kind} namespace" for kind in service.host_namespaces),
        ]
        if privileges:
            yield f"{', '.join(privileges)} for '{service.name}' (--allow-privileged)"


def _without_unmet(service: Service, task: Task, settings: Settings) -> Service:
    service = replace(
        service, mounts=tuple(m for m in service.mounts if _may_mount(m, task, settings))
    )
    if settings.allow_privileged:
        return service
    return replace(
        service, privileged=False, cap_add=(), security_opt=(), devices=(), host_namespaces=()
    )
