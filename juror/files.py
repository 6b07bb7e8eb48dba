"""Reading, writing and fingerprinting files the same way everywhere."""

import hashlib
import logging
import os
import shutil
import tomllib
import uuid
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from juror.errors import JurorError

#: What tools leave in a folder; never part of a skill or a task.
LITTER = frozenset({".git", "__pycache__", ".DS_Store", ".pytest_cache"})
TEXT_LIMIT = 16 * 2**20
_ENCODINGS = ("utf-8", "windows-1252", "latin-1")
# It warns that it replaced characters when a file is merely empty.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def decode(data: bytes) -> str:
    """Turn a saved file into text with LF line ends: UTF-8, UTF-16 by its BOM, or Windows-1252."""
    from bs4.dammit import UnicodeDammit  # Slow to import, and many commands read no file.

    text = UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = TEXT_LIMIT) -> str:
    """Read a user's text file, refusing one of more than ``limit`` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise JurorError(f"{path}: cannot be read: {error.strerror}.") from error
    if len(data) > limit:
        raise JurorError(f"{path}: larger than the limit of {limit / 2**20:g} MiB.")
    return decode(data)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise JurorError(f"{path}: not valid TOML: {error}.") from error


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write a file so that readers see the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def list_files(root: Path, skip: Collection[str] = LITTER) -> list[str]:
    """Sorted relative paths of the regular files under ``root``; links are not followed."""
    found: list[str] = []
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(root / prefix) as entries:
            for entry in entries:
                if entry.name in skip:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")
                elif entry.is_file(follow_symlinks=False):
                    found.append(prefix + entry.name)
    return sorted(found)


def list_entries(root: Path, without: Collection[str] = ()) -> list[str]:
    """Sorted relative paths of all files, folders and links, but those in or under ``without``."""
    found: list[str] = []
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(root / prefix) as entries:
            for entry in entries:
                if entry.name not in LITTER and (name := prefix + entry.name) not in without:
                    found.append(name)
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(f"{name}/")
    return sorted(found)


def copy_folder(source: Path, target: Path, without: Collection[str] = ()) -> None:
    """Copy what ``list_entries`` lists. Links stay links."""

    def left_out(folder: str, names: list[str]) -> set[str]:
        inside = Path(folder).relative_to(source)
        return {name for name in names if name in LITTER or (inside / name).as_posix() in without}

    shutil.copytree(source, target, symlinks=True, ignore=left_out)


def file_hash(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def folder_digest(root: Path, skip: Collection[str] = LITTER) -> str:
    """Fingerprint a folder's regular files, by the method of SkillsBench's registry."""
    digest = hashlib.sha256()
    for name in list_files(root, skip):
        digest.update(os.fsencode(name) + b"\0" + file_hash(root / name))
    return f"sha256:{digest.hexdigest()}"


def exact_digest(root: Path, names: Iterable[str] | None = None) -> str:
    """Fingerprint a folder, or these entries of it, with its links and what is executable."""
    if names is None:
        names = list_entries(root)
    digest = hashlib.sha256()
    for name in names:
        path = root / name
        digest.update(os.fsencode(name) + b"\0")
        if path.is_symlink():
            digest.update(b"->" + os.fsencode(path.readlink()) + b"\0")
        elif path.is_file():
            digest.update((b"x" if path.stat().st_mode & 0o100 else b"-") + file_hash(path))
    return f"sha256:{digest.hexdigest()}"
