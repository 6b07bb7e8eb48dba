"""Get an agent's CLI for the sandbox's platform: from its makers' package, or the user's path."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from juror.errors import JurorError
from juror.files import file_hash, folder_digest
from juror.sandboxes.base import Toolkit
from juror.settings import Settings

#: Where the CLI's files appear in a sandbox.
MOUNT = "/opt/juror/agent"
_MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}
_ELF_MACHINES = {0x3E: "amd64", 0xB7: "arm64"}
_DOWNLOAD_TIMEOUT = 1800


@dataclass(frozen=True)
class Package:
    name: str
    #: The one that juror's tests run.
    version: str
    #: The folder in the package that is mounted, and the executable in it.
    folder: str
    entry: str


class Packaged:
    """Downloaded once, when the sandbox's architecture is first known."""

    def __init__(self, package: Package, settings: Settings) -> None:
        version = settings.agent_version or package.version
        if not re.fullmatch(r"\d+(\.\d+)+[a-z0-9.]*", version):
            raise JurorError(
                f"agent_version must be a version of {package.name}, such as {package.version}."
            )
        self.version = f"{package.name}=={version}"
        self.command = f"{MOUNT}/{package.entry}"
        self._package = package
        self._shelf = settings.cache_dir / "agents" / f"{package.name}-{version}"
        self._failure: JurorError | None = None

    def describe(self) -> str:
        fetched = any(self._shelf.glob(f"*/{self._package.folder}"))
        return f"{self.version}, {'in the cache' if fetched else 'downloaded on first use'}"

    def toolkit(self, architecture: str) -> Toolkit:
        folder = self._shelf / architecture
        _make_once(folder, lambda draft: self._download(architecture, draft))
        return Toolkit(f"{self.version} {architecture}", folder / self._package.folder, MOUNT)

    def _download(self, architecture: str, target: Path) -> None:
        if self._failure:
            raise self._failure
        said = "neither pip nor uv is installed"
        for installer in _installers(_MACHINES.get(architecture, architecture)):
            options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--target", str(target)]
            said = _try([*installer, *options, self.version])
            if (target / self._package.folder / self._package.entry).is_file():
                return
            shutil.rmtree(target, ignore_errors=True)
        self._failure = JurorError(
            f"{self.version} could not be downloaded for Linux on {architecture}: "
            f"{said or 'it holds no such program'}. Check pip's or uv's access to the package "
            "index, or set agent_path to a Linux build."
        )
        raise self._failure


class Provided:
    """A file or a folder of the user's. ``entry`` is where a folder's executable may be."""

    def __init__(self, path: Path, cache_dir: Path, entry: str | None = None) -> None:
        if not path.exists():
            raise JurorError(f"agent_path: {path} does not exist.")
        self._path, self._cache_dir = path.absolute(), cache_dir
        self._program = self._path if path.is_file() else None
        if entry and self._program and "/" in entry and path.resolve().match(entry):
            # Its helper programs lie beside it.
            around = path.resolve().parents[entry.count("/")]
            if any(around.glob("*-package.json")):
                self._path = around
        if entry and self._path.is_dir():
            places = [self._path / entry, self._path / Path(entry).name]
            self._program = next((place for place in places if place.is_file()), None)
            if self._program is None:
                raise JurorError(f"agent_path: {path} does not hold {entry}.")
        inside = self._path if self._path.is_dir() else self._path.parent
        self.command = f"{MOUNT}/{(self._program or inside).relative_to(inside).as_posix()}"

    @functools.cached_property
    def version(self) -> str:
        if self._path.is_dir():
            return folder_digest(self._path)[:23]
        return f"sha256:{file_hash(self._path).hex()[:16]}"

    def describe(self) -> str:
        return str(self._path)

    def toolkit(self, architecture: str) -> Toolkit:
        if self._program:
            _check_platform(self._program, architecture)
        key = f"{self.version.replace(':', '-')}-{self._path.name}"
        if self._path.is_dir():
            return Toolkit(key, self._path, MOUNT)
        folder = self._cache_dir / "agents" / key
        _make_once(folder, self._copy_into)
        return Toolkit(key, folder, MOUNT)

    def _copy_into(self, folder: Path) -> None:
        folder.mkdir()
        Path(shutil.copyfile(self._path, folder / self._path.name)).chmod(0o755)


def find_program(package: Package, settings: Settings) -> Packaged | Provided:
    if settings.agent_path:
        return Provided(settings.agent_path, settings.cache_dir, package.entry)
    return Packaged(package, settings)


def _make_once(folder: Path, make: Callable[[Path], None]) -> None:
    """Safe across threads and processes. A folder that exists is complete."""
    if folder.exists():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        if not folder.exists():
            draft = Path(scratch, "draft")
            make(draft)
            draft.rename(folder)


def _installers(machine: str) -> Iterator[list[str]]:
    """Each reads its own index settings. uv goes first for those who have configured it."""
    uv = os.getenv("UV") or shutil.which("uv")
    by_uv = [uv, "pip", "install", "--python", sys.executable] if uv else []
    uv_first = any(name.startswith("UV_") and "INDEX" in name for name in os.environ)
    own_pip = [sys.executable, "-m", "pip"] if importlib.util.find_spec("pip") else None
    pip = own_pip or list(filter(None, [shutil.which("pip3") or shutil.which("pip")]))
    platforms = [f"--platform=manylinux_2_{minor}_{machine}" for minor in (17, 26, 28)]
    commands = [
        pip and [*pip, "install", "--no-user", "--python-version", "3.12", *platforms],
        by_uv and [*by_uv, "--python-platform", f"{machine}-manylinux_2_28"],
    ]
    return filter(None, reversed(commands) if uv_first else commands)


def _try(command: list[str]) -> str:
    """The end of what an installer complained of, without any password in an address."""
    try:
        done = subprocess.run(
            command, capture_output=True, stdin=subprocess.DEVNULL, timeout=_DOWNLOAD_TIMEOUT
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return type(error).__name__
    said = re.sub(r"//[^/\s]*@", "//", done.stderr.decode(errors="replace"))
    return " ".join(said.split())[-300:].rstrip(".") if done.returncode else ""


def _check_platform(program: Path, architecture: str) -> None:
    with program.open("rb") as file:
        head = file.read(20)
    built_for = head.startswith(b"\x7fELF") and _ELF_MACHINES.get(
        int.from_bytes(head[18:], "little")
    )
    if not head.startswith(b"#!") and built_for != architecture:
        raise JurorError(
            f"agent_path: {program} is not a program for Linux on {architecture}, which the "
            "task's container is. Give that build, or leave agent_path out."
        )
