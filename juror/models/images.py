"""Images in a conversation: where each protocol takes them, and how to do without them."""

import base64
from collections.abc import Sequence
from typing import Any

from juror.models.base import Message

NOT_SHOWN = "[The image is not shown: the model does not take it. Inspect it with a program.]"


def image_part(data: bytes, media_type: str) -> dict[str, Any]:
    url = f"data:{media_type};base64,{base64.b64encode(data).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def has_images(messages: Sequence[Message]) -> bool:
    return any(map(_images, messages))


def without_images(messages: Sequence[Message]) -> list[Message]:
    return [
        {**message, "content": f"{_text(message)}\n{NOT_SHOWN}"} if _images(message) else message
        for message in messages
    ]


def move_out_of_tool_results(messages: Sequence[Message]) -> list[Message]:
    """Chat Completions takes images only from the user, and only after all of a turn's results."""
    moved: list[Message] = []
    waiting: list[Any] = []
    for message, following in zip(messages, [*messages[1:], {}], strict=True):
        if message["role"] == "tool" and (images := _images(message)):
            waiting += [{"type": "text", "text": _text(message)}, *images]
            moved.append({**message, "content": _text(message)})
        else:
            moved.append(message)
        if waiting and following.get("role") != "tool":
            moved.append({"role": "user", "content": waiting})
            waiting = []
    return moved


def _images(message: Message) -> list[Any]:
    content = message.get("content")
    parts = content if isinstance(content, list) else []
    return [part for part in parts if part.get("type") == "image_url"]


def _text(message: Message) -> str:
    return "\n".join(part["text"] for part in message["content"] if part.get("type") == "text")
