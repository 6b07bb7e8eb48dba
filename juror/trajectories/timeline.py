"""A trajectory as one sequence of turns, with each subagent's work where it happened."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from juror.trajectories.atif import Content, Step, ToolCall, ToolResult, Trajectory

_SPAWNING_TOOLS = frozenset({"task", "agent", "spawn_agent"})


@dataclass(frozen=True, eq=False)
class Call:
    id: str
    tool: str
    arguments: dict[str, Any]
    #: What the model was shown; ``None`` if the log holds no result.
    output: str | None
    #: ``None`` if the log does not say.
    failed: bool | None
    #: The commands that a wrapper script ran, with their working directories, if the log says.
    commands: tuple[tuple[object, object], ...] = ()


@dataclass(frozen=True, eq=False)
class Turn:
    #: Its place in the timeline, from 1.
    number: int
    #: The ``step_id`` in the main trajectory; for a subagent, that of the step which started it.
    step: int
    subagent: str | None
    source: str
    #: The agent's reasoning and message, or what it was told.
    text: str
    calls: tuple[Call, ...]
    #: ``text`` without the reasoning.
    message: str = ""

    @property
    def by_agent(self) -> bool:
        return self.source == "agent"


def timeline(trajectory: Trajectory) -> list[Turn]:
    return [
        Turn(
            number, step_id, subagent, step.source, _words(step), _calls(step), _text(step.message)
        )
        for number, (step_id, subagent, step) in enumerate(_steps(trajectory, None), start=1)
    ]


def strings_in(value: object) -> Iterator[str]:
    """The text in a tool's arguments, however it is nested."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from strings_in(item)
    elif value is not None:
        yield str(value)


def _steps(trajectory: Trajectory, name: str | None) -> Iterator[tuple[int, str | None, Step]]:
    waiting = {
        child.trajectory_id or child.session_id or f"subagent-{number}": child
        for number, child in enumerate(trajectory.subagent_trajectories or (), start=1)
    }
    by_call: dict[str, deque[str]] = {}
    for key, child in waiting.items():
        by_call.setdefault(str((child.extra or {}).get("parent_call_id") or ""), deque()).append(
            key
        )
    for step in trajectory.steps:
        yield step.step_id, name, step
        for key in list(waiting) if step is trajectory.steps[-1] else _started(step, by_call):
            for _, inner_name, inner in _steps(waiting.pop(key), key):
                yield step.step_id, inner_name, inner


def _started(step: Step, by_call: dict[str, deque[str]]) -> list[str]:
    """The subagents that name a call of this step, or else one for each call that starts one.

    They are taken out of ``by_call``, where those that name no call are under the empty string.
    """
    calls = step.tool_calls or []
    named = [key for c in calls if c.tool_call_id for key in by_call.pop(c.tool_call_id, ())]
    unnamed = by_call.get("", deque())
    spawns = sum(call.function_name.lower() in _SPAWNING_TOOLS for call in calls)
    return named or [unnamed.popleft() for _ in range(min(spawns, len(unnamed)))]


def _text(content: Content | None) -> str:
    if isinstance(content, list):
        return "\n".join(str(part.get("text") or f"[{part.get('type')}]") for part in content)
    return content or ""


def _words(step: Step) -> str:
    return "\n".join(filter(None, [step.reasoning_content, _text(step.message)]))


def _calls(step: Step) -> tuple[Call, ...]:
    results: dict[str | None, list[ToolResult]] = {}
    for result in step.observation.results if step.observation else ():
        results.setdefault(result.source_call_id, []).append(result)
    return tuple(
        _call(call, results.get(call.tool_call_id) or results.get(None, []))
        for call in step.tool_calls or ()
    )


def _call(call: ToolCall, results: list[ToolResult]) -> Call:
    output = "\n".join(_text(result.content) for result in results) if results else None
    facts = {key: value for result in results for key, value in (result.extra or {}).items()}
    said = [facts[key] for key in ("is_error", "exit_code") if facts.get(key) is not None]
    ran = facts.get("commands")
    commands = tuple(
        (item.get("command"), item.get("workdir"))
        for item in (ran if isinstance(ran, list) else ())
        if isinstance(item, dict)
    )
    failed = any(said) if said else None
    return Call(call.tool_call_id, call.function_name, call.arguments, output, failed, commands)
