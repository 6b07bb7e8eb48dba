"""Read an ATIF file from any writer as one valid, self-contained trajectory."""

from pathlib import Path
from typing import Any

from juror.errors import JurorError
from juror.files import read_text
from juror.trajectories.atif import (
    AgentInfo,
    FinalMetrics,
    Metrics,
    Observation,
    Step,
    ToolResult,
    Trajectory,
)
from juror.trajectories.logs.events import (
    LOG_LIMIT,
    Event,
    as_amount,
    as_count,
    as_object,
    as_objects,
    as_text,
    first_text,
    flatten,
    parse_json,
)
from juror.trajectories.logs.steps import Steps, known


def read_json(path: Path) -> object:
    text = read_text(path, LOG_LIMIT)
    try:
        return parse_json(text)
    except ValueError as error:
        cause = f"not valid JSON: {error}" if text.strip() else "is empty"
        raise JurorError(f"{path}: {cause}.") from error


def read_document(path: Path) -> Event:
    """A file that holds one JSON object."""
    if not isinstance(document := read_json(path), dict):
        raise JurorError(f"{path}: does not hold a JSON object.")
    return document


class AtifReader:
    """Reads a trajectory with its continuations and subagents, and remembers their files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self.opened: set[Path] = set()

    def read(self, path: Path) -> Trajectory:
        parts = [self._open(path)]
        while following := self._linked(parts[-1].get("continued_trajectory_ref")):
            parts.append(self._open(following))
        return self._build(path, parts)

    def _open(self, path: Path) -> Event:
        self.opened.add(path.resolve())
        document = read_document(path)
        if not str(document.get("schema_version")).upper().startswith("ATIF-V1."):
            raise JurorError(f"{path}: not an ATIF trajectory: schema_version is not ATIF-v1.x.")
        return document

    def _linked(self, reference: object) -> Path | None:
        name = as_text(reference)
        if name is None or "\0" in name:
            return None
        path = (self._folder / name).resolve()
        usable = path.is_relative_to(self._folder) and path not in self.opened and path.is_file()
        return path if usable else None

    def _build(self, path: Path, parts: list[Event]) -> Trajectory:
        if not all(isinstance(part.get("steps"), list) for part in parts):
            raise JurorError(f"{path}: not an ATIF trajectory: it has no list of steps.")
        first, agent = parts[0], as_object(parts[0], "agent")
        # A continuation repeats its context, which is not something that the agent did again.
        events = [
            event
            for part in parts
            for event in as_objects(part["steps"])
            if part is first or not event.get("is_copied_context")
        ]
        steps = Steps()
        for event in events:
            _add_step(path, steps, event)
        return Trajectory(
            session_id=as_text(first.get("session_id")),
            trajectory_id=as_text(first.get("trajectory_id")),
            agent=AgentInfo(
                name=as_text(agent.get("name")) or "unknown",
                version=as_text(agent.get("version")) or "unknown",
                model_name=as_text(agent.get("model_name")) or first_text(events, "model_name"),
            ),
            steps=steps.all,
            final_metrics=_final_metrics(as_object(parts[-1], "final_metrics")),
            subagent_trajectories=self._subagents(path, parts, events) or None,
            extra=known(**{"workdir": _workdir(agent, events)} | as_object(first, "extra")),
        )

    def _subagents(self, path: Path, parts: list[Event], events: list[Event]) -> list[Trajectory]:
        found = [
            self._build(path, [embedded])
            for part in parts
            for embedded in as_objects(part.get("subagent_trajectories"))
        ]
        by_name = {sub.trajectory_id: sub for sub in reversed(found) if sub.trajectory_id}
        for result in (result for event in events for result in _results(event)):
            for reference in as_objects(result.get("subagent_trajectory_ref")):
                subagent = by_name.get(as_text(reference.get("trajectory_id")) or "")
                if not subagent and (file := self._linked(reference.get("trajectory_path"))):
                    found.append(subagent := self.read(file))
                    by_name.setdefault(subagent.trajectory_id or "subagent", subagent)
                if subagent and (call_id := as_text(result.get("source_call_id"))):
                    subagent.extra = (subagent.extra or {}) | {"parent_call_id": call_id}
        names: set[str] = set()
        for number, subagent in enumerate(found, start=1):
            name = subagent.trajectory_id or "subagent"
            subagent.trajectory_id = f"{name}-{number}" if name in names else name
            names.add(subagent.trajectory_id)
        return [subagent for subagent in found if subagent.steps]


def _results(event: Event) -> list[Event]:
    return as_objects(as_object(event, "observation").get("results"))


def _add_step(path: Path, steps: Steps, event: Event) -> None:
    source = event.get("source")
    if source not in ("system", "user", "agent"):
        raise JurorError(f"{path}: step {len(steps.all) + 1} is not from system, user or agent.")
    step = steps.add(source, flatten(event.get("message")), event.get("timestamp"))
    step.extra = as_object(event, "extra") or None
    if source == "agent":
        step.reasoning_content = as_text(event.get("reasoning_content"))
        step.metrics = _metrics(as_object(event, "metrics"))
        for call in as_objects(event.get("tool_calls")):
            call_id, name = as_text(call.get("tool_call_id")), as_text(call.get("function_name"))
            steps.call(step, call_id, name, call.get("arguments"))
    for result in _results(event):
        content, facts = flatten(result.get("content")), _result_facts(result, step)
        if call_id := as_text(result.get("source_call_id")):
            steps.result(call_id, content, facts)
        else:
            step.observation = step.observation or Observation()
            step.observation.results.append(ToolResult(content=content, extra=facts))


def _result_facts(result: Event, step: Step) -> dict[str, Any] | None:
    """Harbor has its own name for ``is_error``, and older releases put it on the step."""
    facts = as_object(result, "extra")
    alone = len(step.tool_calls or []) == 1
    for holder in (facts, as_object(step.extra) if alone else {}):
        if isinstance(failed := holder.get("tool_result_is_error"), bool):
            return {"is_error": failed} | facts
    return facts or None


def _workdir(agent: Event, events: list[Event]) -> str | None:
    extra = as_object(agent, "extra")
    return first_text([extra, *(as_object(event, "extra") for event in events)], "cwd")


def _metrics(values: Event) -> Metrics | None:
    if not values:
        return None
    return Metrics(
        prompt_tokens=as_count(values.get("prompt_tokens")),
        completion_tokens=as_count(values.get("completion_tokens")),
        cached_tokens=as_count(values.get("cached_tokens")),
        cost_usd=as_amount(values.get("cost_usd")),
    )


def _final_metrics(values: Event) -> FinalMetrics | None:
    if not values:
        return None
    return FinalMetrics(
        total_prompt_tokens=as_count(values.get("total_prompt_tokens")),
        total_completion_tokens=as_count(values.get("total_completion_tokens")),
        total_cached_tokens=as_count(values.get("total_cached_tokens")),
        total_cost_usd=as_amount(values.get("total_cost_usd")),
        total_steps=as_count(values.get("total_steps")),
    )
