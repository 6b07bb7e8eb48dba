"""Tell logs apart by their content, and put together the files of one session."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from juror.errors import JurorError
from juror.files import decode, read_text
from juror.trajectories.atif import Trajectory
from juror.trajectories.logs.atif import AtifReader
from juror.trajectories.logs.claude_code import read_claude_code
from juror.trajectories.logs.codex import read_codex
from juror.trajectories.logs.codex_rollout import parent_thread
from juror.trajectories.logs.events import LOG_LIMIT, Event, as_object, as_text, parse_lines

#: How much of a file is read to tell what it is, in bytes.
_HEAD = 2**20
_ATIF = re.compile(r'"schema_version"\s*:\s*"ATIF', re.IGNORECASE)
_SESSION = re.compile(r'"session_id"\s*:\s*"([^"\\]+)"')
_LOG_NAME = re.compile(r"(claude-code|codex)\.txt|trajectory\.json|rollout-.*\.jsonl")


class Role(IntEnum):
    """What a file is to its session. The first of these that is present leads."""

    STDOUT = 0
    SAVED = 1
    ATIF = 2
    SUBAGENT = 3


@dataclass(frozen=True, slots=True)
class LogFile:
    path: Path
    role: Role
    #: ``claude-code`` or ``codex``; ``None`` for ATIF.
    cli: str | None
    id: str | None
    #: For a Codex subagent, the thread that spawned it.
    parent: str | None = None


@dataclass(frozen=True)
class Session:
    main: LogFile
    others: tuple[Path, ...] = ()

    def read(self) -> tuple[Trajectory, set[Path]]:
        """The trajectory, and the further files that an ATIF file turned out to refer to."""
        path = self.main.path
        if self.main.role is Role.ATIF:
            reader = AtifReader(path.parent)
            return reader.read(path), reader.opened - {path.resolve()}
        text, *others = (read_text(file, LOG_LIMIT) for file in (path, *self.others))
        if self.main.cli == "claude-code":
            return read_claude_code(text, others), set()
        if self.main.role is Role.STDOUT:
            return read_codex(text, others), set()
        return read_codex("", [text, *others]), set()


def recognise(path: Path) -> LogFile | None:
    """``None`` for a file that is no log; an error for one that looks like a damaged log."""
    try:
        with path.open("rb") as file:
            data = file.read(_HEAD)
    except OSError as error:
        raise JurorError(f"{path}: cannot be read: {error.strerror}.") from error
    head, whole = decode(data), len(data) < _HEAD
    if head.lstrip().startswith("[") and not whole and '"session_id"' in head:
        head = read_text(path, LOG_LIMIT)
    lines = parse_lines(head)
    for event in lines.events:
        if found := _by_event(path, event):
            return found
    name = path.name.lower()
    if (head.lstrip().startswith("{") and _ATIF.search(head)) or name == "trajectory.json":
        session = _SESSION.search(head)
        return LogFile(path, Role.ATIF, None, session[1] if session else None)
    if _LOG_NAME.fullmatch(name) or (name.endswith(".jsonl") and whole and not lines.events):
        raise JurorError(f"{path}: {'holds no events of an agent' if data else 'is empty'}.")
    return None


def _by_event(path: Path, event: Event) -> LogFile | None:
    kind = as_text(event.get("type")) or ""
    is_message = kind in ("user", "assistant") and "content" in as_object(event, "message")
    if is_message and "sessionId" in event:
        role = Role.SUBAGENT if event.get("isSidechain") else Role.SAVED
        return LogFile(path, role, "claude-code", as_text(event["sessionId"]))
    if is_message or (kind == "system" and event.get("subtype") == "init"):
        return LogFile(path, Role.STDOUT, "claude-code", as_text(event.get("session_id")))
    if kind == "thread.started" or (kind.startswith("item.") and "item" in event):
        return LogFile(path, Role.STDOUT, "codex", as_text(event.get("thread_id")))
    if kind in ("session_meta", "response_item") and (payload := as_object(event, "payload")):
        parent = parent_thread(payload)
        thread = as_text(payload.get("id")) if kind == "session_meta" else None
        return LogFile(path, Role.SUBAGENT if parent else Role.SAVED, "codex", thread, parent)
    return None


def group_sessions(files: Iterable[LogFile]) -> list[Session]:
    """One session for each leading file. Stdout, saved files and ATIF of one id count once."""
    files = list(files)
    parents = {file.id: file.parent for file in files if file.parent}
    groups: dict[str | Path, list[LogFile]] = {}
    for file in files:
        root, trail = file.id, set()
        while root in parents and root not in trail:
            trail.add(root)
            root = parents[root]
        groups.setdefault(root or file.path, []).append(file)
    sessions = []
    for group in groups.values():
        lead = min(file.role for file in group)
        others = tuple(file.path for file in group if file.role > lead and file.cli)
        sessions += [Session(file, others) for file in group if file.role == lead]
    return sessions
