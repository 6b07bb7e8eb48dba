"""Build with the engine's BuildKit, through the ``docker`` command and its buildx plugin."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path

from juror.sandboxes.capture import Capture
from juror.sandboxes.docker.recipes import Recipe, context_names
from juror.tasks.older_builders import Rewritten

_VERSION_TIMEOUT_SEC = 60


def buildx_version() -> str | None:
    """``None`` if there is no buildx, or if the user has turned BuildKit off."""
    if os.environ.get("DOCKER_BUILDKIT", "").lower() in ("0", "false"):
        return None
    return _ask_version(shutil.which("docker"), os.environ.get("DOCKER_CONFIG"))


@functools.cache
def _ask_version(docker: str | None, config_folder: str | None) -> str | None:
    """The folder of Docker's settings holds its plugins, so an answer is kept for each."""
    if not docker:
        return None
    try:
        said = subprocess.check_output(
            [docker, "buildx", "version"], stderr=subprocess.DEVNULL, timeout=_VERSION_TIMEOUT_SEC
        )
    except (OSError, subprocess.SubprocessError):
        return None
    # Podman's `docker` answers too, as buildah.
    name, version, *_ = *said.decode(errors="replace").split(), "", ""
    return version if name.endswith("buildx") else None


def build(
    recipe: Recipe, dockerfile: Rewritten, tag: str, network: str | None, log: Capture
) -> str | None:
    """Why the build failed, or ``None``. It is stopped at the recipe's time limit."""
    options = {"tag": tag, "target": recipe.target, "platform": recipe.platform, "network": network}
    with tempfile.TemporaryDirectory(prefix="juror-build-") as scratch:
        context, file = Path(scratch, "context"), Path(scratch, "Dockerfile")
        _copy_context(recipe.context, dockerfile.files, context)
        file.write_bytes(dockerfile.text.encode())
        # `docker build` takes the engine's own builder, where `docker buildx build` takes whichever
        # the user last chose, which may see no local image.
        command = ["docker", "build", "--load", "--progress=plain", f"--file={file}"]
        command += [f"--{name}={value}" for name, value in options.items() if value]
        command += [f"--build-arg={name}={value}" for name, value in recipe.arguments.items()]
        return _run([*command, str(context)], recipe.timeout_sec, log)


def _copy_context(source: Path, added: dict[str, bytes], target: Path) -> None:
    """A copy, so that both builders see exactly the same files."""
    target.mkdir()
    names = [name for name in context_names(source) if name != ".dockerignore"]
    folders = [name for name in names if (source / name).is_dir()]
    for name in names:
        path, copy = source / name, target / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() or path.is_file():
            shutil.copy2(path, copy, follow_symlinks=False)
        elif path.is_dir():
            copy.mkdir(exist_ok=True)
    for name, data in added.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_bytes(data)
        (target / name).chmod(0o644)
    # Last, since a folder may be read-only.
    for name in folders:
        if not (source / name).is_symlink():
            shutil.copymode(source / name, target / name)


def _run(command: list[str], timeout: float, log: Capture) -> str | None:
    env = {name: value for name, value in os.environ.items() if name != "BUILDX_BUILDER"}
    # Attestations hold the time, so each build of the same files would get another id.
    env |= {"DOCKER_BUILDKIT": "1", "BUILDX_NO_DEFAULT_ATTESTATIONS": "1"}
    failure = None
    with subprocess.Popen(
        command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        assert process.stdout
        timer = threading.Timer(min(timeout, threading.TIMEOUT_MAX), process.terminate)
        timer.daemon = True
        timer.start()
        # Builds run on threads that an interrupted juror does not wait for.
        atexit.register(process.terminate)
        try:
            for line in process.stdout:
                if line.lower().startswith(b"error:"):
                    failure = line.partition(b":")[2].decode(errors="replace").strip()
                elif not failure:
                    log.add(line)
        finally:
            timer.cancel()
            atexit.unregister(process.terminate)
    if process.returncode == 0:
        return None
    return failure or f"docker exited with {process.returncode}"
