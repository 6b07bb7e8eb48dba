"""Read server-sent events, and join the chunks of a Chat Completions stream into one reply."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from juror.models.failures import Cause, Failure

DONE = "[DONE]"
#: The types of event that hold no part of an answer. A stream of these alone costs nothing.
_NO_CONTENT = (
    "message_start",
    "ping",
    "error",
    "response.failed",
    "response.created",
    "response.queued",
    "response.in_progress",
)
_EVENT_END = re.compile(rb"\r?\n\r?\n")
#: Most of a stream's bytes are framing: an event carries about this much of the answer.
_BYTES_PER_EVENT = 12
#: The fields whose text comes in pieces. Servers may repeat any other field in every chunk.
_IN_PIECES = {
    "content",
    "refusal",
    "reasoning",
    "reasoning_content",
    "arguments",
    "text",
    "summary",
}


@dataclass
class StreamProgress:
    """How far an answer has come. One thread writes it, and others may read it."""

    heard_at: float = field(default_factory=time.monotonic)
    #: An estimate of the answer's size so far.
    bytes_received: int = 0

    def note_event(self, kind: object = None) -> None:
        self.heard_at = time.monotonic()
        if kind not in _NO_CONTENT:
            self.bytes_received += _BYTES_PER_EVENT


def split_events(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Whole events, each with its closing blank line, however the bytes were divided."""
    pending = b""
    for chunk in chunks:
        pending += chunk
        while end := _EVENT_END.search(pending):
            yield pending[: end.end()]
            pending = pending[end.end() :]
    if pending.strip():
        yield pending + b"\n\n"


def data_of(event: str) -> str:
    """An event's payload. It is empty for a comment, which servers send to keep a line open."""
    lines = re.split(r"\r?\n", event)
    return "\n".join(line[5:].strip() for line in lines if line.startswith("data:"))


def cut_stream() -> Failure:
    return Failure(Cause.OUTAGE, "the stream ended before the answer did")


def join_chunks(chunks: Iterable[Any]) -> dict[str, Any]:
    """The reply as it would have come unstreamed. Raises ``Failure`` if the stream was cut."""
    message: dict[str, Any] = {}
    choice: dict[str, Any] = {"message": message}
    reply: dict[str, Any] = {"choices": [choice]}
    done = False
    for chunk in chunks:
        if done := chunk == DONE:
            break
        reply |= {key: chunk[key] for key in ("usage", "system_fingerprint") if chunk.get(key)}
        for part in chunk.get("choices") or []:
            _add(message, part.get("delta") or {})
            choice |= {key: value for key, value in part.items() if value and "finish" in key}
    if not (done or "finish_reason" in choice):
        raise cut_stream()
    return reply


def _add(whole: dict[str, Any], piece: Mapping[str, Any]) -> None:
    for key, value in piece.items():
        known = whole.get(key)
        if isinstance(value, list):
            whole[key] = known = known if isinstance(known, list) else []
            for entry in value:
                _add_entry(known, entry)
        elif isinstance(value, dict) and isinstance(known, dict):
            _add(known, value)
        elif key in _IN_PIECES and isinstance(value, str) and isinstance(known, str):
            whole[key] = known + value
        elif value or known is None:
            whole[key] = value


def _add_entry(entries: list[Any], piece: Any) -> None:
    """Add a piece of a tool call or of a reasoning block to the entry that it continues."""
    for entry in reversed(entries):
        if isinstance(entry, dict) and isinstance(piece, dict) and _continues(entry, piece):
            _add(entry, piece)
            return
    entries.append(piece)


def _continues(entry: Mapping[str, Any], piece: Mapping[str, Any]) -> bool:
    """Some servers give every call the same index, or none, so a new id begins a new entry."""
    return entry.get("index") == piece.get("index") and all(
        entry.get(key) in (None, "", piece[key]) for key in ("id", "type") if piece.get(key)
    )
