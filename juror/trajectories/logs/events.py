"""Take JSON that another program wrote without trusting its shape.

Logs change between releases and get cut off, so a value of the wrong type reads as absent.
"""

import json
import math
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from pydantic_core import from_json

Event = dict[str, Any]
#: The largest log that juror reads, in bytes.
LOG_LIMIT = 256 * 2**20


@dataclass
class Lines:
    events: list[Event] = field(default_factory=list)
    #: The numbers of the lines that begin an event and are not valid JSON.
    damaged: list[int] = field(default_factory=list)


def parse_json(text: str) -> object:
    """Raises ``ValueError`` for anything but JSON that can be stored again."""
    try:
        return from_json(text)
    except ValueError:
        # An agent that shortens its output can cut a character in half.
        try:
            mended = json.dumps(json.loads(text, strict=False), ensure_ascii=False)
        except RecursionError as error:
            raise ValueError("nested too deeply") from error
        return from_json(mended.encode(errors="replace"))


def parse_lines(text: str) -> Lines:
    """One JSON object a line. Other lines are the CLI's stderr, and are passed over."""
    lines = Lines()
    with suppress(ValueError):
        if text.lstrip().startswith("["):  # Claude Code's --output-format json --verbose
            return Lines(as_objects(parse_json(text)))
    for number, raw in enumerate(text.split("\n"), start=1):
        line = raw.lstrip("\ufeff").strip()
        if line.startswith("{"):
            try:
                lines.events.append(as_object(parse_json(line)))
            except ValueError:
                lines.damaged.append(number)
    return lines


def as_object(value: object, *keys: str) -> Event:
    """The object at ``value[keys[0]][keys[1]]...``, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[Event]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def as_number(value: object) -> float | None:
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if abs(value) < 2**53 and math.isfinite(value) else None


def as_integer(value: object) -> int | None:
    number = as_number(value)
    return None if number is None else int(number)


def as_amount(value: object) -> float | None:
    """A cost or a duration."""
    number = as_number(value)
    return number if number is not None and number >= 0 else None


def as_count(value: object) -> int | None:
    return as_integer(as_amount(value))


def as_time(value: object) -> datetime | None:
    """An ISO 8601 time, in UTC. One without a zone is taken to be in UTC already."""
    try:
        moment = datetime.fromisoformat(as_text(value) or "")
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def first_text(events: list[Event], key: str) -> str | None:
    return next((text for event in events if (text := as_text(event.get(key)))), None)


def flatten(content: object) -> str:
    """The text of a message or a result. An image or a document leaves only a marker."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        return "\n".join(filter(None, map(flatten, content)))
    part = as_object(content)
    if isinstance(part.get("text"), str):
        return str(part["text"])
    if kind := as_text(part.get("type")):
        return f"[{kind.removeprefix('input_')}]"
    return json.dumps(content, ensure_ascii=False)
