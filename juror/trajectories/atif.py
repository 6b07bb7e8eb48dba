"""ATIF, the Agent Trajectory Interchange Format, as far as juror reads and writes it.

The format forbids unknown keys, so juror's own data goes in ``extra``. Keys that juror does not
know are dropped when it reads a file.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from juror.files import write_atomically

Number = TypeVar("Number", int, float)
#: Text, or a list of parts such as ``{"type": "text", "text": ...}``.
Content = str | list[dict[str, Any]]


class ToolCall(BaseModel):
    tool_call_id: str
    function_name: str
    arguments: dict[str, Any] = {}


class ToolResult(BaseModel):
    source_call_id: str | None = None
    #: What the model was shown.
    content: Content | None = None
    #: ``is_error`` and ``exit_code``, where they are known.
    extra: dict[str, Any] | None = None


class Observation(BaseModel):
    results: list[ToolResult] = []


class Metrics(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int | None = None
    cost_usd: float | None = None


class Step(BaseModel):
    step_id: int
    source: Literal["system", "user", "agent"]
    message: Content = ""
    timestamp: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[ToolCall] | None = None
    observation: Observation | None = None
    metrics: Metrics | None = None
    extra: dict[str, Any] | None = None


class AgentInfo(BaseModel):
    name: str
    version: str
    model_name: str | None = None


class FinalMetrics(BaseModel):
    total_prompt_tokens: int | None = None
    total_completion_tokens: int | None = None
    total_cached_tokens: int | None = None
    total_cost_usd: float | None = None
    total_steps: int | None = None


class Trajectory(BaseModel):
    schema_version: str = "ATIF-v1.8"
    session_id: str | None = None
    trajectory_id: str | None = None
    agent: AgentInfo
    steps: list[Step] = []
    final_metrics: FinalMetrics | None = None
    subagent_trajectories: list["Trajectory"] | None = None
    #: For a trial that juror ran: ``workdir``, ``home``, ``env`` and ``skill_places``.
    extra: dict[str, Any] | None = None

    def write(self, path: Path) -> None:
        write_atomically(path, self.model_dump_json(exclude_none=True, indent=1))


def total(values: Iterable[Number | None]) -> Number | None:
    """A sum that is unknown if any part is, or if there are no parts."""
    parts = list(values)
    known = [part for part in parts if part is not None]
    return sum(known) if known and len(known) == len(parts) else None
