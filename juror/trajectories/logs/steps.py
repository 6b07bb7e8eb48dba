"""Assemble ATIF steps from events that arrive one part at a time."""

from collections.abc import Hashable
from typing import Any, Literal

from juror.trajectories.atif import Observation, Step, ToolCall, ToolResult
from juror.trajectories.logs.events import as_time


class Steps:
    """One agent's steps. Each result lands in the step of its call, as ATIF requires."""

    def __init__(self) -> None:
        self.all: list[Step] = []
        self._replies: dict[Hashable, Step] = {}
        self._calls: dict[str, Step] = {}
        #: The parts of each step's message and reasoning, by its id. They are joined at the end.
        self._said: dict[int, list[str]] = {}
        self._thought: dict[int, list[str]] = {}

    def finish(self) -> list[Step]:
        for step_id, parts in self._said.items():
            self.all[step_id - 1].message = "\n\n".join(filter(None, parts))
        for step_id, parts in self._thought.items():
            self.all[step_id - 1].reasoning_content = "\n\n".join(filter(None, parts)) or None
        return self.all

    def say(self, step: Step, text: str) -> None:
        self._said.setdefault(step.step_id, []).append(text)

    def think(self, step: Step, text: str) -> None:
        self._thought.setdefault(step.step_id, []).append(text)

    def add(
        self, source: Literal["system", "user", "agent"], message: str = "", time: object = None
    ) -> Step:
        moment = as_time(time)
        step = Step(
            step_id=len(self.all) + 1,
            source=source,
            message=message,
            timestamp=moment.isoformat() if moment else None,
        )
        self.all.append(step)
        return step

    def reply(self, key: Hashable, time: object = None) -> Step:
        """The step for one reply of the model; with no key, a new one."""
        if key is None or key not in self._replies:
            self._replies[key] = self.add("agent", time=time)
        return self._replies[key]

    def call(self, step: Step, call_id: str | None, name: str | None, arguments: object) -> str:
        call_id = call_id or f"call-{len(self._calls) + 1}"
        if self._calls.get(call_id) is not step:
            if not isinstance(arguments, dict):
                arguments = {} if arguments is None else {"input": arguments}
            call = ToolCall(
                tool_call_id=call_id, function_name=name or "unknown", arguments=arguments
            )
            step.tool_calls = step.tool_calls or []
            step.tool_calls.append(call)
            self._calls[call_id] = step
        return call_id

    def has_call(self, call_id: object) -> bool:
        return isinstance(call_id, str) and call_id in self._calls

    def result(self, call_id: str | None, content: str, facts: dict[str, Any] | None) -> None:
        """Record what a call showed the model. The result of a lost call is dropped."""
        if step := self._calls.get(call_id or ""):
            step.observation = step.observation or Observation()
            step.observation.results.append(
                ToolResult(source_call_id=call_id, content=content, extra=facts)
            )


def known(**facts: Any) -> dict[str, Any] | None:
    """The facts that have a value, for an ``extra`` field."""
    return {name: value for name, value in facts.items() if value is not None} or None
