"""One thread of a Codex session, from its file under ``$CODEX_HOME/sessions``."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from juror.trajectories.atif import AgentInfo, FinalMetrics, Metrics, Step, Trajectory, total
from juror.trajectories.logs.codex_forks import parent_thread
from juror.trajectories.logs.endings import final_error
from juror.trajectories.logs.events import (
    Event,
    as_amount,
    as_count,
    as_integer,
    as_object,
    as_text,
    first_text,
    flatten,
    parse_json,
)
from juror.trajectories.logs.listings import codex_entries
from juror.trajectories.logs.steps import Steps, known

_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")


@dataclass(frozen=True)
class Rollout:
    id: str | None
    #: The thread that spawned this one, or that it was forked from.
    parent: str | None
    trajectory: Trajectory


def read_rollout(meta: Event, events: list[Event]) -> Rollout:
    """``meta`` is the thread's header, and ``events`` are without any copy of its parent's."""
    thread = _Thread(inherits_usage=parent_thread(meta) is not None)
    for event in events:
        thread.take(event)
    payloads = [as_object(event, "payload") for event in events]
    turns = [payload for payload in payloads if payload.get("type") == "task_complete"]
    milliseconds = total(as_amount(turn.get("duration_ms")) for turn in turns)
    thread_id = as_text(meta.get("id"))
    told = (
        flatten(each.get("content"))
        for each in payloads
        if each.get("role") in ("developer", "user")
    )
    offered = {name: entry for text in told for name, entry in codex_entries(text).items()}
    trajectory = Trajectory(
        session_id=thread_id,
        trajectory_id=thread_id,
        agent=AgentInfo(
            name="codex",
            version=as_text(meta.get("cli_version")) or "unknown",
            model_name=first_text(payloads, "model"),
        ),
        steps=thread.steps.finish(),
        final_metrics=usage_totals(thread.usage),
        extra=known(
            workdir=first_text([meta, *payloads], "cwd"),
            seconds=None if milliseconds is None else milliseconds / 1000,
            error=final_error(events),
            skills_offered=offered or None,
        ),
    )
    return Rollout(thread_id, parent_thread(meta), trajectory)


def usage_totals(usage: Event) -> FinalMetrics:
    """Codex reports no cost."""
    return FinalMetrics(
        total_prompt_tokens=as_count(usage.get("input_tokens")),
        total_completion_tokens=as_count(usage.get("output_tokens")),
        total_cached_tokens=as_count(usage.get("cached_input_tokens")),
    )


class _Thread:
    def __init__(self, *, inherits_usage: bool) -> None:
        self.steps = Steps()
        #: The running total of the thread's own tokens.
        self.usage: Event = {}
        #: A child's running total may start from its parent's. ``None`` until that is known.
        self._inherited: Event | None = None if inherits_usage else {}
        self._reply: Step | None = None
        self._answered = False
        #: The commands that have ended since the last tool output.
        self._commands: list[Event] = []

    def take(self, event: Event) -> None:
        payload = as_object(event, "payload")
        if event.get("type") == "response_item":
            self._take_item(payload, event.get("timestamp"))
        elif event.get("type") == "token_usage_record":
            self._count(as_object(payload, "usage"), as_object(payload, "thread_token_usage"))
        elif payload.get("type") == "token_count":
            info = as_object(payload, "info")
            self._count(as_object(info, "last_token_usage"), as_object(info, "total_token_usage"))
        elif (item := as_object(payload, "item")).get("type") == "CommandExecution":
            self._commands.append(item)

    def _count(self, last: Event, running: Event) -> None:
        if self._inherited is None:
            if not (self._reply and last):
                return
            self._inherited = _minus(running, last)
        self.usage = _minus(running, self._inherited) or self.usage
        if self._reply and last:
            self._reply.metrics = Metrics(
                prompt_tokens=as_count(last.get("input_tokens")),
                completion_tokens=as_count(last.get("output_tokens")),
                cached_tokens=as_count(last.get("cached_input_tokens")),
            )

    def _current_reply(self, time: object) -> Step:
        if self._reply is None or self._answered:
            self._reply, self._answered = self.steps.add("agent", time=time), False
        return self._reply

    def _take_item(self, item: Event, time: object) -> None:
        kind, role = item.get("type"), item.get("role")
        if kind == "message" and role == "assistant":
            self.steps.say(self._current_reply(time), flatten(item.get("content")))
        elif kind == "message":
            text = flatten(item.get("content"))
            from_user = role == "user" and not text.startswith("<environment_context>")
            self.steps.add("user" if from_user else "system", text, time)
            self._answered = True
        elif kind == "reasoning":
            self.steps.think(self._current_reply(time), flatten(item.get("summary")))
        elif kind in _CALLS:
            call_id = as_text(item.get("call_id")) or as_text(item.get("id"))
            name = as_text(item.get("name")) or str(kind).removesuffix("_call")
            self.steps.call(self._current_reply(time), call_id, name, _arguments(item))
        elif kind in _OUTPUTS:
            self._take_output(as_text(item.get("call_id")), flatten(item.get("output")))
            self._answered = True

    def _take_output(self, call_id: str | None, output: str) -> None:
        """A JavaScript call also gets ``commands``: what its script really ran, and where."""
        wrapper = as_object(_decoded(output))
        header = output.partition("\nOutput:")[0] if "\nOutput:" in output else ""
        match = _EXIT_CODE.search(header)
        code = as_integer(as_object(wrapper, "metadata").get("exit_code"))
        if code is not None:
            output = flatten(wrapper.get("output"))
        elif match:
            code = int(match[1])
        commands = None
        if header.startswith("Script "):
            ran = [item for item in self._commands if not self.steps.has_call(item.get("id"))]
            commands, self._commands = [_command(item) for item in ran], []
        failed = header.startswith("Script failed") or (None if code is None else code != 0)
        facts = known(is_error=failed, exit_code=code, commands=commands or None)
        self.steps.result(call_id, output, facts)


def _minus(usage: Event, part: Event) -> Event:
    counts = {
        name: count for name, value in usage.items() if (count := as_count(value)) is not None
    }
    return {name: max(0, n - (as_count(part.get(name)) or 0)) for name, n in counts.items()}


def _arguments(call: Event) -> object:
    if "arguments" in call:
        return _decoded(call["arguments"])
    return call.get("input", call.get("action"))


def _decoded(value: object) -> object:
    try:
        return parse_json(value) if isinstance(value, str) and value.startswith("{") else value
    except ValueError:
        return value


def _command(item: Event) -> Event:
    folder = as_text(item.get("cwd"))
    if folder and folder.startswith("file://"):
        folder = unquote(folder.removeprefix("file://"))
    code = as_integer(item.get("exit_code"))
    return known(command=item.get("command"), workdir=folder, exit_code=code) or {}
