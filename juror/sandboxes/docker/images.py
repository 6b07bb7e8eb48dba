"""Build or pull images. A built image is tagged by its content, so it is built once."""

import hashlib
import io
import json
import re
import tarfile
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from docker import APIClient
from docker.errors import ImageNotFound
from docker.utils.build import create_archive, exclude_paths

from juror.errors import JurorError
from juror.files import LITTER, exact_digest, read_text
from juror.sandboxes.capture import Capture
from juror.sandboxes.docker.engine import ENGINE_ERRORS, check_disk, engine_faults, reason
from juror.tasks.dockerfile import for_classic_builder

_DOCKERFILE = ".juror.Dockerfile"
_LOG_SHOWN = 600
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


@dataclass(frozen=True)
class Recipe:
    context: Path
    dockerfile: Path
    timeout_sec: float
    arguments: Mapping[str, str] = field(default_factory=dict)
    target: str | None = None


class Images:
    def __init__(self, api: APIClient, build_network: str | None) -> None:
        self._api = api
        self._network = build_network
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def find(self, name: str) -> dict[str, Any] | None:
        with engine_faults(self._api):
            try:
                return self._inspect(name)
            except ImageNotFound:
                return None

    def pull(self, name: str) -> dict[str, Any]:
        """The image of this name, fetched only if the engine lacks it."""
        with self._locks[name]:
            if found := self.find(name):
                return found
            try:
                self._api.pull(name)
                return self._inspect(name)
            except ENGINE_ERRORS as error:
                raise JurorError(f"the image {name} cannot be pulled: {reason(error)}") from error

    def build(self, recipe: Recipe) -> dict[str, Any]:
        tag = f"juror-task:{fingerprint(recipe)}"
        with self._locks[tag]:
            if found := self.find(tag):
                return found
            text, added = for_classic_builder(read_text(recipe.dockerfile))
            names = _context_names(recipe.context)
            with tempfile.TemporaryFile() as context:
                _write_context(
                    recipe.context, names, {**added, _DOCKERFILE: text.encode()}, context
                )
                with engine_faults(self._api):
                    self._run_build(recipe, context, tag)
                    return self._inspect(tag)

    def _inspect(self, name: str) -> dict[str, Any]:
        image: dict[str, Any] = self._api.inspect_image(name)  # type: ignore[no-untyped-call]
        return image

    def _run_build(self, recipe: Recipe, context: IO[bytes], tag: str) -> None:
        log, end = Capture(2 * _LOG_SHOWN), time.monotonic() + recipe.timeout_sec
        failure = None
        try:
            for event in self._api.build(
                fileobj=context,
                custom_context=True,
                dockerfile=_DOCKERFILE,
                tag=tag,
                buildargs=dict(recipe.arguments),
                target=recipe.target,
                network_mode=self._network,
                timeout=int(recipe.timeout_sec) + 1,
                rm=True,
                forcerm=True,
                decode=True,
            ):
                log.add(_COLOUR.sub("", event.get("stream", "")).encode(errors="replace"))
                failure = event.get("error")
                if failure or time.monotonic() > end:
                    break
        except ENGINE_ERRORS as error:
            if time.monotonic() <= end:
                self._api.ping()
            failure = reason(error)
        if time.monotonic() > end:
            failure = f"it took over {recipe.timeout_sec:g} s; another try starts from here"
        if failure:
            check_disk(failure)
            tail = log.data().decode(errors="replace")[-_LOG_SHOWN:].partition("\n")[2].strip()
            raise JurorError(f"{recipe.dockerfile}: the build failed: {failure}\n{tail}".strip())


def _context_names(context: Path) -> list[str]:
    ignore_file = context / ".dockerignore"
    lines = read_text(ignore_file).splitlines() if ignore_file.is_file() else []
    patterns = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    # A task may ship a repository for the agent to work in, so .git stays.
    patterns += [f"**/{name}" for name in sorted(LITTER - {".git"})]
    return sorted(exclude_paths(str(context), patterns))


def fingerprint(recipe: Recipe) -> str:
    text, added = for_classic_builder(read_text(recipe.dockerfile))
    digest = hashlib.sha256(json.dumps([text, dict(recipe.arguments), recipe.target]).encode())
    for name, data in sorted(added.items()):
        digest.update(name.encode() + hashlib.sha256(data).digest())
    digest.update(exact_digest(recipe.context, _context_names(recipe.context)).encode())
    return digest.hexdigest()[:24]


def _write_context(root: Path, names: list[str], added: dict[str, bytes], file: IO[bytes]) -> None:
    # The engine drops the files that .dockerignore names once it has read the Dockerfile.
    added = {**added, ".dockerignore": f".dockerignore\n{_DOCKERFILE}\n".encode()}
    create_archive(str(root), [name for name in names if name not in added], fileobj=file)
    with tarfile.open(fileobj=file, mode="a") as archive:
        for name, data in added.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    file.seek(0)
