"""Copy toolkits into a pod, where there is no registry to carry them."""

import gzip
import shlex
import threading
from functools import partial
from pathlib import Path

from filelock import FileLock

from juror.sandboxes.base import Toolkit
from juror.sandboxes.docker.toolkits import toolkit_name, write_archive
from juror.sandboxes.kubernetes.sandbox import Processes

_TIMEOUT_SEC = 1800
#: More would only share the same link, and crowd out the running trials' model calls.
_AT_ONCE = 4


class ToolkitCopier:
    def __init__(self, cache_dir: Path) -> None:
        self._folder = cache_dir / "toolkits"
        self._slots = threading.Semaphore(_AT_ONCE)

    def copy(self, toolkit: Toolkit, processes: Processes) -> None:
        archive, target = self._archive(toolkit), shlex.quote(toolkit.target)
        # Exec's input has no end, so the script is told how much to read.
        script = f"mkdir -p {target} && head -c {archive.stat().st_size} | tar -xzf - -C {target}"
        with self._slots, archive.open("rb") as file:
            processes.run(script, iter(partial(file.read, 2**18), b""), _TIMEOUT_SEC)

    def _archive(self, toolkit: Toolkit) -> Path:
        archive = self._folder / f"{toolkit_name(toolkit)}.tar.gz"
        if not archive.exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{archive}.lock"):
                if not archive.exists():
                    draft = archive.with_suffix(".draft")
                    with gzip.open(draft, "wb", compresslevel=1) as file:
                        write_archive(toolkit, file)
                    draft.rename(archive)
        return archive


def size_mb(toolkit: Toolkit) -> int:
    return 1 + sum(path.lstat().st_size for path in toolkit.folder.rglob("*")) // 2**20
