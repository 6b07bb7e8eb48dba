"""Tell logs apart by their content, and put together the files of one session."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path

from juror.errors import JurorError
from juror.files import decode, read_text
from juror.trajectories.atif import Trajectory
from juror.trajectories.logs.atif import AtifReader, read_json
from juror.trajectories.logs.claude_code import read_claude_code
from juror.trajectories.logs.codex import read_codex
from juror.trajectories.logs.codex_forks import parent_thread
from juror.trajectories.logs.events import (
    LOG_LIMIT,
    Event,
    as_object,
    as_objects,
    as_text,
    parse_lines,
)
from juror.trajectories.logs.terminus import read_terminus

#: How much of a file is read to tell what it is, in bytes.
_HEAD = 2**20
_ATIF = re.compile(r'"schema_version"\s*:\s*"ATIF', re.IGNORECASE)
_EPISODES = re.compile(r'\s*\[\s*\{\s*"episode"\s*:')
_SESSION = re.compile(r'"session_id"\s*:\s*"([^"\\]+)"')
_LOG_NAME = re.compile(r"(claude-code|codex)\.txt|trajectory\.json|rollout-.*\.jsonl")


class LogRole(IntEnum):
    """What a file is to its session. The first of these that is present leads."""

    STDOUT = 0
    SAVED = 1
    ATIF = 2
    SUBAGENT = 3


@dataclass(frozen=True, slots=True)
class LogFile:
    path: Path
    role: LogRole
    #: ``claude-code``, ``codex`` or ``terminus``; ``None`` for ATIF.
    cli: str | None
    id: str | None
    #: For a Codex subagent or fork, or a branch of Claude Code, the session that it came from.
    parent: str | None = None
    #: For a session file of Claude Code, the id of its first message, which its branches share.
    first_message: str | None = None
    marked_as_branch: bool = False


@dataclass(frozen=True)
class LogSession:
    main: LogFile
    others: tuple[Path, ...] = ()

    def read(self) -> tuple[Trajectory, set[Path]]:
        """The trajectory, and the further files that an ATIF file turned out to refer to."""
        path = self.main.path
        if self.main.cli is None:
            reader = AtifReader(path.parent)
            return reader.read(path), reader.opened - {path.resolve()}
        if self.main.cli == "terminus":
            return read_terminus(as_objects(read_json(path))), set()
        text, *others = (read_text(file, LOG_LIMIT) for file in (path, *self.others))
        if self.main.cli == "claude-code":
            return read_claude_code(text, others), set()
        if self.main.role is LogRole.STDOUT:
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
    if _EPISODES.match(head):
        return LogFile(path, LogRole.ATIF, "terminus", None)
    if head.lstrip().startswith("[") and not whole and '"session_id"' in head:
        head = read_text(path, LOG_LIMIT)
    lines = parse_lines(head)
    for event in lines.events:
        if found := _by_event(path, event):
            return found
    name = path.name.lower()
    if (head.lstrip().startswith("{") and _ATIF.search(head)) or name == "trajectory.json":
        session = _SESSION.search(head)
        return LogFile(path, LogRole.ATIF, None, session[1] if session else None)
    if _LOG_NAME.fullmatch(name) or (name.endswith(".jsonl") and whole and not lines.events):
        raise JurorError(f"{path}: {'holds no events of an agent' if data else 'is empty'}.")
    return None


def _by_event(path: Path, event: Event) -> LogFile | None:
    kind = as_text(event.get("type")) or ""
    is_message = kind in ("user", "assistant") and "content" in as_object(event, "message")
    if is_message and "sessionId" in event:
        file = LogFile(path, LogRole.SAVED, "claude-code", as_text(event["sessionId"]))
        if event.get("isSidechain"):
            return replace(file, role=LogRole.SUBAGENT)
        first = as_text(event.get("uuid"))
        return replace(file, first_message=first, marked_as_branch="forkedFrom" in event)
    if is_message or (kind == "system" and event.get("subtype") == "init"):
        return LogFile(path, LogRole.STDOUT, "claude-code", as_text(event.get("session_id")))
    if kind == "thread.started" or (kind.startswith("item.") and "item" in event):
        return LogFile(path, LogRole.STDOUT, "codex", as_text(event.get("thread_id")))
    if kind in ("session_meta", "response_item") and (payload := as_object(event, "payload")):
        parent = parent_thread(payload)
        thread = as_text(payload.get("id")) if kind == "session_meta" else None
        return LogFile(path, LogRole.SUBAGENT if parent else LogRole.SAVED, "codex", thread, parent)
    return None


def group_sessions(files: Iterable[LogFile]) -> list[LogSession]:
    """One session for each leading file. Stdout, saved files and ATIF of one id count once.

    Subagents, forks and branches belong to the session that they came from, unless they have a
    stdout of their own, which makes them a separate run of the CLI.
    """
    files = list(files)
    printed = {file.id for file in files if file.role is LogRole.STDOUT}
    files = _with_branches_linked(files, printed)
    parents = {file.id: file.parent for file in files if file.parent and file.id not in printed}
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
        sessions += [LogSession(file, others) for file in group if file.role == lead]
    return sessions


def _with_branches_linked(files: list[LogFile], printed: set[str | None]) -> list[LogFile]:
    """Claude Code saves a branch beside its original, under a new id but with the same messages."""
    saved = [file for file in files if file.first_message and file.id not in printed]
    originals: dict[tuple[Path, str | None], LogFile] = {}
    branches: dict[LogFile, LogFile] = {}
    for file in sorted(saved, key=lambda f: (f.marked_as_branch, f.path.stat().st_mtime, f.path)):
        original = originals.setdefault((file.path.parent, file.first_message), file)
        if original.id != file.id:
            branches[file] = replace(file, role=LogRole.SUBAGENT, parent=original.id)
    return [branches.get(file, file) for file in files]
