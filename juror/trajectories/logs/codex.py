"""Codex's logs: the rollout files that it keeps, or failing those its ``--json`` output."""

from collections.abc import Sequence

from juror.trajectories.atif import AgentInfo, FinalMetrics, Trajectory, total
from juror.trajectories.logs.codex_forks import history_of, own_events, parent_thread, session_meta
from juror.trajectories.logs.codex_rollout import Rollout, read_rollout, usage_totals
from juror.trajectories.logs.endings import final_error
from juror.trajectories.logs.events import (
    Event,
    as_integer,
    as_object,
    as_text,
    first_text,
    flatten,
    parse_lines,
)
from juror.trajectories.logs.steps import Steps, known

_BOOKKEEPING = {"id", "type", "status", "aggregated_output", "exit_code", "result", "error"}


def read_codex(
    stdout: str, rollouts: Sequence[str] = (), *, prompt: str | None = None
) -> Trajectory:
    """Read one session. Either source may be empty; subagents and forks have their own rollouts.

    Only a rollout has the working directories and what the model was shown, so stdout is the
    fallback. ``prompt`` becomes the first step where the log lacks it.
    """
    logs = [parse_lines(text) for text in (stdout, *rollouts)]
    printed = logs[0].events
    threads = _threads([log.events for log in logs[1:]])
    root = _root(threads, first_text(printed, "thread_id"))
    children: dict[str | None, list[Rollout]] = {}
    for thread in {t.id: t for t in threads if t.id and t.trajectory.steps}.values():
        if thread.parent and root and thread.id != root.id:
            children.setdefault(thread.parent, []).append(thread)
    trajectory = _with_subagents(root, children) if root else _from_stdout(printed, prompt)
    damaged = [line for log in logs for line in log.damaged]
    if facts := known(damaged_lines=damaged or None, error=final_error(printed)):
        trajectory.extra = (trajectory.extra or {}) | facts
    return trajectory


def _threads(files: list[list[Event]]) -> list[Rollout]:
    metas = [session_meta(events) for events in files]
    parents = {parent_thread(meta) for meta in metas} - {None}
    histories = {
        thread_id: history_of(events)
        for meta, events in zip(metas, files, strict=True)
        if (thread_id := as_text(meta.get("id"))) in parents
    }
    return [
        read_rollout(meta, own_events(events, histories.get(parent_thread(meta), set())))
        for meta, events in zip(metas, files, strict=True)
    ]


def _root(threads: list[Rollout], thread_id: str | None) -> Rollout | None:
    begun = [thread for thread in threads if thread.trajectory.steps]
    if thread_id:
        return next((thread for thread in begun if thread.id == thread_id), None)
    ids = {thread.id for thread in begun if thread.id}
    return next((thread for thread in begun if thread.parent not in ids), None)


def _with_subagents(root: Rollout, by_parent: dict[str | None, list[Rollout]]) -> Trajectory:
    children = [_with_subagents(thread, by_parent) for thread in by_parent.pop(root.id, [])]
    if not children:
        return root.trajectory
    parts = [part.final_metrics or FinalMetrics() for part in (root.trajectory, *children)]
    totals = FinalMetrics(
        total_prompt_tokens=total(part.total_prompt_tokens for part in parts),
        total_completion_tokens=total(part.total_completion_tokens for part in parts),
        total_cached_tokens=total(part.total_cached_tokens for part in parts),
    )
    return root.trajectory.model_copy(
        update={"subagent_trajectories": children, "final_metrics": totals}
    )


def _from_stdout(events: list[Event], prompt: str | None) -> Trajectory:
    steps = Steps()
    if prompt is not None:
        steps.add("user", prompt)
    # Each turn numbers its items afresh, and reports each of them again as it changes.
    items: dict[str, Event] = {}
    turn = 0
    usage: Event = {}
    for position, event in enumerate(events):
        turn += event.get("type") == "turn.started"
        usage = as_object(event, "usage") or usage
        if item := as_object(event, "item"):
            items[f"{turn}-{as_text(item.get('id')) or position}"] = item
    for call_id, item in items.items():
        _add_item(steps, call_id, item)
    if error := final_error(events):
        steps.add("system", error)
    return Trajectory(
        session_id=first_text(events, "thread_id"),
        agent=AgentInfo(name="codex", version="unknown"),
        steps=steps.finish(),
        final_metrics=usage_totals(usage),
    )


def _add_item(steps: Steps, call_id: str, item: Event) -> None:
    match kind := as_text(item.get("type")):
        case "agent_message":
            steps.add("agent", flatten(item.get("text")))
        case "reasoning":
            steps.think(steps.add("agent"), flatten(item.get("text")))
        case "error":
            steps.add("system", flatten(item.get("message")))
        case _:
            arguments = {key: value for key, value in item.items() if key not in _BOOKKEEPING}
            steps.call(steps.add("agent"), call_id, kind, arguments)
            if (status := item.get("status")) != "in_progress":
                output = item.get("aggregated_output") or as_object(item, "result").get("content")
                facts = known(
                    is_error=status in ("failed", "declined"),
                    exit_code=as_integer(item.get("exit_code")),
                )
                steps.result(call_id, flatten(output or item.get("error")), facts)
