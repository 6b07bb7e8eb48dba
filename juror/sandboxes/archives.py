"""Tar archives that go into a sandbox or come out of one."""

import codecs
import io
import os
import tarfile
import time
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from juror.files import LITTER


def pack(entries: Mapping[str, Path | bytes], owner: tuple[int, int] = (0, 0)) -> bytes:
    """Archive files, folders, links or bytes under the given names, all with one owner."""

    def own(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        # A hard link, which tar makes of a file it has seen, cannot cross file systems.
        archive.inodes.clear()  # type: ignore[attr-defined]
        if PurePosixPath(member.name).name in LITTER:
            return None
        member.uid, member.gid = owner
        member.uname = member.gname = ""
        member.mode |= 0o755 if member.isdir() else 0o644
        member.mtime = int(min(member.mtime, time.time() - 60))
        return member

    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, source in entries.items():
            if isinstance(source, bytes):
                member = tarfile.TarInfo(name.lstrip("/"))
                member.size, member.mtime = len(source), time.time()
                member.mode = 0o755 if name.endswith(".sh") or source[:2] == b"#!" else 0o644
                archive.addfile(own(member) or member, io.BytesIO(source))
            else:
                archive.add(source, name.lstrip("/"), filter=own)
    return buffer.getvalue()


def with_scripts(folder: Path, target: str) -> dict[str, Path | bytes]:
    """Entries for a folder whose shell scripts must run, even if saved on Windows."""
    entries: dict[str, Path | bytes] = {target: folder.resolve()}
    for script in filter(Path.is_file, sorted(folder.glob("*.sh"))):
        data = script.read_bytes().removeprefix(codecs.BOM_UTF8)
        windows = data.partition(b"\n")[0].endswith(b"\r")
        entries[f"{target}/{script.name}"] = data.replace(b"\r\n", b"\n") if windows else data
    return entries


def unpack(data: bytes) -> dict[str, bytes]:
    """The regular files of an untrusted archive, by safe relative path.

    Links, devices and names that lead outside are dropped, as is whatever follows a cut.
    """
    files: dict[str, bytes] = {}
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
            for member in archive:
                path = PurePosixPath(member.name)
                if member.isreg() and not member.issparse() and _is_safe(path):
                    content = archive.extractfile(member)
                    files[str(path)] = content.read() if content else b""
    except tarfile.TarError:
        pass
    return files


def _is_safe(path: PurePosixPath) -> bool:
    return (
        0 < len(path.parts) <= 32
        and not path.is_absolute()
        and all(part != ".." and "\\" not in part and part.isprintable() for part in path.parts)
        and not any(os.name == "nt" and ":" in part for part in path.parts)
    )
