"""Tar archives that go into a sandbox or come out of one."""

import codecs
import io
import os
import posixpath
import stat
import tarfile
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import IO

from juror.files import LITTER


def pack(
    entries: Mapping[str, Path | bytes],
    owner: tuple[int, int] = (0, 0),
    without: Collection[Path] = (),
) -> bytes:
    """Archive files, folders, links or bytes under the given names, all with one owner."""
    buffer, latest = io.BytesIO(), int(time.time() - 60)
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, source in entries.items():
            for member, content in _members(name.lstrip("/"), source, without):
                member.uid, member.gid = owner
                member.mode |= 0o755 if member.isdir() else 0o644
                member.mtime = min(int(member.mtime), latest)
                archive.addfile(member, content)
    return buffer.getvalue()


def _members(
    name: str, source: Path | bytes, without: Collection[Path]
) -> Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]:
    """Not ``TarFile.add``: it looks up each file's owner, and makes hard links, which cannot
    cross the file systems of a sandbox."""
    if posixpath.basename(name) in LITTER:
        return
    member = tarfile.TarInfo(name)
    if isinstance(source, bytes):
        member.size, member.mtime = len(source), time.time()
        member.mode = 0o755 if name.endswith(".sh") or source[:2] == b"#!" else 0o644
        yield member, io.BytesIO(source)
        return
    if without and any(path in without for path in (source, *source.parents)):
        return
    found = source.lstat()
    member.mode, member.mtime = stat.S_IMODE(found.st_mode), found.st_mtime
    if stat.S_ISREG(found.st_mode):
        member.size = found.st_size
        with source.open("rb") as content:
            yield member, content
    elif stat.S_ISLNK(found.st_mode):
        member.type, member.linkname = tarfile.SYMTYPE, str(source.readlink())
        yield member, None
    elif stat.S_ISDIR(found.st_mode):
        member.type = tarfile.DIRTYPE
        yield member, None
        for child in sorted(source.iterdir()):
            yield from _members(posixpath.join(name, child.name), child, without)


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
