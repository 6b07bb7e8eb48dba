"""How a task's skills differ between conditions, and from the source that they were built from."""

import difflib
import posixpath
import re
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from juror.errors import JurorError
from juror.files import decode, file_hash, list_files, read_text
from juror.store.database import Store
from juror.variants.evidence import DIFF

#: Comparing takes quadratic time at worst.
_LARGEST_FILE = 2**19
_KINDS = {"+": "added", "-": "removed", "@": "hunk"}
_HEADER = re.compile(r"^\+\+\+ ", re.MULTILINE)


@dataclass(frozen=True)
class FileDiff:
    name: str
    #: A unified diff without its header; none if the file is binary or too large to compare.
    lines: list[str]
    #: ``added``, ``removed`` or ``changed``.
    status: str = "changed"

    def count(self, sign: str) -> int:
        return sum(line.startswith(sign) for line in self.lines)

    @property
    def size(self) -> int:
        return sum(map(len, self.lines)) + len(self.lines)

    def shown(self, length: int) -> tuple[list[tuple[str, str]], int]:
        """Runs of lines of one kind, in ``length`` characters, and how many lines did not fit."""
        fitting = []
        for line in self.lines:
            if (length := length - len(line) - 1) < 0:
                break
            fitting.append(line)
        runs = groupby(fitting, lambda line: _KINDS.get(line[:1], "same"))
        return [(kind, "\n".join(run)) for kind, run in runs], len(self.lines) - len(fitting)


@dataclass(frozen=True)
class Diff:
    title: str
    #: ``None`` if the copies that were kept with the run cannot be read.
    files: list[FileDiff] | None
    #: What each of them stands for.
    noun: str = "file"


def compare(store: Store, title: str, old: str, new: str) -> Diff:
    """The difference between two kept folders of skills."""
    try:
        before, after = (_files(store.locate(relative)) for relative in (old, new))
        names = sorted({*before, *after}, key=_root_first)
        changes = (_compare_file(name, before.get(name), after.get(name)) for name in names)
        return Diff(title, list(filter(None, changes)))
    except (JurorError, OSError):
        return Diff(title, None)


def built_diff(store: Store, title: str, evidence: str) -> Diff:
    """The builder's account of each skill, in which moved text is named and not repeated."""
    try:
        found = _files(store.locate(evidence))
        texts = {name: read_text(path) for name, path in found.items() if path.name == DIFF}
    except (JurorError, OSError):
        return Diff(title, None)
    files = [
        # Its file headers would pass for added lines.
        FileDiff(posixpath.dirname(name) or name, _HEADER.sub("@@ In ", text).strip().split("\n"))
        for name, text in texts.items()
        if text
    ]
    return Diff(title, files or None, "skill")


def _files(folder: Path) -> dict[str, Path]:
    return {name: folder / name for name in list_files(folder)}


def _root_first(name: str) -> tuple[str, bool, str]:
    return name.partition("/")[0], not name.lower().endswith("skill.md"), name


def _compare_file(name: str, old: Path | None, new: Path | None) -> FileDiff | None:
    if old and new and file_hash(old) == file_hash(new):
        return None
    status = "changed" if old and new else "added" if new else "removed"
    before, after = (_lines(path) if path else [] for path in (old, new))
    if before is None or after is None:
        return FileDiff(name, [], status)
    return FileDiff(name, list(difflib.unified_diff(before, after, lineterm=""))[2:], status)


def _lines(path: Path) -> list[str] | None:
    if path.stat().st_size > _LARGEST_FILE or "\0" in (text := decode(path.read_bytes())):
        return None
    return text.removesuffix("\n").split("\n")
