"""Put host files in named volumes, so that no folder has to be shared with the engine."""

import hashlib
import tarfile
import tempfile
import threading
from io import BufferedIOBase
from pathlib import Path

from docker import APIClient
from docker.errors import NotFound
from docker.types import Mount
from filelock import FileLock

from juror.sandboxes.archives import pack
from juror.sandboxes.base import Toolkit
from juror.sandboxes.leftovers import labels_for

#: Written last, so a volume whose filling was cut short is filled again.
_COMPLETE = ".complete"


class ToolkitVolumes:
    def __init__(self, api: APIClient, cache_dir: Path) -> None:
        self._api = api
        self._cache_dir = cache_dir
        self._ready: set[str] = set()
        self._lock = threading.Lock()

    def mount(self, toolkit: Toolkit, image: str, owner: str) -> Mount:
        volume = toolkit_name(toolkit)
        with self._lock:
            if volume not in self._ready:
                self._cache_dir.mkdir(parents=True, exist_ok=True)
                with FileLock(self._cache_dir / f"{volume}.lock"):
                    self._fill(volume, toolkit, image, owner)
                self._ready.add(volume)
        return Mount(toolkit.target, volume, read_only=True, no_copy=True)

    def _fill(self, volume: str, toolkit: Toolkit, image: str, owner: str) -> None:
        api = self._api
        api.create_volume(volume, labels={"juror.toolkit": toolkit.key})
        holder = api.create_container(
            image,
            ["true"],
            labels=labels_for(owner),
            host_config=api.create_host_config(
                mounts=[Mount("/toolkit", volume, no_copy=True)], network_mode="none"
            ),
        )["Id"]
        try:
            list(api.get_archive(holder, f"/toolkit/{_COMPLETE}")[0])
        except NotFound:
            with tempfile.TemporaryFile() as file:
                write_archive(toolkit, file)
                file.seek(0)
                api.put_archive(holder, "/toolkit", file)
            api.put_archive(holder, "/toolkit", pack({_COMPLETE: b""}))
        finally:
            api.remove_container(holder, force=True, v=True)


def toolkit_name(toolkit: Toolkit) -> str:
    return "juror-toolkit-" + hashlib.sha256(toolkit.key.encode()).hexdigest()[:24]


def write_archive(toolkit: Toolkit, file: BufferedIOBase) -> None:
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.add(toolkit.folder.resolve(), ".", filter=_for_everyone)


def _for_everyone(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.mode = 0o755 if member.isdir() or member.mode & 0o100 else 0o644
    return member
