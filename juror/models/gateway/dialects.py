"""The protocols that the gateway relays, and what it must understand of each."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from juror.models import tokens
from juror.models.endpoints import ANTHROPIC, GEMINI, OPENAI
from juror.models.failures import BROKEN_FINISHES, Cause

Json = Mapping[str, Any]
_CUT_SHORT = {
    "refusal": Cause.REFUSED,
    "content_filter": Cause.REFUSED,
    "SAFETY": Cause.REFUSED,
    "PROHIBITED_CONTENT": Cause.REFUSED,
    "model_context_window_exceeded": Cause.CONTEXT_FULL,
}


@dataclass(frozen=True)
class Reading:
    """What one event of a stream, or one whole reply, says."""

    #: Running totals, so a later value replaces an earlier one.
    usage: Json = field(default_factory=dict)
    stop_reason: str | None = None
    #: The answer is complete.
    finished: bool = False
    #: It only announces an answer, so the request can still be made again unseen.
    preamble: bool = False
    error: object = None

    @property
    def cut_short(self) -> Cause | None:
        return _CUT_SHORT.get(str(self.stop_reason))


@dataclass(frozen=True)
class Dialect:
    #: Whose protocol it is.
    provider: str
    #: The paths that it is served at. ``route`` is what follows the provider's base address.
    paths: re.Pattern[str]
    #: The request's key for the conversation.
    history: str
    read: Callable[[Json], Reading]
    count: Callable[[Json], tokens.Tokens | None]


def _part(value: object, key: str) -> Json:
    part = value.get(key) if isinstance(value, Mapping) else None
    return part if isinstance(part, Mapping) else {}


def _first(event: Json, key: str) -> Json:
    items = event.get(key)
    return items[0] if isinstance(items, list) and items and isinstance(items[0], dict) else {}


def _broken(finish_reason: object) -> Json | None:
    return {"finish_reason": finish_reason} if str(finish_reason) in BROKEN_FINISHES else None


def _read_messages(event: Json) -> Reading:
    kind = event.get("type")
    return Reading(
        usage=_part(event, "usage") or _part(event.get("message"), "usage"),
        stop_reason=event.get("stop_reason") or _part(event, "delta").get("stop_reason"),
        finished=kind in ("message", "message_stop"),
        preamble=kind in ("message_start", "ping"),
        error=event.get("error"),
    )


def _read_responses(event: Json) -> Reading:
    kind, response = event.get("type"), _part(event, "response") or event
    whole = response is event and "output" in event
    return Reading(
        usage=_part(response, "usage"),
        stop_reason=_part(response, "incomplete_details").get("reason"),
        finished=whole or kind in ("response.completed", "response.incomplete"),
        preamble=kind in ("response.created", "response.queued", "response.in_progress"),
        error=response.get("error") or (event if kind in ("error", "response.failed") else None),
    )


def _read_chat(event: Json) -> Reading:
    choice = _first(event, "choices")
    reason, message = choice.get("finish_reason"), _part(choice, "message")
    # Plain servers give no reason with a whole reply.
    whole = "delta" not in choice and (message.get("content") or message.get("tool_calls"))
    return Reading(
        usage=_part(event, "usage"),
        stop_reason=reason,
        finished=bool(reason or whole),
        error=event.get("error") or _broken(reason),
    )


def _read_gemini(event: Json) -> Reading:
    blocked = _part(event, "promptFeedback").get("blockReason")
    reason = "refusal" if blocked else _first(event, "candidates").get("finishReason")
    error = event.get("error") or _broken(reason)
    return Reading(_part(event, "usageMetadata"), reason, bool(reason), error=error)


MESSAGES = Dialect(
    ANTHROPIC,
    re.compile(r"(?P<route>/v1/messages(?P<free>/count_tokens)?)"),
    "messages",
    _read_messages,
    tokens.from_messages,
)
RESPONSES = Dialect(
    OPENAI,
    re.compile(r"/v1(?P<route>/responses(/compact|(?P<free>/input_tokens))?)"),
    "input",
    _read_responses,
    tokens.from_responses,
)
CHAT = Dialect(
    OPENAI, re.compile(r"/v1(?P<route>/chat/completions)"), "messages", _read_chat, tokens.from_chat
)
GENERATE = Dialect(
    GEMINI,
    re.compile(
        r"(?P<route>/v1beta/models/(?P<model>[\w.-]+):"
        r"(generateContent|streamGenerateContent|(?P<free>countTokens)))"
    ),
    "contents",
    _read_gemini,
    tokens.from_gemini,
)
DIALECTS = (MESSAGES, RESPONSES, CHAT, GENERATE)
