"""The state in which a command is followed, and the notes taken while following it."""

import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

from juror.analysis.access.layout import Layout, looks_like_file
from juror.analysis.access.model import AccessKind
from juror.analysis.access.output import CallOutput
from juror.analysis.access.windows import as_posix, is_windows_path
from juror.analysis.catalog import Resource

#: Stands in a word for a value that cannot be worked out. No path can hold it.
UNKNOWN = "\0"
#: Bounds on one call, so that a loop, a recursion or a growing value cannot stall the analysis.
VALUE_LIMIT = 2**17
_WORK_LIMIT = 20_000
_DEPTH_LIMIT = 8


class TooLong(Exception):
    """A command is not followed to its end."""


class Found(str):
    """A path that a glob or ``find`` produced, and that the agent did not name."""


class Exit(NamedTuple):
    """How a command ends and what it prints; ``None`` where that cannot be worked out."""

    ok: bool | None = None
    out: str | None = None


class Manner(Enum):
    """What else is known of a touch, which bears on how its result is read."""

    PLAIN = auto()
    #: The file's text goes straight to the model.
    PRINTED = auto()
    #: The file goes to a program.
    HANDED = auto()
    #: The call does nothing else, so the touch fails if the call does.
    WHOLE_CALL = auto()
    #: The program could not be started.
    FAILED = auto()
    #: One of many files that a search or a checksum passes over.
    SWEPT = auto()
    #: Copied with its folder.
    WHOLESALE = auto()


@dataclass(frozen=True)
class Touch:
    """A command's reach for a skill file. Whether it got there is decided later."""

    resource: Resource
    path: str
    kind: AccessKind
    manner: Manner = Manner.PLAIN
    #: False in a branch that seems not to have run.
    likely: bool = True


@dataclass
class Notes:
    """What all processes of one tool call share."""

    layout: Layout
    #: The text of the files that the agent has written in this trial, by path.
    written: dict[str, str]
    output: CallOutput
    #: The shell interpreter, for programs that start a shell in their turn.
    shell: Callable[["CommandState", str], Exit]
    touches: list[Touch] = field(default_factory=list)
    #: Whether a backslash separates folders.
    on_windows: bool = False
    work: int = 0

    def spend(self) -> None:
        self.work += 1
        if self.work > _WORK_LIMIT:
            raise TooLong


@dataclass
class CommandState:
    notes: Notes
    cwd: str
    env: dict[str, str]
    likely: bool = True
    #: Its output goes to a pipe, a file or a variable.
    captured: bool = False
    depth: int = 0

    @property
    def layout(self) -> Layout:
        return self.notes.layout

    @property
    def output(self) -> CallOutput:
        return self.notes.output

    def child(self) -> "CommandState":
        if self.depth >= _DEPTH_LIMIT:
            raise TooLong
        return replace(self, env=dict(self.env), depth=self.depth + 1)

    @contextmanager
    def branch(self, *, likely: bool = True, captured: bool = False) -> Iterator[None]:
        before = self.likely, self.captured
        self.likely, self.captured = self.likely and likely, self.captured or captured
        try:
            yield
        finally:
            self.likely, self.captured = before

    def resolve(self, word: str) -> str:
        if self.notes.on_windows or is_windows_path(word):
            word = as_posix(word)
        return posixpath.normpath(re.sub(r"^/+", "/", posixpath.join(self.cwd, word)))

    def expand_home(self, word: str) -> str:
        word = as_posix(word) if word.startswith("~\\") else word
        if word == "~" or word.startswith("~/"):
            return self.env.get("HOME", UNKNOWN) + word[1:]
        return word

    def glob(self, pattern: str, *, recursive: bool = False) -> list[Found]:
        """The known matches, spelled relative to the working directory if the pattern is."""
        found = self.layout.glob(self.resolve(pattern), recursive=recursive)
        if pattern.endswith("/"):
            found = [f"{path}/" for path in found if not self.layout.is_file(path)]
        prefix = "" if pattern.startswith("/") else f"{self.cwd}/"
        return [Found(path.removeprefix(prefix)) for path in found]

    def touch(self, word: str, kind: AccessKind, manner: Manner = Manner.PLAIN) -> bool | None:
        """Note that a command takes ``word`` for a file, and say whether that file exists."""
        path = self.resolve(word)
        resource = None if UNKNOWN in path else self.layout.resource(path)
        known = resource is not None and self.layout.is_file(path)
        if resource is None or not (known or self._could_be_file(path, kind)):
            return None
        if kind is not AccessKind.EDIT or not self.layout.is_copy(path):
            hidden = manner is Manner.PRINTED and self.captured
            self.note(Touch(resource, path, kind, Manner.PLAIN if hidden else manner))
        if self.output.refuses(path):
            return False
        if self.likely and not known and not self.output.failed:
            self.layout.remember(path, resource)
        return self.layout.exists(path)

    def fail(self, word: str, kind: AccessKind) -> None:
        """Note an attempt by a program that could not be started."""
        path = self.resolve(word)
        named = self.layout.is_file(path) or (kind is AccessKind.EXECUTE and path.endswith(".py"))
        if named and (resource := self.layout.resource(path)):
            self.note(Touch(resource, path, kind, Manner.FAILED))

    def offer(self, word: str) -> None:
        """Note a word given to a program that may or may not take it for a file to read."""
        path = self.resolve(word)
        spelled_out = self.layout.catalog is None and word.startswith("/")
        if self.layout.is_file(path) or (spelled_out and not self.output.refuses(path)):
            self.touch(word, AccessKind.READ, Manner.HANDED)

    def sweep(self, word: str) -> None:
        """Note that a command passes over a file, or all files of a folder."""
        for path in self.files_at(word):
            self._note_file(path, AccessKind.SEARCH, Manner.SWEPT)

    def copy_folder(self, word: str) -> None:
        for path in self.layout.files_under(self.resolve(word)):
            self._note_file(path, AccessKind.COPY, Manner.WHOLESALE)

    def files_at(self, word: str) -> list[str]:
        path = self.resolve(word)
        return [path] if self.layout.is_file(path) else self.layout.files_under(path)

    def write(self, word: str, text: str | None, *, append: bool = False) -> None:
        """Note that a command writes a file. The text is kept, since it may be run later."""
        path = self.resolve(word)
        if not append:
            self.layout.overwrite(path)
        if self.layout.is_file(path):
            self.touch(word, AccessKind.EDIT)
        else:
            before = self.notes.written.get(path, "") if append else ""
            self.notes.written[path] = (before + (text or ""))[:VALUE_LIMIT]

    def note(self, touch: Touch) -> None:
        self.notes.touches.append(touch if self.likely else replace(touch, likely=False))

    def _note_file(self, path: str, kind: AccessKind, manner: Manner) -> None:
        if resource := self.layout.resource(path):
            self.note(Touch(resource, path, kind, manner))

    def _could_be_file(self, path: str, kind: AccessKind) -> bool:
        if path in self.notes.written or self.layout.files_under(path):
            return False
        return looks_like_file(path) or (kind is AccessKind.EXECUTE and "*" not in path)
