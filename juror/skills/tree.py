"""List and copy a skill's files, within the stated limits and the input folder."""

import hashlib
import os
import shutil
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path

from juror.errors import JurorError
from juror.files import LITTER, file_hash
from juror.skills.find import link_problem
from juror.skills.limits import FOLDER_DEPTH, SKILL_BYTES, SKILL_FILES
from juror.skills.private import PrivateFiles


@dataclass(frozen=True)
class File:
    path: Path
    size: int
    mode: int

    @classmethod
    def at(cls, path: Path) -> "File":
        status = path.stat()
        return cls(path, status.st_size, status.st_mode & 0o777)

    def copy_to(self, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self.path, target)
        target.chmod(self.mode)

    def same_bytes(self, other: "File") -> bool:
        return self.size == other.size and file_hash(self.path) == file_hash(other.path)


@dataclass
class Tree:
    """By relative path. A link within the input folder stands for what it leads to."""

    files: dict[str, File] = field(default_factory=dict)
    empty_folders: list[str] = field(default_factory=list)
    #: What was left out, and why.
    skipped: dict[str, str] = field(default_factory=dict)

    def digest(self) -> str:
        digest = hashlib.sha256()
        for name, file in self.files.items():
            digest.update(os.fsencode(f"{name}\0{file.mode:o}\0") + file_hash(file.path))
        return digest.hexdigest()


def read_tree(
    folder: Path, boundary: Path, apart: Container[Path] = (), private: PrivateFiles | None = None
) -> Tree:
    """List ``folder`` without the subfolders in ``apart``; links may not leave ``boundary``.

    Give ``private`` for a folder that its author works in.
    """
    walk = _Walk(folder, boundary.resolve(), apart, private)
    try:
        walk.visit("", (folder.resolve(),))
    except OSError as error:
        raise JurorError(f"{error.filename}: cannot be read: {error.strerror}.") from error
    walk.tree.files = dict(sorted(walk.tree.files.items()))
    return walk.tree


class _Walk:
    def __init__(
        self, folder: Path, boundary: Path, apart: Container[Path], private: PrivateFiles | None
    ) -> None:
        self.folder, self.boundary, self.apart, self.private = folder, boundary, apart, private
        self.tree = Tree()
        self.entries = self.size = 0

    def visit(self, prefix: str, trail: tuple[Path, ...]) -> None:
        if len(trail) > FOLDER_DEPTH:
            raise self._refusal(f"has folders nested more than {FOLDER_DEPTH} deep")
        with os.scandir(self.folder / prefix) as listing:
            entries = sorted((e for e in listing if e.name not in LITTER), key=lambda e: e.name)
        if prefix and not entries:
            self.tree.empty_folders.append(prefix)
        self.entries += len(entries)
        if self.entries > SKILL_FILES:
            raise self._refusal(f"holds more than {SKILL_FILES:,} files and folders")
        for entry in entries:
            self._add(prefix + entry.name, entry, trail)

    def _add(self, name: str, entry: os.DirEntry[str], trail: tuple[Path, ...]) -> None:
        path = self.folder / name
        if entry.is_symlink() and (problem := link_problem(path, self.boundary)):
            self.tree.skipped[name] = problem
        elif self.private and path not in self.apart and (reason := self.private.reason(path)):
            self.tree.skipped[name] = reason
        elif entry.is_file():
            self.tree.files[name] = File.at(path)
            self.size += self.tree.files[name].size
            if self.size > SKILL_BYTES:
                raise self._refusal(f"holds more than {SKILL_BYTES // 2**20} MiB")
        elif not entry.is_dir():
            self.tree.skipped[name] = "is not a regular file"
        elif path not in self.apart:
            real = path.resolve()
            if any(seen.is_relative_to(real) for seen in trail):
                self.tree.skipped[name] = "is a link to a folder that holds it"
            else:
                self.visit(f"{name}/", (*trail, real))

    def _refusal(self, cause: str) -> JurorError:
        return JurorError(f"{self.folder}: {cause}, which is the limit. Move the excess out of it.")
