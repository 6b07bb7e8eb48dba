"""A small tool-calling loop over any model. It thinks on the host and acts in the sandbox."""

import time
import uuid
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Literal
from xml.sax.saxutils import escape

from juror.agents.base import Agent, Assignment, Work
from juror.agents.common import final_metrics, stall_fault
from juror.agents.tools import describe_tools, parse_arguments, use_tool
from juror.models.base import Completion, ContextFull, Message, ModelClient, Usage
from juror.outcomes import Fault, Flag
from juror.settings import Settings
from juror.trajectories import atif

_SYSTEM = """\
You are an agent working alone in a Linux sandbox. The working directory is {workdir}.
Use the tools to complete the user's task, and check your work. Nobody will answer questions.
When you have finished, reply with a short summary and call no tool."""

_SKILLS = """

A skill is a folder of instructions and resources for one kind of task. When a skill's description \
fits the task, read its file and follow it. Paths in a skill are relative to its folder.

<available_skills>
{skills}
</available_skills>"""

_SKILL = """\
<skill>
<name>{}</name>
<description>{}</description>
<location>{}</location>
</skill>"""

_GO_ON = "Your reply was cut off at the length limit. Go on, in smaller steps."


class Builtin(Agent):
    name = "builtin"
    #: Raise it with any change to the prompts or the tools: results are comparable within one.
    version = "1"
    scripted = False

    def __init__(self, settings: Settings, client: ModelClient) -> None:
        self.model = client.name
        self._client = client
        self._max_steps = settings.max_steps

    def run(self, assignment: Assignment) -> Work:
        session = _Session(self._client, assignment)
        flag, fault = None, None
        try:
            flag = session.work(self._max_steps)
        except Fault as error:
            fault = error
        trajectory = atif.Trajectory(
            session_id=str(uuid.uuid4()),
            agent=atif.AgentInfo(name=self.name, version=self.version, model_name=self.model),
            steps=session.steps,
            final_metrics=final_metrics(session.usages, len(session.steps)),
        )
        return Work(trajectory, frozenset([flag] if flag else []), fault, session.waited)


class _Session:
    """One conversation, kept both as the model sees it and as ATIF steps."""

    def __init__(self, client: ModelClient, assignment: Assignment) -> None:
        self._client = client
        self._shell = assignment.shell
        self._seed = assignment.seed
        self._time_limit = assignment.shell.seconds_left
        self._tools = describe_tools()
        self._messages: list[Message] = []
        self.steps: list[atif.Step] = []
        self.usages: list[Usage] = []
        self.waited = 0.0
        self._tell("system", _system_prompt(assignment))
        self._tell("user", assignment.task.instruction)

    def work(self, max_steps: int) -> Flag | None:
        """Go on until the model is done, or say which limit stopped it."""
        was_cut_off = False
        for _ in range(max_steps):
            try:
                completion = self._ask()
            except ContextFull:
                return Flag.CONTEXT_FULL
            except TimeoutError:
                return Flag.TIMED_OUT
            self._act(completion)
            if completion.finish_reason == "content_filter":
                return Flag.REFUSED
            if completion.tool_requests:
                was_cut_off = False
            elif completion.finish_reason != "length":
                return None
            elif was_cut_off:
                return Flag.CONTEXT_FULL
            else:
                was_cut_off = True
                self._tell("user", _GO_ON)
            if self._shell.seconds_left <= 0:
                return Flag.TIMED_OUT
        return Flag.STEP_LIMIT

    def _ask(self) -> Completion:
        asked = time.monotonic()
        try:
            completion = self._client.complete(
                self._messages,
                tools=self._tools,
                seed=self._seed,
                deadline=self._shell.deadline,
                cancelled=self._shell.cancelled,
            )
        except TimeoutError:
            if fault := stall_fault(time.monotonic() - asked, self._time_limit):
                raise fault from None
            raise
        self._shell = replace(self._shell, deadline=self._shell.deadline + completion.waited)
        self.waited += completion.waited
        self.usages.append(completion.usage)
        return completion

    def _act(self, completion: Completion) -> None:
        """Record the model's turn first, so that it is kept if the sandbox fails."""
        usage = completion.usage
        self._messages.append(completion.message)
        step = self._add_step(
            source="agent",
            message=completion.text,
            reasoning_content=str(completion.message.get("reasoning_content") or "") or None,
            metrics=atif.Metrics(
                prompt_tokens=usage.tokens_in,
                completion_tokens=usage.tokens_out,
                cached_tokens=usage.tokens_cached,
                cost_usd=usage.cost_usd,
            ),
        )
        if not completion.tool_requests:
            return
        step.tool_calls, step.observation = [], atif.Observation()
        for request in completion.tool_requests:
            arguments = parse_arguments(request.arguments)
            recorded = {"unparsed": request.arguments} if arguments is None else arguments
            step.tool_calls.append(
                atif.ToolCall(
                    tool_call_id=request.id, function_name=request.name, arguments=recorded
                )
            )
            output = use_tool(request.name, arguments, self._shell)
            extra: dict[str, Any] = {"is_error": output.is_error}
            if output.exit_code is not None:
                extra["exit_code"] = output.exit_code
            step.observation.results.append(
                atif.ToolResult(source_call_id=request.id, content=output.text, extra=extra)
            )
            self._messages.append(
                {"role": "tool", "tool_call_id": request.id, "content": output.text}
            )

    def _tell(self, role: Literal["system", "user"], text: str) -> None:
        self._messages.append({"role": role, "content": text})
        self._add_step(source=role, message=text)

    def _add_step(self, **fields: Any) -> atif.Step:
        now = datetime.now(UTC).isoformat()
        self.steps.append(atif.Step(step_id=len(self.steps) + 1, timestamp=now, **fields))
        return self.steps[-1]


def _system_prompt(assignment: Assignment) -> str:
    skills = "\n".join(
        _SKILL.format(*map(escape, (skill.name, skill.description, skill.path)))
        for skill in assignment.skills
    )
    prompt = _SYSTEM.format(workdir=assignment.shell.sandbox.workdir)
    return prompt + _SKILLS.format(skills=skills) if skills else prompt
