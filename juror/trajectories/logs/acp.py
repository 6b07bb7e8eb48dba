"""The Agent Client Protocol events that BenchFlow records for a trial."""

import re

from juror.trajectories.atif import AgentInfo, Step, Trajectory
from juror.trajectories.logs.events import (
    Event,
    as_integer,
    as_object,
    as_objects,
    as_text,
    flatten,
    parse_lines,
)
from juror.trajectories.logs.steps import Steps, known, say, think

_LAUNCHED = re.compile(r"\s*Launching skill: (\S+)")
_PATH = re.compile(r"(?<!\S)[~.]*/[^\s`]+")
_FENCED = re.compile(r"(`{3,})\w*\n(.*)\n\1\s*", re.DOTALL)


def read_acp(text: str, agent: AgentInfo) -> Trajectory:
    """ACP gives a tool's kind and not its name, so calls are named ``execute``, ``read``, ..."""
    lines, steps = parse_lines(text), Steps()
    reply: Step | None = None
    for event in lines.events:
        kind = event.get("type")
        if kind == "user_message":
            steps.add("user", flatten(event.get("text")))
            reply = None
        elif kind in ("agent_thought", "agent_message"):
            reply = reply or steps.add("agent")
            (think if kind == "agent_thought" else say)(reply, flatten(event.get("text")))
        elif kind == "tool_call":
            _add_call(steps, reply or steps.add("agent"), event)
            reply = None
    calls = [event for event in lines.events if event.get("type") == "tool_call"]
    titles_only = bool(calls) and not any("raw_input" in call for call in calls)
    extra = known(damaged_lines=lines.damaged or None, titles_only=titles_only or None)
    return Trajectory(agent=agent, steps=steps.all, extra=extra)


def _add_call(steps: Steps, step: Step, event: Event) -> None:
    name, output = as_text(event.get("kind")) or "other", _output(event)
    arguments = as_object(event, "raw_input") or _from_title(name, flatten(event.get("title")))
    if name in ("read", "search") and arguments.keys() & {"command", "cmd"}:
        name = "execute"  # Codex labels a shell command by what it takes it to do.
    elif name in ("other", "skill"):
        if launched := _LAUNCHED.match(output):
            arguments = {"skill": launched[1]} | arguments
        if launched or name == "skill" or "skill" in arguments:
            name = "Skill"
    call_id = steps.call(step, as_text(event.get("tool_call_id")), name, arguments)
    if (status := event.get("status")) not in ("pending", "in_progress"):
        code = as_integer(as_object(event, "raw_output").get("exit_code"))
        failed = status in ("failed", "cancelled")
        steps.result(call_id, output, known(is_error=failed, exit_code=code))


def _from_title(kind: str, title: str) -> Event:
    """Older releases keep only the line that an editor would show."""
    if kind == "execute":
        return {"command": title[1:-1] if title[:1] == title[-1:] == "`" else title}
    if kind in ("read", "edit") and (path := _PATH.search(title)):
        return {"file_path": path[0]}
    return {"title": title}


def _output(event: Event) -> str:
    raw = event.get("raw_output")
    if shown := as_text(raw) or as_text(as_object(raw).get("formatted_output")):
        return shown
    blocks = as_objects(event.get("content"))
    text = flatten([block.get("content", block) for block in blocks] or raw)
    return fenced[2] if (fenced := _FENCED.fullmatch(text)) else text
