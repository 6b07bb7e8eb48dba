"""The Agent Client Protocol events that BenchFlow records for a trial."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from juror.trajectories.atif import AgentInfo, Step, Trajectory
from juror.trajectories.logs.endings import final_error
from juror.trajectories.logs.events import (
    Event,
    as_integer,
    as_object,
    as_objects,
    as_text,
    flatten,
    parse_json,
    parse_lines,
)
from juror.trajectories.logs.steps import Steps, known

#: How Claude Code, OpenHands and two releases of OpenCode begin the result of loading a skill.
_SKILL_LOADED = re.compile(
    r"\s*(?:Launching skill: (\S+)"
    r"|Tool: (?:invoke|activate)_skill\b[^\[]{0,500}\[skill: ([^\]\n]+)\]"
    r'|<skill_content\s+name="([^"]+)"'
    r"|#{1,6} Skill: ([^\n]+))"
)
_SKILL_TOOLS = ("skill", "invoke_skill", "activate_skill")
_SKILL_IN_TITLE = re.compile(r'"(?:name|skill)":\s*"([^"]+)"|^Loaded skill: (.+)')
#: Titles that an agent gives a command before it knows the command's text.
_BARE_TITLES = ("", "terminal", "bash", "shell")
_PATH = re.compile(r"""(?<![^\s"'`])(?:[~.]*/|[A-Za-z]:\\)[^\s`"']+""")
_FENCED = re.compile(r"(`{3,})\w*\n(.*)\n\1\s*", re.DOTALL)

#: A tool's name and its arguments.
_Invocation = tuple[str, Event]


def read_acp(text: str, agent: AgentInfo, model_log: Iterable[str] = ()) -> Trajectory:
    """ACP gives a tool's kind and not its name, so calls are named ``execute``, ``read``, ...

    Older releases record no arguments. They are then taken from ``model_log``, the lines of
    BenchFlow's record of requests to the model, or failing that from each call's title.
    """
    lines, steps = parse_lines(text), Steps()
    calls = [event for event in lines.events if event.get("type") == "tool_call"]
    bare = {as_text(call.get("tool_call_id")) for call in calls if "raw_input" not in call}
    requested = dict(_requested_calls(model_log)) if bare else {}
    reply: Step | None = None
    for event in lines.events:
        kind = event.get("type")
        if kind == "user_message":
            steps.add("user", flatten(event.get("text")))
            reply = None
        elif kind in ("agent_thought", "agent_message"):
            reply = reply or steps.add("agent")
            (steps.think if kind == "agent_thought" else steps.say)(
                reply, flatten(event.get("text"))
            )
        elif kind == "tool_call":
            _add_call(steps, reply or steps.add("agent"), event, requested)
            reply = None
    titles_only = bare - requested.keys() and not any("raw_input" in call for call in calls)
    extra = known(
        damaged_lines=lines.damaged or None,
        titles_only=True if titles_only else None,
        error=final_error(lines.events),
    )
    return Trajectory(agent=agent, steps=steps.finish(), extra=extra)


def _add_call(steps: Steps, step: Step, event: Event, requested: dict[str, _Invocation]) -> None:
    call_id, output = as_text(event.get("tool_call_id")), _output(event)
    name, arguments = requested.get(call_id or "") or _invocation(event, output)
    call_id = steps.call(step, call_id, name, arguments)
    if (status := event.get("status")) not in ("pending", "in_progress"):
        code = as_integer(as_object(event, "raw_output").get("exit_code"))
        failed = status in ("failed", "cancelled")
        steps.result(call_id, output, known(is_error=failed, exit_code=code))


def _invocation(event: Event, output: str) -> _Invocation:
    kind, title = as_text(event.get("kind")) or "other", flatten(event.get("title"))
    arguments = as_object(event, "raw_input") or _shown_arguments(kind, title, event)
    if kind in ("read", "search") and arguments.keys() & {"command", "cmd"}:
        return "execute", arguments  # Codex labels a shell command by what it takes it to do.
    if kind not in ("other", "tool", *_SKILL_TOOLS):
        return kind, arguments
    loaded = _SKILL_LOADED.match(output)
    titled = title.partition(" ")[0].lower() in _SKILL_TOOLS
    if not (loaded or titled or kind in _SKILL_TOOLS or "skill" in arguments):
        return kind, arguments
    if named := loaded or _SKILL_IN_TITLE.search(title):
        return "Skill", {"skill": next(filter(None, named.groups())).strip()} | arguments
    # Other titles are prose, and must not be taken for the skill's name.
    is_name = title.lower() not in _SKILL_TOOLS and " " not in title
    return "Skill", arguments if is_name or "title" not in arguments else {}


def _shown_arguments(kind: str, title: str, event: Event) -> Event:
    """What an editor would show of a call: a title, and perhaps a description or a diff."""
    blocks = as_objects(event.get("content"))
    if diff := next((block for block in blocks if block.get("type") == "diff"), None):
        texts = {"old_string": diff.get("oldText"), "new_string": diff.get("newText")}
        return known(file_path=diff.get("path"), **texts) or {}
    if kind == "execute" and title.lower() not in _BARE_TITLES:
        return {"command": title[1:-1] if title[:1] == title[-1:] == "`" else title}
    if kind in ("read", "edit") and (path := _PATH.search(title)):
        return {"file_path": path[0]}
    return {"title": _description(event) or title}


def _texts(event: Event) -> list[str]:
    return [flatten(block.get("content", block)) for block in as_objects(event.get("content"))]


def _description(event: Event) -> str | None:
    """Claude Code's description of a command is a block of its own, before the fenced output."""
    texts = _texts(event)
    described = event.get("kind") == "execute" and len(texts) == 2 and texts[1].startswith("```")
    return texts[0] if described else None


def _output(event: Event) -> str:
    raw = event.get("raw_output")
    if shown := as_text(raw) or as_text(as_object(raw).get("formatted_output")):
        return shown
    text = flatten(_texts(event)[1 if _description(event) else 0 :] or raw)
    return fenced[2] if (fenced := _FENCED.fullmatch(text)) else text


def _requested_calls(model_log: Iterable[str]) -> Iterator[tuple[str, _Invocation]]:
    for line in model_log:
        with suppress(ValueError):
            yield from _calls_in(parse_json(line))


def _calls_in(value: object) -> Iterator[tuple[str, _Invocation]]:
    """Tool calls in a request or a reply of Chat Completions, Responses or Anthropic's Messages."""
    part = as_object(value)
    call = as_object(part, "function") or part
    call_id = as_text(part.get("call_id")) or as_text(part.get("id"))
    name, arguments = as_text(call.get("name")), call.get("arguments", call.get("input"))
    if call_id and name and arguments:
        with suppress(ValueError):
            given = parse_json(arguments) if isinstance(arguments, str) else arguments
            yield call_id, (name, as_object(given))
    else:
        for inner in value if isinstance(value, list) else part.values():
            if isinstance(inner, list | dict):
                yield from _calls_in(inner)
