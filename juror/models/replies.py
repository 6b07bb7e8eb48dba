"""Read a Chat Completions reply, from servers that keep to the format more or less closely."""

import json
import secrets
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from juror.models.base import Completion, ToolRequest, Usage
from juror.models.failures import Cause, Failure, classify

#: Reasoning that providers want back, signed or verbatim, with the turn that it led to.
_REASONING_KEYS = (
    "reasoning_content",
    "reasoning_details",
    "reasoning_items",
    "thinking_blocks",
    "provider_specific_fields",
)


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


class _Reply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


def read_reply(reply: object, usage: Usage) -> Completion:
    """Raises ``Failure`` for junk, and for an error that was sent with status 200."""
    try:
        choice = _Reply.model_validate(reply).choices[0]
    except ValidationError:
        raise classify(None, f"the reply is not a chat completion: {reply}") from None
    said, calls = choice.message, choice.message.tool_calls or []
    text = said.content or said.refusal or ""
    if isinstance(text, list):
        text = "".join(str(part.get("text", "")) for part in text)
    if choice.finish_reason == "error" or not (text or calls or choice.finish_reason):
        raise Failure(Cause.OUTAGE, "the reply broke off")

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
    return Completion(text, requests, usage, finish, message)


def _sendable(request: ToolRequest) -> dict[str, str]:
    """Providers refuse a conversation that holds broken arguments, even their own model's."""
    try:
        valid = isinstance(json.loads(request.arguments), dict)
    except (ValueError, RecursionError):
        valid = False
    return {"name": request.name, "arguments": request.arguments if valid else "{}"}
