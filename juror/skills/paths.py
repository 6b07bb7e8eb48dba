"""Which file a pointer means. Authors write paths in many ways, and agents follow them all."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import quote, unquote

from juror.skills.pointers import Form, Pointer

_VARIABLE = re.compile(r"(?:\$?\{\w+\}|\$\w+)/|@(?=[\w.])")
_SKILL_VARIABLE = re.compile(r"(?i)base|skill|plugin|^@")


class Paths:
    """The files of one skill, by their paths from its folder."""

    def __init__(self, files: Iterable[str], folder_name: str) -> None:
        self.files = set(files)
        self._own_folder = re.compile(rf"(?:.*/)?{re.escape(folder_name)}/")
        self._by_name: dict[str, list[str]] = defaultdict(list)
        #: For each folder, the files anywhere under it.
        self.folders: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self.files):
            self._by_name[posixpath.basename(path).lower()].append(path)
            folder = path
            while folder := posixpath.dirname(folder):
                self.folders[folder].append(path)

    def root_prefix(self, address: str) -> str:
        """The start of an address, if that names the skill's folder, as ``{baseDir}/`` does."""
        if (match := _VARIABLE.match(address)) and _SKILL_VARIABLE.search(match[0]):
            return (self._own_folder.match(address) or match)[0]
        match = self._own_folder.match(address)
        return match[0] if match and not address.startswith(".") else ""

    def readings(self, origin: str, pointer: Pointer) -> list[str]:
        """What a pointer in the file ``origin`` says to the letter, as paths from the folder."""
        path = file_part(pointer)
        if not path:
            return [origin]
        readings = [posixpath.join(posixpath.dirname(origin), path)]
        if pointer.form is Form.MENTION:
            readings.append(path)
        if prefix := self.root_prefix(path):
            readings.append(path.removeprefix(prefix))
        return [posixpath.normpath(reading) for reading in readings]

    def exact(self, origin: str, pointer: Pointer) -> str | None:
        readings = self.readings(origin, pointer)
        return next((r for r in readings if r in self.files or r in self.folders), None)

    def likely(self, origin: str, pointer: Pointer) -> str | None:
        """The file that was meant, despite another letter case or a missing folder."""
        readings = [reading.lower() for reading in self.readings(origin, pointer)]
        written = posixpath.normpath(file_part(pointer)).lower().removeprefix("@")
        namesakes = self._by_name.get(posixpath.basename(written), [])
        for reading in [*readings, written]:
            for path in namesakes:
                if path.lower() == reading:
                    return path
        endings = [path for path in namesakes if path.lower().endswith(f"/{written}")]
        return endings[0] if len(endings) == 1 else None


def file_part(pointer: Pointer) -> str:
    return unquote(pointer.address.partition("#")[0].partition("?")[0])


def anchor_part(pointer: Pointer) -> str:
    return unquote(pointer.address.partition("#")[2]).lower()


def joined(folder: str, path: str) -> str:
    return posixpath.normpath(f"{folder}/{path}")


def escaped(path: str) -> str:
    """A path as the address of a link."""
    return "".join(quote(each) if each in ' ()<>#?%"' else each for each in path)


def relative(path: str, origin: str) -> str:
    """The way from the file ``origin`` to ``path``, which may lie outside the skill."""
    here, there = origin.split("/")[:-1], path.split("/")
    while here and len(there) > 1 and here[0] == there[0]:
        del here[0], there[0]
    return "/".join([".."] * len(here) + there)
