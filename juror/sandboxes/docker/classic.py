"""Build with the engine's classic builder, which needs no program on this machine."""

import io
import tarfile
import tempfile
import time
from pathlib import Path
from typing import IO

from docker import APIClient
from docker.utils.build import create_archive

from juror.sandboxes.capture import Capture
from juror.sandboxes.docker.engine import ENGINE_ERRORS, reason
from juror.sandboxes.docker.recipes import Recipe, context_names
from juror.tasks.older_builders import Rewritten

_DOCKERFILE = ".juror.Dockerfile"


def build(
    api: APIClient,
    recipe: Recipe,
    dockerfile: Rewritten,
    tag: str,
    network: str | None,
    log: Capture,
) -> str | None:
    """Why the build failed, or ``None``. It is stopped at the recipe's time limit."""
    added = {**dockerfile.files, _DOCKERFILE: dockerfile.text.encode()}
    end = time.monotonic() + recipe.timeout_sec
    with tempfile.TemporaryFile() as context:
        _write_context(recipe.context, added, context)
        try:
            for event in api.build(
                fileobj=context,
                custom_context=True,
                dockerfile=_DOCKERFILE,
                tag=tag,
                buildargs=dict(recipe.arguments),
                target=recipe.target,
                platform=recipe.platform,
                network_mode=network,
                timeout=int(recipe.timeout_sec) + 1,
                rm=True,
                forcerm=True,
                decode=True,
            ):
                log.add(event.get("stream", "").encode(errors="replace"))
                if event.get("error") or time.monotonic() > end:
                    return str(event.get("error", "it was stopped"))
        except ENGINE_ERRORS as error:
            return reason(error)
    return None


def _write_context(root: Path, added: dict[str, bytes], file: IO[bytes]) -> None:
    # The engine drops the files that .dockerignore names once it has read the Dockerfile.
    added = {**added, ".dockerignore": f".dockerignore\n{_DOCKERFILE}\n".encode()}
    names = [name for name in context_names(root) if name not in added]
    create_archive(str(root), names, fileobj=file)
    with tarfile.open(fileobj=file, mode="a") as archive:
        for name, data in added.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    file.seek(0)
