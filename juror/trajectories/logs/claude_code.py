"""Claude Code's logs: its ``stream-json`` output and the session files that it keeps."""

import re
from collections.abc import Iterable, Sequence

from juror.trajectories.atif import AgentInfo, FinalMetrics, Metrics, Step, Trajectory, total
from juror.trajectories.logs.endings import final_error
from juror.trajectories.logs.events import (
    Event,
    as_amount,
    as_count,
    as_object,
    as_objects,
    as_text,
    first_text,
    flatten,
    parse_lines,
)
from juror.trajectories.logs.listings import entries_of
from juror.trajectories.logs.steps import Steps, known

_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d{1,4})\b")
_USAGE_KEYS = (
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
)
_MODEL_USAGE_KEYS = (
    "inputTokens",
    "cacheCreationInputTokens",
    "cacheReadInputTokens",
    "outputTokens",
)


def read_claude_code(
    text: str, sessions: Sequence[str] = (), *, prompt: str | None = None
) -> Trajectory:
    """Read one session from its stdout or its session file, ``text``.

    ``sessions`` are further files of that session, such as those of its subagents and branches.
    Session files hold the prompt and the skill bodies that stdout omits, while only stdout has
    the totals. ``prompt`` becomes the first step where the log lacks it.
    """
    logs = [parse_lines(log) for log in (text, *sessions)]
    events = [event for log in logs for event in log.events]
    threads = _threads(events)
    # A subagent's file that is read alone stands for the session.
    own = threads.pop(None if None in threads else next(iter(threads), None), [])
    results = [event for event in events if event.get("type") == "result"]
    workdir = first_text(events, "cwd")
    version = first_text(events, "claude_code_version") or first_text(events, "version")
    agent = AgentInfo(name="claude-code", version=version or "unknown")
    subagents = [
        Trajectory(
            trajectory_id=name,
            agent=agent.model_copy(update={"model_name": _model(thread)}),
            steps=steps,
            extra=known(workdir=first_text(thread, "cwd") or workdir, parent_call_id=name),
        )
        for name, thread in threads.items()
        if (steps := _steps(thread))
    ]
    steps, error = _steps(own, prompt), final_error(logs[0].events)
    if error and not steps:
        steps = [Step(step_id=1, source="system", message=error)]
    every_step = [*steps, *(step for subagent in subagents for step in subagent.steps)]
    return Trajectory(
        session_id=first_text(events, "session_id") or first_text(events, "sessionId"),
        agent=agent.model_copy(update={"model_name": _model(own) or first_text(events, "model")}),
        steps=steps,
        final_metrics=_totals(results[-1]) if results else _sum_of(every_step),
        subagent_trajectories=subagents or None,
        extra=known(
            workdir=workdir,
            seconds=_seconds(results),
            error=error,
            skills_offered=_offered(events),
            damaged_lines=[line for log in logs for line in log.damaged] or None,
        ),
    )


def _offered(events: list[Event]) -> dict[str, str] | None:
    """Each skill's entry in the list. Stdout has only the names, so its entries are empty."""
    offered: dict[str, str] = {}
    for event in events:
        listing = as_object(event, "attachment")
        if listing.get("type") == "skill_listing":
            offered |= entries_of(flatten(listing.get("content")), listing.get("names"))
        elif event.get("subtype") == "init" and isinstance(names := event.get("skills"), list):
            offered = dict.fromkeys(map(str, names), "") | offered
    return offered or None


def _threads(events: list[Event]) -> dict[str | None, list[Event]]:
    """Messages by the call that started their subagent; the main agent's are under ``None``."""
    started_by = _subagent_calls(events)
    streamed: dict[str | None, list[Event]] = {}
    saved: dict[str | None, list[Event]] = {}
    seen: set[tuple[bool, str]] = set()
    for event in events:
        if event.get("type") not in ("user", "assistant"):
            continue
        is_saved = "sessionId" in event
        if uuid := as_text(event.get("uuid")):
            if (is_saved, uuid) in seen:
                continue
            seen.add((is_saved, uuid))
        thread = as_text(event.get("parent_tool_use_id"))
        if event.get("isSidechain"):
            agent_id = as_text(event.get("agentId")) or "sidechain"
            thread = started_by.get(agent_id, agent_id)
        (saved if is_saved else streamed).setdefault(thread, []).append(event)
    # A CLI that is killed may not have saved the last messages that it printed.
    return streamed | {
        name: thread
        for name, thread in saved.items()
        if _tool_blocks(thread) >= _tool_blocks(streamed.get(name, []))
    }


def _subagent_calls(events: list[Event]) -> dict[str, str]:
    calls: dict[str, str] = {}
    for event in events:
        agent_id, call_id = event.get("task_id"), event.get("tool_use_id")
        if result := as_object(event.get("toolUseResult") or event.get("tool_use_result")):
            agent_id, call_id = result.get("agentId"), first_text(_blocks(event), "tool_use_id")
        if isinstance(agent_id, str) and isinstance(call_id, str):
            calls.setdefault(agent_id, call_id)
    return calls


def _blocks(event: Event) -> list[Event]:
    content = as_object(event, "message").get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_objects(content)


def _tool_blocks(thread: list[Event]) -> int:
    kinds = [block.get("type") for event in thread for block in _blocks(event)]
    return kinds.count("tool_use") + kinds.count("tool_result")


def _model(thread: list[Event]) -> str | None:
    models = (as_text(as_object(event, "message").get("model")) for event in thread)
    return next((model for model in models if model not in (None, "<synthetic>")), None)


def _steps(thread: list[Event], prompt: str | None = None) -> list[Step]:
    steps = Steps()
    if prompt is not None and not (thread and thread[0]["type"] == "user"):
        steps.add("user", prompt)
    for event in thread:
        if event["type"] == "assistant":
            _add_reply(steps, event)
        else:
            _add_input(steps, event)
    return steps.finish()


def _add_reply(steps: Steps, event: Event) -> None:
    message = as_object(event, "message")
    step = steps.reply(as_text(message.get("id")), event.get("timestamp"))
    for block in _blocks(event):
        match block.get("type"):
            case "text":
                steps.say(step, flatten(block))
            case "thinking":
                steps.think(step, flatten(block.get("thinking")))
            case "tool_use":
                call_id, name = as_text(block.get("id")), as_text(block.get("name"))
                steps.call(step, call_id, name, block.get("input"))
    # Until a reply has stopped, its counts are those of its first few tokens.
    if message.get("stop_reason"):
        step.metrics = _usage([as_object(message, "usage")], _USAGE_KEYS)


def _add_input(steps: Steps, event: Event) -> None:
    others = []
    for block in _blocks(event):
        if block.get("type") != "tool_result":
            others.append(block)
            continue
        content, failed = flatten(block.get("content")), block.get("is_error") is True
        code = _EXIT_CODE.match(content) if failed else None
        facts = known(is_error=failed, exit_code=int(code[1]) if code else None)
        steps.result(as_text(block.get("tool_use_id")), content, facts)
    if text := flatten(others):
        step = steps.add("user", text, event.get("timestamp"))
        step.extra = known(
            synthetic=True if event.get("isSynthetic") or event.get("isMeta") else None,
            source_call_id=as_text(event.get("sourceToolUseID")),
        )


def _usage(usages: list[Event], keys: tuple[str, ...]) -> Metrics:
    fresh, written, cached, output = (
        total(as_count(usage.get(key)) for usage in usages) for key in keys
    )
    return Metrics(
        prompt_tokens=None if fresh is None else fresh + (written or 0) + (cached or 0),
        completion_tokens=output,
        cached_tokens=cached,
    )


def _totals(result: Event) -> FinalMetrics:
    """``modelUsage`` covers subagents and earlier turns of the session; ``usage`` does not."""
    if by_model := as_objects(list(as_object(result, "modelUsage").values())):
        usage = _usage(by_model, _MODEL_USAGE_KEYS)
    else:
        usage = _usage([as_object(result, "usage")], _USAGE_KEYS)
    return FinalMetrics(
        total_prompt_tokens=usage.prompt_tokens,
        total_completion_tokens=usage.completion_tokens,
        total_cached_tokens=usage.cached_tokens,
        total_cost_usd=as_amount(result.get("total_cost_usd")),
    )


def _sum_of(steps: Iterable[Step]) -> FinalMetrics:
    replies = [step.metrics or Metrics() for step in steps if step.source == "agent"]
    return FinalMetrics(
        total_prompt_tokens=total(reply.prompt_tokens for reply in replies),
        total_completion_tokens=total(reply.completion_tokens for reply in replies),
        total_cached_tokens=total(reply.cached_tokens for reply in replies),
    )


def _seconds(results: list[Event]) -> float | None:
    milliseconds = total(as_amount(result.get("duration_ms")) for result in results)
    return None if milliseconds is None else milliseconds / 1000
