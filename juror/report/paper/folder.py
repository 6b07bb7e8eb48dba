"""Write a paper's files into a folder that may hold an earlier export, and the user's own work."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from juror.errors import JurorError
from juror.files import read_text, write_atomically
from juror.report.notes import some_of

#: A line for each file that juror wrote: the digest of its content, and its name.
RECORD = "juror-files.sha256"


def write_folder(folder: Path, files: Mapping[str, bytes]) -> list[str]:
    """Replace the earlier export, or change nothing. Returns the names of the files removed."""
    try:
        return _write(folder, files)
    except OSError as error:
        raise JurorError(f"{folder}: cannot be written: {error.strerror}.") from error


def _write(folder: Path, files: Mapping[str, bytes]) -> list[str]:
    record = folder / RECORD
    earlier = set(read_text(record).splitlines()) if record.exists() else set()
    now = {_line(name, content) for name, content in files.items()}
    # Only names that the folder lists are removed, so a record cannot point outside it.
    recorded = {line.partition("  ")[2] for line in earlier}
    stale = sorted(path.name for path in folder.glob("*") if path.name in recorded - files.keys())
    touched = [folder / name for name in (*files, *stale) if os.path.lexists(folder / name)]
    if theirs := [path.name for path in touched if not _is_one_of(path, earlier | now)]:
        raise JurorError(
            f"{folder}: holds files that juror did not write or that were edited since, and they "
            f"would be lost: {some_of(theirs)}. Move them, or name another folder."
        )
    # Until all is written, both versions are on record, so an interrupted export can be repeated.
    _save(record, earlier | now)
    for name, content in files.items():
        write_atomically(folder / name, content)
    for name in stale:
        (folder / name).unlink()
    _save(record, now)
    return stale


def _is_one_of(path: Path, lines: set[str]) -> bool:
    """Git may have changed the line ends of a text file, which is no edit."""
    if path.is_symlink() or not path.is_file():
        return False
    content = path.read_bytes()
    return any(_line(path.name, c) in lines for c in (content, content.replace(b"\r\n", b"\n")))


def _line(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {name}"


def _save(record: Path, lines: set[str]) -> None:
    by_name = sorted(lines, key=lambda line: line.partition("  ")[::-1])
    write_atomically(record, "".join(f"{line}\n" for line in by_name))
