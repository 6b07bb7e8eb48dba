"""Rebuild what an agent did from its requests, each of which repeats the conversation so far."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from juror.agents.tools import parse_arguments
from juror.models.gateway.requests import RelayedRequest
from juror.trajectories.atif import Observation, Step, ToolCall, ToolResult

_Source = Literal["system", "user", "agent"]
_SOURCES: dict[str, _Source] = {"user": "user", "assistant": "agent", "model": "agent"}


@dataclass(frozen=True)
class _Said:
    source: _Source
    text: str


@dataclass(frozen=True)
class _Called:
    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class _Shown:
    id: str
    text: str
    is_error: bool | None = None


_Entry = _Said | _Called | _Shown


class Transcript:
    """Takes each entry once, so what an agent later drops from its context is still here."""

    def __init__(self) -> None:
        self._seen: Counter[_Entry] = Counter()
        self._unanswered: list[tuple[str, Step, ToolCall]] = []
        self.steps: list[Step] = []

    def add(self, request: RelayedRequest) -> None:
        here: Counter[_Entry] = Counter()
        for item in request.history:
            for entry in _entries(item) if isinstance(item, Mapping) else ():
                here[entry] += 1
                if here[entry] > self._seen[entry]:
                    self._take(entry)
        self._seen |= here

    def say(self, source: _Source, text: str) -> Step:
        text = text.encode(errors="replace").decode()
        self.steps.append(Step(step_id=len(self.steps) + 1, source=source, message=text))
        return self.steps[-1]

    def _take(self, entry: _Entry) -> None:
        if isinstance(entry, _Said):
            self.say(entry.source, entry.text)
        elif isinstance(entry, _Called):
            same_turn = self.steps and self.steps[-1].source == "agent"
            step = self.steps[-1] if same_turn and not self.steps[-1].observation else None
            step = step or self.say("agent", "")
            arguments = parse_arguments(entry.arguments)
            call = ToolCall(
                tool_call_id=f"call-{step.step_id}-{len(step.tool_calls or []) + 1}",
                function_name=entry.name,
                arguments={"input": entry.arguments} if arguments is None else arguments,
            )
            step.tool_calls = [*(step.tool_calls or []), call]
            self._unanswered.append((entry.id, step, call))
        elif waiting := next((w for w in self._unanswered if w[0] == entry.id), None):
            self._unanswered.remove(waiting)
            _, step, call = waiting
            step.observation = step.observation or Observation()
            extra = None if entry.is_error is None else {"is_error": entry.is_error}
            text = entry.text.encode(errors="replace").decode()
            step.observation.results.append(
                ToolResult(source_call_id=call.tool_call_id, content=text, extra=extra)
            )


def text_of(content: object) -> str:
    """The text in a message's content, which each protocol nests in its own way."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, Mapping):
        return text_of(content.get("text") or content.get("content"))
    return content if isinstance(content, str) else ""


def _entries(item: Mapping[str, Any]) -> Iterator[_Entry]:
    kind = str(item.get("type"))
    if item.get("role") == "tool":
        yield _Shown(str(item.get("tool_call_id")), text_of(item.get("content")))
    elif kind.endswith("_call_output"):
        yield _Shown(str(item.get("call_id")), text_of(item.get("output")))
    elif kind.endswith("_call"):
        arguments = item.get("arguments") or item.get("input") or item.get("action")
        yield _called(item.get("call_id"), item.get("name", kind), arguments)
    else:
        source = _SOURCES.get(str(item.get("role")), "system")
        content = item.get("content") or item.get("parts")
        for part in content if isinstance(content, list) else [content]:
            if tool_part := isinstance(part, Mapping) and _tool_part(part):
                yield tool_part
            elif text := text_of(part):
                yield _Said(source, text)
        for call in item.get("tool_calls") or []:
            function = call.get("function") or {}
            yield _called(call.get("id"), function.get("name"), function.get("arguments"))


def _tool_part(part: Mapping[str, Any]) -> _Entry | None:
    if part.get("type") == "tool_use":
        return _called(part.get("id"), part.get("name"), part.get("input"))
    if part.get("type") == "tool_result":
        return _Shown(str(part.get("tool_use_id")), text_of(part), bool(part.get("is_error")))
    if call := part.get("functionCall"):
        return _called(call.get("id") or call.get("name"), call.get("name"), call.get("args"))
    if reply := part.get("functionResponse"):
        said = reply.get("response") or {}
        text = text_of(said.get("output") or said.get("error")) or json.dumps(said)
        return _Shown(str(reply.get("id") or reply.get("name")), text, "error" in said)
    return None


def _called(call_id: object, name: object, arguments: object) -> _Called:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    return _Called(str(call_id), str(name), text)
