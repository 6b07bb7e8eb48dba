"""The trajectory of an agent that has no model, in the builtin agent's vocabulary."""

from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from juror.agents.base import Agent, Assignment, Work
from juror.outcomes import Fault, Flag
from juror.sandboxes.shell import Result
from juror.trajectories.atif import (
    AgentInfo,
    FinalMetrics,
    Observation,
    Step,
    ToolCall,
    ToolResult,
    Trajectory,
)


class Log:
    """Collects steps. Tokens and cost stay unknown, since no model was there to measure."""

    def __init__(self, agent: Agent, assignment: Assignment) -> None:
        self._agent = AgentInfo(name=agent.name, version=agent.version)
        self._steps: list[Step] = []
        self.timed_out = False
        self._add(source="user", message=assignment.task.instruction)

    def shell(self, command: str, result: Result) -> None:
        self._call("shell", {"command": command}, result, exit_code=result.exit_code)

    def read_file(self, path: str, result: Result) -> None:
        self._call("read_file", {"path": path}, result)

    def finish(self, message: str, fault: Fault | None = None) -> Work:
        self._add(source="agent", message="Ran out of time." if self.timed_out else message)
        trajectory = Trajectory(
            session_id=str(uuid4()),
            agent=self._agent,
            steps=self._steps,
            final_metrics=FinalMetrics(total_steps=len(self._steps)),
        )
        return Work(trajectory, frozenset([Flag.TIMED_OUT] if self.timed_out else []), fault)

    def _call(self, tool: str, arguments: dict[str, str], result: Result, **extra: object) -> None:
        self.timed_out |= result.timed_out
        call_id = f"call-{len(self._steps)}"
        shown = ToolResult(
            source_call_id=call_id,
            content=result.output,
            extra={"is_error": result.exit_code != 0, **extra},
        )
        self._add(
            source="agent",
            tool_calls=[ToolCall(tool_call_id=call_id, function_name=tool, arguments=arguments)],
            observation=Observation(results=[shown]),
        )

    def _add(self, **fields: Any) -> None:
        now = datetime.now(UTC).isoformat()
        self._steps.append(Step(step_id=len(self._steps) + 1, timestamp=now, **fields))
