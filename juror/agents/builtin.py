"""A small tool-calling loop over any model. It thinks on the host and acts in the sandbox."""

import uuid
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Literal
from xml.sax.saxutils import escape

from juror.agents.base import Agent, Assignment, Offer, Work
from juror.agents.common import final_metrics, stall_fault
from juror.agents.tools import ToolOutput, describe_tools, parse_arguments, use_tool
from juror.models import images
from juror.models.base import (
    BadRequest,
    Completion,
    ContextFull,
    Message,
    ModelClient,
    Overdue,
    ToolRequest,
    Usage,
)
from juror.outcomes import ErrorKind, Fault, Flag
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
_CALL_CUT = (
    "This call was cut off at the output limit, so it was not run. "
    "Go on in smaller steps: write a long file in several parts."
)
#: After so many replies in a row that reach the output limit, no room is taken to be left.
_CUTS_IN_A_ROW = 3


class Builtin(Agent):
    name = "builtin"
    #: Raise it with any change to the prompts or the tools: results are comparable within one.
    version = "2"
    scripted = False
    takes_follow_ups = True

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
        return Work(trajectory, frozenset([flag] if flag else []), fault, session.waited, Offer())


class _Session:
    """One conversation, kept both as the model sees it and as ATIF steps."""

    def __init__(self, client: ModelClient, assignment: Assignment) -> None:
        self._client = client
        self._shell = assignment.shell
        self._seed = assignment.seed
        self._is_settled = assignment.is_settled
        self._follow_ups = list(assignment.task.follow_ups)
        self._time_limit = assignment.shell.seconds_left
        self._tools = describe_tools()
        self._messages: list[Message] = []
        #: The recorded results whose images are still in the conversation.
        self._with_images: list[atif.ToolResult] = []
        self.steps: list[atif.Step] = []
        self.usages: list[Usage] = []
        self.waited = 0.0
        self._tell("system", _system_prompt(assignment))
        self._tell("user", assignment.task.instruction)

    def work(self, max_steps: int) -> Flag | None:
        """Go on until the model is done, or say which limit stopped it."""
        cuts = 0
        for _ in range(max_steps):
            try:
                completion = self._ask()
            except ContextFull as error:
                if not self.usages:  # The agent has added nothing to the prompt yet.
                    raise Fault(ErrorKind.PROVIDER, str(error)) from None
                return Flag.CONTEXT_FULL
            except BadRequest as rejection:
                self.usages += [rejection.usage] if rejection.usage else []
                self._add_step(source="system", message=str(rejection))
                return Flag.BAD_REQUEST
            except Overdue as overdue:
                if fault := stall_fault(overdue.silence, self._time_limit):
                    raise fault from None
                return Flag.TIMED_OUT
            self._act(completion)
            if completion.finish_reason == "content_filter":
                return Flag.REFUSED
            cuts = cuts + 1 if completion.finish_reason == "length" else 0
            if cuts == _CUTS_IN_A_ROW:
                return Flag.CONTEXT_FULL
            if self._is_settled(self.steps) or not (completion.tool_requests or self._reply(cuts)):
                return None
            if self._shell.seconds_left <= 0:
                return Flag.TIMED_OUT
        return Flag.STEP_LIMIT

    def _reply(self, cuts: int) -> bool:
        """Give the user's next message to a model that called no tool, if there is one."""
        if has_more := bool(cuts or self._follow_ups):
            self._tell("user", _GO_ON if cuts else self._follow_ups.pop(0))
        return has_more

    def _ask(self) -> Completion:
        completion = self._client.complete(
            self._messages,
            tools=self._tools,
            seed=self._seed,
            deadline=self._shell.deadline,
            cancelled=self._shell.cancelled,
        )
        if completion.images_dropped:
            self._drop_images()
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
            reasoning_content=completion.reasoning or None,
            metrics=atif.Metrics(
                prompt_tokens=usage.tokens_in,
                completion_tokens=usage.tokens_out,
                cached_tokens=usage.tokens_cached,
                cost_usd=usage.cost_usd,
            ),
        )
        requests = completion.tool_requests
        for number, request in enumerate(requests, 1):
            # Some providers close a cut call's JSON themselves, so it may look whole.
            is_cut = completion.finish_reason == "length" and number == len(requests)
            self._call_tool(request, step, is_cut=is_cut)

    def _call_tool(self, request: ToolRequest, step: atif.Step, *, is_cut: bool) -> None:
        arguments = None if is_cut else parse_arguments(request.arguments)
        recorded = {"unparsed": request.arguments} if arguments is None else arguments
        call = atif.ToolCall(
            tool_call_id=request.id, function_name=request.name, arguments=recorded
        )
        step.tool_calls = [*(step.tool_calls or []), call]
        step.observation = step.observation or atif.Observation()
        if is_cut:
            output = ToolOutput(_CALL_CUT, is_error=True)
        else:
            output = use_tool(request.name, arguments, self._shell)

        extra: dict[str, Any] = {"is_error": output.is_error}
        if output.exit_code is not None:
            extra["exit_code"] = output.exit_code
        result = atif.ToolResult(source_call_id=request.id, content=output.text, extra=extra)
        step.observation.results.append(result)
        content: atif.Content = output.text
        if picture := output.picture:
            image = images.image_part(picture.data, picture.media_type)
            content = [{"type": "text", "text": output.text}, image]
            self._with_images.append(result)
        self._messages.append({"role": "tool", "tool_call_id": request.id, "content": content})

    def _drop_images(self) -> None:
        """Keep the conversation and its record as the model was shown them."""
        self._messages = images.without_images(self._messages)
        for result in self._with_images:
            result.content = f"{result.content}\n{images.NOT_SHOWN}"
        self._with_images = []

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
