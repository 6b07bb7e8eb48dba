"""Translate between Chat Completions, the form that juror works in, and OpenAI's Responses.

The provider stores nothing. Its reasoning comes back encrypted, is kept in the assistant's message
under ``ITEMS``, and is sent again with every later request.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from juror.models.base import Message
from juror.models.failures import classify_error
from juror.models.streams import DONE, cut_stream

#: The key in an assistant's message for the turn as Responses wrote it.
ITEMS = "response_items"
_FINISH_REASONS = {"max_output_tokens": "length", "content_filter": "content_filter"}
Json = Mapping[str, Any]


def from_chat_request(chat: Json) -> dict[str, Any]:
    request: dict[str, Any] = {
        "input": [item for message in chat["messages"] for item in _input_items(message)],
        "store": False,
    }
    request |= {key: chat[key] for key in ("stream", "include") if key in chat}
    if tools := chat.get("tools"):
        request["tools"] = [{"type": "function", **tool["function"]} for tool in tools]
    if effort := chat.get("reasoning_effort"):
        request["reasoning"] = {"effort": effort}
    if shape := chat.get("response_format"):
        request["text"] = {"format": {"type": "json_schema", **shape["json_schema"]}}
    return request


def final_response(events: Iterable[Any]) -> Json:
    """The whole response that a stream ends with. Raises ``Failure`` if there is none."""
    items = []
    for event in events:
        kind = None if event == DONE else event.get("type")
        if kind == "error":
            raise classify_error(event)
        if kind == "response.output_item.done":
            items.append(event["item"])
        if kind in ("response.completed", "response.incomplete", "response.failed"):
            # Some servers do not repeat the items at the end.
            return {**event["response"], "output": event["response"].get("output") or items}
    raise cut_stream()


def to_chat_reply(response: Json) -> dict[str, Any]:
    if response.get("error") or response.get("status") == "failed" or "output" not in response:
        raise classify_error(response.get("error") or response)
    output = response["output"]
    said = [item for item in output if item["type"] == "message"]
    thought = [item for item in output if item["type"] == "reasoning"]
    calls = [
        {"id": i.get("call_id"), "function": {"name": i["name"], "arguments": i.get("arguments")}}
        for i in output
        if i["type"] == "function_call"
    ]
    message = {
        "content": _joined(said, "content", "text"),
        "refusal": _joined(said, "content", "refusal"),
        "reasoning_content": _joined(thought, "content", "text")
        or _joined(thought, "summary", "text"),
        "tool_calls": calls,
        ITEMS: output,
    }
    finish = "tool_calls" if calls else "stop"
    if response.get("status") == "incomplete":
        reason = (response.get("incomplete_details") or {}).get("reason")
        finish = _FINISH_REASONS.get(str(reason), "error")
    usage = response.get("usage") or {}
    return {
        "choices": [{"message": message, "finish_reason": finish}],
        "usage": {
            **usage,
            "prompt_tokens": usage.get("input_tokens"),
            "completion_tokens": usage.get("output_tokens"),
            "prompt_tokens_details": usage.get("input_tokens_details"),
        },
    }


def _joined(items: Iterable[Json], parts: str, key: str) -> str:
    texts = ("".join(part.get(key) or "" for part in item.get(parts) or []) for item in items)
    return "\n\n".join(filter(None, texts))


def _input_items(message: Message) -> Iterator[Json]:
    role, content = message["role"], message.get("content") or ""
    if role == "tool":
        call_id, output = message["tool_call_id"], _input_content(content)
        yield {"type": "function_call_output", "call_id": call_id, "output": output}
    elif role == "assistant":
        yield from _assistant_items(message)
    else:
        yield {"type": "message", "role": role, "content": _input_content(content)}


def _input_content(content: str | list[Json]) -> str | list[Json]:
    if isinstance(content, str):
        return content
    return [
        {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}
        if part["type"] == "image_url"
        else {"type": "input_text", "text": part["text"]}
        for part in content
    ]


def _assistant_items(message: Message) -> list[Json]:
    """The turn in its first order. Only reasoning keeps its id: others name stored items."""
    calls = (
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in message.get("tool_calls") or []
    )
    if not message.get(ITEMS):
        content = message.get("content")
        text = content if isinstance(content, str) else _joined([message], "content", "text")
        return [*([_assistant_text(text, {})] if text else []), *calls]
    items: list[Json] = []
    for item in message[ITEMS]:
        if item["type"] == "function_call" and (call := next(calls, None)):
            items.append(call)
        elif item["type"] == "message" and (text := _joined([item], "content", "text")):
            items.append(_assistant_text(text, item))
        elif item["type"] == "reasoning" and (item.get("encrypted_content") or item.get("content")):
            kept = ("type", "id", "encrypted_content", "content")
            items.append(
                {key: item[key] for key in kept if item.get(key)}
                | {"summary": item.get("summary") or []}
            )
    # OpenAI refuses reasoning that led to nothing, as when a reply was cut at the output limit.
    while items and items[-1]["type"] == "reasoning":
        items.pop()
    return items


def _assistant_text(text: str, original: Json) -> Json:
    # The phase tells a remark on the way from the final answer.
    phase = {"phase": original["phase"]} if original.get("phase") else {}
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content, **phase}
