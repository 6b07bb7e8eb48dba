"""Read a Chat Completions reply, from servers that keep to the format more or less closely."""

import json
import re
import secrets
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from juror.models.base import Completion, ToolRequest, Usage
from juror.models.failures import BROKEN_FINISHES, Cause, Failure, classify
from juror.models.responses import ITEMS

#: Reasoning that providers want back, signed or verbatim, with the turn that it led to.
_REASONING_KEYS = (
    ITEMS,
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "reasoning_items",
    "thinking_blocks",
    "provider_specific_fields",
)
#: Thinking that a local server leaves in the text. It has no end if the reply was cut.
_THINKING = re.compile(r"\s*<(think|thinking)>(.*?)(?:</\1>\s*|\Z)", re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*"')


class _Function(BaseModel):
    name: str
    arguments: str = "{}"

    @field_validator("arguments", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> str:
        return value if value and isinstance(value, str) else json.dumps(value or {})


class _ToolCall(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: str | None = None
    function: _Function


class _Message(BaseModel):
    model_config = ConfigDict(extra="allow")

    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    #: The model's own reason, which OpenRouter gives here and litellm in the next field.
    native_finish_reason: str | None = None
    provider_specific_fields: dict[str, Any] | None = None

    @property
    def reasons(self) -> set[str]:
        native = (self.provider_specific_fields or {}).get("native_finish_reason")
        return set(map(str, (self.finish_reason, self.native_finish_reason, native)))


class _Reply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


def read_reply(reply: object, usage: Usage, schema: type[BaseModel] | None) -> Completion:
    """Raises ``Failure`` for junk, and for an error that was sent with status 200."""
    try:
        choice = _Reply.model_validate(reply).choices[0]
    except ValidationError:
        raise classify(None, f"the reply is not a chat completion: {reply}") from None
    said, calls = choice.message, choice.message.tool_calls or []
    text = said.content or said.refusal or ""
    if isinstance(text, list):
        text = "".join(str(part.get("text", "")) for part in text)
    if broken := choice.reasons & BROKEN_FINISHES:
        raise Failure(Cause.OUTAGE, f"the reply broke off with {min(broken)}")
    if not (text or calls or choice.finish_reason):
        raise Failure(Cause.OUTAGE, "the reply is empty")

    requests = tuple(
        ToolRequest(call.id or f"call_{secrets.token_hex(6)}", **call.function.model_dump())
        for call in calls
    )
    extra = said.model_extra or {}
    message: dict[str, Any] = {"role": "assistant", "content": text or (None if calls else "")}
    message |= {key: extra[key] for key in _REASONING_KEYS if extra.get(key)}
    if calls:
        message["tool_calls"] = [
            call.model_dump(exclude={"index"}, exclude_none=True)
            | {"id": request.id, "type": "function", "function": _sendable(request)}
            for call, request in zip(calls, requests, strict=True)
        ]
    finish = "content_filter" if said.refusal else choice.finish_reason
    reasoning = str(extra.get("reasoning_content") or extra.get("reasoning") or "")
    if thinking := _THINKING.match(text):
        reasoning, text = reasoning or thinking[2].strip(), text[thinking.end() :]
    if schema:
        text = json_in(text, schema)
    return Completion(text, requests, usage, finish, message, reasoning=reasoning)


def json_in(text: str, schema: type[BaseModel]) -> str:
    """The one object of this shape in the text, or else the whole text for the caller to refuse."""
    found: dict[str, str] = {}
    at = 0
    while start := _OBJECT_START.search(text, at):
        try:
            value, end = json.JSONDecoder().raw_decode(text, start.start())
        except (ValueError, RecursionError):
            value, end = None, start.end()
        # Some chat templates open the thinking themselves, so that only its end is in the text.
        if "</think>" in text[at : start.start()]:
            found.clear()
        with suppress(ValidationError):
            schema.model_validate_json(text[start.start() : end])
            found[json.dumps(value, sort_keys=True)] = text[start.start() : end]
        at = end
    if "</think>" in text[at:]:
        return text.rpartition("</think>")[2]
    return found.popitem()[1] if len(found) == 1 else text


def _sendable(request: ToolRequest) -> dict[str, str]:
    """Providers refuse a conversation that holds a broken call, even their own model's."""
    try:
        valid = isinstance(json.loads(request.arguments), dict)
    except (ValueError, RecursionError):
        valid = False
    name = re.sub(r"[^A-Za-z0-9_-]", "_", request.name)[:64] or "_"
    return {"name": name, "arguments": request.arguments if valid else "{}"}
