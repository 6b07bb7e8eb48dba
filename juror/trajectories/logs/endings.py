"""The error, if any, with which an agent's own log ends."""

from collections.abc import Sequence

from juror.trajectories.logs.events import Event, as_count, as_object, as_text, flatten

#: Events that show that the agent got an answer from its model.
_PROGRESS = ("assistant", "turn.completed", "response_item", "tool_call", "tool_use", "text")


def final_error(events: Sequence[Event]) -> str | None:
    """The last error of a model call, unless the agent carried on after it.

    Knows the events of Claude Code, Codex, OpenCode, Gemini CLI and the Agent Client Protocol.
    """
    for event in reversed(events):
        if event.get("parent_tool_use_id") or event.get("isSidechain"):
            continue
        if message := _error(event):
            return message[:2000]
        if _is_progress(event):
            break
    return None


def _error(event: Event) -> str | None:
    if event.get("type") == "event_msg":
        event = as_object(event, "payload")
    match event.get("type"):
        case "result" if event.get("is_error") is True:
            return _with_status(as_text(event.get("result")), event.get("api_error_status"))
        case "assistant" if event.get("isApiErrorMessage") or event.get("error"):
            return flatten(as_object(event, "message").get("content"))
        case "system" if event.get("subtype") == "api_retry":
            return _with_status(f"API Error: {event.get('error')}", event.get("error_status"))
        case "agent_message" if flatten(event.get("text")).startswith("API Error"):
            return flatten(event.get("text"))
        case "error" | "turn.failed" | "result" | "task_complete":
            details = as_object(event, "error", "data") or as_object(event, "error") or event
            return _with_status(as_text(details.get("message")), details.get("statusCode"))
    return None


def _with_status(message: str | None, status: object) -> str | None:
    return f"HTTP {code}: {message}" if message and (code := as_count(status)) else message


def _is_progress(event: Event) -> bool:
    kind = as_text(event.get("type")) or ""
    if kind.startswith("item."):
        return as_object(event, "item").get("type") not in ("error", "todo_list")
    return kind in (*_PROGRESS, "agent_message", "result")
