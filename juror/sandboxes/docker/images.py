"""Build or pull images. A built image is tagged by its content, so it is built once."""

import re
import secrets
import tempfile
import threading
import time
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any

from docker import APIClient
from docker.errors import ImageNotFound, NotFound
from docker.utils import version_gte

from juror.errors import JurorError
from juror.files import read_text
from juror.sandboxes.capture import Capture
from juror.sandboxes.docker import buildx, classic
from juror.sandboxes.docker.engine import ENGINE_ERRORS, check_disk, engine_faults, reason
from juror.sandboxes.docker.logins import Logins
from juror.sandboxes.docker.recipes import Recipe, fingerprint
from juror.sandboxes.leftovers import labels_for
from juror.sandboxes.private import private_files
from juror.skills.private import report_left_out
from juror.tasks.dockerfile import Stage
from juror.tasks.older_builders import (
    BaseImages,
    BuildOptions,
    Rewritten,
    for_classic_builder,
    for_early_buildkit,
)

_LOG_SHOWN = 900
_CHECK_TIMEOUT_SEC = 120
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
#: That of Docker 23, the first whose BuildKit reads heredocs.
_CURRENT_API = "1.42"


class Images:
    def __init__(self, api: APIClient, build_network: str | None) -> None:
        self._api = api
        self._network = build_network
        self._logins = Logins(api)
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    @cached_property
    def _engine(self) -> dict[str, Any]:
        with engine_faults(self._api):
            version: dict[str, Any] = self._api.version()
        return version

    @cached_property
    def _buildx(self) -> str | None:
        """Its version, if builds use it. Other engines, such as Podman's, have no BuildKit."""
        is_docker = any(part["Name"] == "Engine" for part in self._engine.get("Components", ()))
        return buildx.buildx_version() if is_docker else None

    @property
    def builder_name(self) -> str:
        return f"BuildKit, through buildx {self._buildx}" if self._buildx else "the classic builder"

    def failing_logins(self) -> dict[str, str]:
        """The registries whose credential helper fails, each with its reason."""
        return self._logins.failing()

    def check_builder(self) -> None:
        """Build an image of one small file, and remove it. Raises as any failed build does."""
        tag = f"juror-check:{secrets.token_hex(8)}"
        with tempfile.TemporaryDirectory() as scratch, engine_faults(self._api):
            dockerfile = Path(scratch, "Dockerfile")
            dockerfile.write_text(f"FROM scratch\nCOPY Dockerfile /\n# {tag}\n")
            self._run_build(Recipe(Path(scratch), dockerfile, _CHECK_TIMEOUT_SEC), tag)
            self._api.remove_image(tag)

    def find(self, name: str) -> dict[str, Any] | None:
        with engine_faults(self._api):
            try:
                return self._inspect(name)
            except ImageNotFound:
                return None

    def pull(self, name: str, platform: str | None = None) -> dict[str, Any]:
        """The image of this name, fetched only if the engine lacks it for this platform."""
        with self._locks[name]:
            found = self.find(name)
            if found and (not platform or found["Architecture"] in platform.split("/")):
                return found
            try:
                self._api.pull(name, platform=platform)
                return self._inspect(name)
            except ENGINE_ERRORS as error:
                raise JurorError(f"the image {name} cannot be pulled: {reason(error)}") from error

    def build(self, recipe: Recipe) -> dict[str, Any]:
        tag = f"juror-task:{fingerprint(recipe)}"
        # Those of the task's own skills are reported when its conditions are made.
        private = [path.relative_to(recipe.context) for path in private_files(recipe.context)]
        report_left_out(recipe.context, [str(it) for it in private if it.parts[0] != "skills"])
        with self._locks[tag]:
            if found := self.find(tag):
                return found
            with engine_faults(self._api):
                self._run_build(recipe, tag)
                return self._inspect(tag)

    def _inspect(self, name: str) -> dict[str, Any]:
        image: dict[str, Any] = self._api.inspect_image(name)  # type: ignore[no-untyped-call]
        return image

    def _run_build(self, recipe: Recipe, tag: str) -> None:
        dockerfile, log = self._dockerfile(recipe), Capture(2 * _LOG_SHOWN)
        end = time.monotonic() + recipe.timeout_sec
        if self._buildx:
            failure = buildx.build(recipe, dockerfile, tag, self._network, log)
        else:
            self._logins.offer_for(dockerfile.images)
            failure = classic.build(self._api, recipe, dockerfile, tag, self._network, log)
        if not failure:
            return
        if time.monotonic() > end:
            failure = f"it took over {recipe.timeout_sec:g} s; another try starts from here"
        else:
            self._api.ping()  # A lost engine is no fault of the task's.
        check_disk(failure)
        if "platform" in failure and not self._buildx:
            failure += ". To build for another platform, install Docker's buildx plugin"
        output = _COLOUR.sub("", log.data().decode(errors="replace"))
        tail = output[-_LOG_SHOWN:].partition("\n")[2].strip()
        raise JurorError(f"{recipe.dockerfile}: the build failed: {failure}\n{tail}".strip())

    def _dockerfile(self, recipe: Recipe) -> Rewritten:
        text = read_text(recipe.dockerfile)
        if self._buildx and version_gte(self._engine["ApiVersion"], _CURRENT_API):
            return Rewritten(text)
        own = f"{self._engine['Os']}/{self._engine['Arch']}"
        bases = _EngineBaseImages(self._api, self, recipe.platform)
        build = BuildOptions(recipe.arguments, recipe.target, recipe.platform or own, own, bases)
        return (for_early_buildkit if self._buildx else for_classic_builder)(text, build)


def platform_of(image: dict[str, Any]) -> str:
    return "/".join(filter(None, (image["Os"], image["Architecture"], image.get("Variant"))))


class _EngineBaseImages(BaseImages):
    def __init__(self, api: APIClient, images: Images, platform: str | None) -> None:
        self._api = api
        self._images = images
        self._platform = platform

    def user(self, stage: Stage) -> str:
        image = self._image(stage)
        return str((image["Config"] or {}).get("User") or "") if image else ""

    def has_shell(self, stage: Stage) -> bool:
        if not (image := self._image(stage)):
            return False
        never_run = self._api.create_container(image["Id"], ["true"], labels=labels_for("build"))
        try:
            list(self._api.get_archive(never_run["Id"], "/bin/sh")[0])
        except NotFound:
            return False
        finally:
            self._api.remove_container(never_run["Id"], v=True)
        return True

    def _image(self, stage: Stage) -> dict[str, Any] | None:
        if stage.base == "scratch" or "$" in stage.base:
            return None
        return self._images.pull(stage.base, stage.platform or self._platform)
