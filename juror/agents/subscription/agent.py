"""Claude Code as the agent, signed in with the plan's token."""

import posixpath
import shlex
import time
from collections.abc import Sequence
from contextlib import suppress

from juror.agents import claude_code
from juror.agents.base import Agent, Assignment, Work
from juror.agents.common import chosen_effort, required_model
from juror.agents.hosted.offers import require_same
from juror.agents.hosted.process import LOG_LIMIT, Launch, supervise
from juror.agents.hosted.programs import find_program
from juror.agents.registry import NATIVE_MODELS
from juror.agents.subscription.account import (
    account_variables,
    plan_model,
    raise_final_error,
    read_token,
)
from juror.errors import JurorError
from juror.files import decode, write_atomically
from juror.models.base import ContextFull
from juror.models.meter import Meter
from juror.outcomes import ErrorKind, Fault, Flag
from juror.sandboxes.base import Toolkit
from juror.sandboxes.shell import Result
from juror.settings import Settings
from juror.trajectories.atif import AgentInfo, FinalMetrics, Trajectory, total
from juror.trajectories.logs.claude_code import read_claude_code
from juror.trajectories.logs.events import as_objects, parse_lines


class ClaudeCodeOnPlan(Agent):
    name = "claude-code"
    scripted = False
    takes_follow_ups = True
    mcp_transports = claude_code.ClaudeCode.mcp_transports

    def __init__(self, settings: Settings, meter: Meter) -> None:
        self.model = required_model(settings, NATIVE_MODELS[self.name])
        if not (cli_model := plan_model(self.model)):
            raise JurorError(f"--subscription covers Anthropic's models, and not {self.model}.")
        if settings.budget:
            raise JurorError("--subscription has no price. Use --token-limit instead of --budget.")
        if settings.network == "none":
            raise JurorError("--subscription: the CLI needs a network to reach the model.")
        self._cli_model, self._settings, self._meter = cli_model, settings, meter
        self._effort = chosen_effort(settings, claude_code.EFFORTS)
        self.secrets = (read_token(),)
        self.program = find_program(claude_code.PACKAGE, settings)
        self.version = self.program.version

    def skills_folder(self, home: str) -> str:
        return f"{claude_code.config_folder(home)}/skills"

    def toolkits(self, architecture: str) -> Sequence[Toolkit]:
        return [self.program.toolkit(architecture)]

    def run(self, assignment: Assignment) -> Work:
        if (used := self._meter.whole.tokens) >= self._settings.token_limit:
            raise Fault(
                ErrorKind.CREDENTIALS, f"{used:,} tokens are used, which is the --token-limit"
            )
        task, output = assignment.task, b""
        flag, fault = None, None
        try:
            for number, prompt in enumerate((task.instruction, *task.follow_ups)):
                result = self._turn(assignment, prompt, again=number > 0)
                output += result.data
                if flag := _how_it_ended(result, assignment):
                    break
        except Fault as error:
            fault = error
        trajectory = self._read(assignment, output)
        return Work(trajectory, frozenset([flag] if flag else []), fault)

    def _turn(self, assignment: Assignment, prompt: str, *, again: bool) -> Result:
        shell, config = assignment.shell, claude_code.config_folder(assignment.home)
        argv = [
            self.program.command,
            *claude_code.arguments(assignment, self._cli_model, self._effort),
            *("--max-turns", str(self._settings.max_steps), *["--continue"] * again),
        ]
        env = claude_code.variables(self._cli_model, config)
        env |= claude_code.listing_variables(assignment.task)
        env |= account_variables(self.secrets[0], self._settings)
        unset = [name for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL") if name not in env]
        script = f"unset {claude_code.DETOURS} {' '.join(unset)}\nexec {shlex.join(argv)}"

        def is_late() -> bool:
            if late := time.monotonic() > shell.deadline:
                shell.at_deadline()
            return late

        return supervise(shell, Launch(script, env), prompt, is_late)

    def _read(self, assignment: Assignment, output: bytes) -> Trajectory:
        write_atomically(assignment.logs / "output.txt", output)
        files: dict[str, bytes] = {}
        with suppress(Fault):
            folder = f"{claude_code.config_folder(assignment.home)}/projects"
            files = assignment.shell.as_root().download(folder, LOG_LIMIT)
        sessions = [decode(files[name]) for name in sorted(files) if name.endswith(".jsonl")]
        found = read_claude_code(decode(output), sessions, prompt=assignment.task.instruction)
        found.agent = AgentInfo(name=self.name, version=found.agent.version, model_name=self.model)
        threads = [found, *(found.subagent_trajectories or ())]
        calls = [step.metrics for each in threads for step in each.steps if step.metrics]
        # The CLI also prints a cost, which is what an API key would have paid.
        found.final_metrics = metrics = FinalMetrics(
            total_prompt_tokens=total(each.prompt_tokens for each in calls),
            total_completion_tokens=total(each.completion_tokens for each in calls),
            total_cached_tokens=total(each.cached_tokens for each in calls),
            total_steps=len(found.steps),
        )
        self._meter.count(
            (metrics.total_prompt_tokens or 0) + (metrics.total_completion_tokens or 0)
        )
        return found


def _how_it_ended(result: Result, assignment: Assignment) -> Flag | None:
    """Raises the ``Fault`` that keeps the trial from a verdict, if there is one."""
    events = parse_lines(result.output).events
    if not (start := next((each for each in events if each.get("subtype") == "init"), None)):
        raise Fault(ErrorKind.SETUP, f"claude-code did not start: {result.output[-300:]}")
    wanted = [posixpath.basename(posixpath.dirname(each.path)) for each in assignment.skills]
    offered = start.get("skills")
    if isinstance(offered, list) and not assignment.task.query:
        require_same(map(str, offered), wanted, "Claude Code skips a nested skill")
    for server in as_objects(start.get("mcp_servers")):
        if server.get("status") == "failed":
            raise Fault(ErrorKind.SETUP, f"the MCP server '{server.get('name')}' did not start")
    if any(each.get("subtype") == "error_max_turns" for each in events):
        return Flag.STEP_LIMIT
    try:
        raise_final_error(events)
    except ContextFull:
        return Flag.CONTEXT_FULL
    if result.timed_out:
        return Flag.TIMED_OUT
    return Flag.AGENT_CRASHED if result.exit_code else None
