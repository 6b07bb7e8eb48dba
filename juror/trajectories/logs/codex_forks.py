"""A Codex subagent or fork begins with a copy of its parent's history. Find where that ends."""

import json
import re

from juror.trajectories.logs.events import Event, as_count, as_object, as_text

#: A version 7 UUID begins with its time of creation, so such ids sort by age.
_TIMED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}(?=-7)")


def session_meta(events: list[Event]) -> Event:
    """The thread's own header. A copy of its parent's may follow it."""
    return next((as_object(e, "payload") for e in events if e.get("type") == "session_meta"), {})


def parent_thread(meta: Event) -> str | None:
    """The thread that spawned this one, or that it was forked from."""
    spawn = as_object(meta, "source", "subagent", "thread_spawn")
    return as_text(spawn.get("parent_thread_id")) or as_text(meta.get("forked_from_id"))


def history_of(events: list[Event]) -> set[str]:
    """What ``own_events`` needs to know of a parent."""
    return {_item_key(event) for event in events if event.get("type") == "response_item"}


def own_events(events: list[Event], parent_history: set[str]) -> list[Event]:
    """A thread's events without the copy. ``parent_history`` is empty if that file is missing."""
    meta = session_meta(events)
    if start := as_count(meta.get("subagent_history_start_ordinal")):
        return [event for event in events if (as_count(event.get("ordinal")) or 0) >= start]
    if not parent_thread(meta):
        return events
    return events[_after_older_turns(events, meta) or _after_shared(events, parent_history) :]


def _after_older_turns(events: list[Event], meta: Event) -> int:
    """The copy's time stamps are rewritten, but its turns have ids older than the thread's."""
    created, copied = _creation_time(meta.get("id")), False
    for position, event in enumerate(events):
        if created and (began := _creation_time(as_object(event, "payload").get("turn_id"))):
            if began >= created:
                return position if copied else 0
            copied = True
    return len(events) if copied else 0


def _after_shared(events: list[Event], parent_history: set[str]) -> int:
    end = 0
    for position, event in enumerate(events):
        payload = as_object(event, "payload")
        if event.get("type") == "response_item":
            if _item_key(event) in parent_history:
                end = position + 1
            elif payload.get("role") not in ("developer", "system"):
                break
        elif end and payload.get("type") == "task_complete":
            end = position + 1
    return end


def _creation_time(identifier: object) -> str | None:
    match = _TIMED_ID.match(as_text(identifier) or "")
    return match[0] if match else None


def _item_key(event: Event) -> str:
    return json.dumps(as_object(event, "payload") | {"id": None}, sort_keys=True)
