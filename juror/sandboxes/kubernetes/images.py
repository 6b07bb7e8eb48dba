"""Images for pods: named by the task's content, and carrying their own description.

Kubernetes does not tell an image's ENTRYPOINT or user. So they are written into the image, and a
run needs no Docker engine once its images are on the nodes or in the registry.
"""

import base64
import hashlib
import re
import tempfile
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from docker.errors import APIError
from pydantic import BaseModel

from juror.errors import JurorError
from juror.sandboxes.base import Toolkit
from juror.sandboxes.docker.engine import connect, engine_faults
from juror.sandboxes.docker.images import Images, platform_of
from juror.sandboxes.docker.recipes import Recipe, default_platform, fingerprint
from juror.sandboxes.docker.toolkits import write_archive
from juror.settings import Settings
from juror.tasks.model import Task

#: The variable that holds the description.
DESCRIPTION = "JUROR_IMAGE"
#: Part of every tag. Raise it when the description, or anything else that is added, changes.
_FORMAT = 1
_REPOSITORY = "juror-task"
_HOST = r"(localhost|[\w-]+(\.[\w-]+)+|[\w-]+(?=:))(:\d+)?"
_REGISTRY = re.compile(rf"{_HOST}(/[a-z0-9]+([._-]+[a-z0-9]+)*)*")
_LAYER_TIMEOUT_SEC = 900


class Description(BaseModel, frozen=True):
    #: Of the task's image, as the Docker backend would record it.
    id: str
    architecture: str
    entrypoint: tuple[str, ...]
    user: str
    workdir: str
    volumes: tuple[str, ...]
    sets_home: bool

    def encoded(self) -> str:
        return base64.b64encode(self.model_dump_json().encode()).decode()

    @classmethod
    def decode(cls, text: str) -> Self:
        return cls.model_validate_json(base64.b64decode(text))


def repository(settings: Settings) -> str:
    if settings.registry is None:
        return _REPOSITORY
    if not _REGISTRY.fullmatch(registry := settings.registry.rstrip("/")):
        raise JurorError(
            "--registry must be a host and perhaps a path, in lower case, such as "
            "registry.example.com/team. Log in with `docker login`."
        )
    return f"{registry}/{_REPOSITORY}"


def image_name(task: Task, settings: Settings) -> str:
    """The same on every machine, and found without an engine."""
    recipe = _recipe(task)
    return f"{repository(settings)}:{_tag(fingerprint(recipe) if recipe else str(task.image))}"


class Publisher:
    """Builds images with Docker, and pushes them if there is a registry."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._repository = repository(settings)
        self._api = connect()
        self._images = Images(self._api, "host" if settings.network == "host" else None)
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._published: set[str] = set()
        with engine_faults(self._api):
            # Builds have time limits, which they would miss if they had to share a processor.
            self._slots = threading.Semaphore(max(1, self._api.info()["NCPU"] // 2))

    def publish(self, task: Task) -> str:
        name, recipe = image_name(task, self._settings), _recipe(task)
        with self._locks[name]:
            if not self._is_published(name):
                with self._slots:
                    base = (
                        self._images.build(recipe)
                        if recipe
                        else self._images.pull(str(task.image), default_platform())
                    )
                config = base["Config"] or {}
                description = Description(
                    id=base["Id"],
                    architecture=base["Architecture"],
                    entrypoint=config.get("Entrypoint") or (),
                    user=config.get("User") or "",
                    workdir=config.get("WorkingDir") or "/",
                    volumes=tuple(config.get("Volumes") or ()),
                    sets_home=any(item.startswith("HOME=") for item in config.get("Env") or ()),
                )
                # The first process ignores every other signal, so its node would wait in vain.
                steps = f"ENV {DESCRIPTION}={description.encoded()}\nSTOPSIGNAL SIGKILL"
                self._derive(name, base, steps)
        return name

    def with_toolkits(self, image: str, toolkits: Sequence[Toolkit]) -> str:
        """The same image with a layer of toolkits, which each node then fetches only once."""
        name = f"{self._repository}:{_tag(image, *((it.key, it.target) for it in toolkits))}"
        with self._locks[name]:
            if not self._is_published(name):
                steps = [f"ADD {n}.tar {toolkit.target}/" for n, toolkit in enumerate(toolkits)]
                self._derive(name, self._images.pull(image), "\n".join(steps), toolkits)
        return name

    def _is_published(self, name: str) -> bool:
        if self._settings.registry and name not in self._published:
            with engine_faults(self._api), suppress(APIError):
                self._api.inspect_distribution(name)  # type: ignore[no-untyped-call]
                self._published.add(name)
        return name in self._published

    def _derive(
        self, name: str, base: dict[str, Any], steps: str, toolkits: Sequence[Toolkit] = ()
    ) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            dockerfile = Path(scratch, "Dockerfile")
            # BuildKit takes no id for a base. The comment ties the result to this build of it.
            base_name = (base["RepoTags"] or base["RepoDigests"])[0]
            dockerfile.write_text(f"FROM {base_name}\n# {base['Id']}\n{steps}\n")
            for number, toolkit in enumerate(toolkits):
                with Path(scratch, f"{number}.tar").open("wb") as file:
                    write_archive(toolkit, file)
            recipe = Recipe(
                Path(scratch), dockerfile, _LAYER_TIMEOUT_SEC, platform=platform_of(base)
            )
            built = self._images.build(recipe)
        tag = name.rpartition(":")[2]
        with engine_faults(self._api):
            self._api.tag(built["Id"], self._repository, tag)
            pushing = self._settings.registry and self._api.push(name, stream=True, decode=True)
            failures = [event["error"] for event in pushing or () if "error" in event]
        if failures:
            raise JurorError(
                f"{name} could not be pushed: {failures[0].rstrip('.')}. Check --registry, and "
                "log in with `docker login`."
            )
        self._published.add(name)


def _recipe(task: Task) -> Recipe | None:
    if task.dockerfile is None:
        return None
    return Recipe(
        task.context, task.dockerfile, task.build_timeout_sec, platform=default_platform()
    )


def _tag(*content: object) -> str:
    return "pod-" + hashlib.sha256(ascii((_FORMAT, content)).encode()).hexdigest()[:24]
