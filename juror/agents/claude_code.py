"""Anthropic's Claude Code CLI."""

import json
import posixpath
import shlex

from juror.agents.base import Assignment, OfferedSkill
from juror.agents.common import chosen_effort, native_endpoint
from juror.agents.hosted.agent import GatewayAccess, HostedAgent, Logs
from juror.agents.hosted.offers import listed_names, require_same, require_whole, texts_after
from juror.agents.hosted.process import Launch
from juror.agents.hosted.programs import Package, find_program
from juror.agents.registry import NATIVE_MODELS
from juror.models.account import REQUEST_TIMEOUT
from juror.models.gateway.requests import RelayedRequest
from juror.models.meter import Meter
from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.shell import INTERNAL_TIMEOUT
from juror.settings import Settings
from juror.skills.frontmatter import split_frontmatter
from juror.tasks.model import McpServer, Task
from juror.trajectories.atif import Trajectory
from juror.trajectories.logs.claude_code import read_claude_code

PACKAGE = Package("claude-agent-sdk", "0.2.205", "claude_agent_sdk/_bundled", "claude")
EFFORTS = ("low", "medium", "high", "xhigh", "max")
_LISTING = "The following skills are available for use with the Skill tool:"
#: By default the list ends at about 8,000 characters, and later skills get no description.
_LISTING_CHARACTERS = 1_000_000

#: The two skills that are left when the bundled ones are switched off.
_NO_BUILT_INS = {
    "enabledPlugins": {"cc-plugin-plugin-authoring@builtin": False},
    "skillOverrides": {"doctor": "off"},
}
_SWITCHES = (
    "IS_SANDBOX",
    "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
)
#: Set by an image, each would make the CLI use another account or provider.
DETOURS = "ANTHROPIC_AUTH_TOKEN ${!CLAUDE_CODE_USE_@}"


class ClaudeCode(HostedAgent):
    name = "claude-code"
    listing_marker = _LISTING
    takes_follow_ups = True
    mcp_transports = ("stdio", "http", "sse")

    def __init__(self, settings: Settings, meter: Meter) -> None:
        super().__init__(settings, meter, native_endpoint(settings, NATIVE_MODELS[self.name]))
        self._effort = chosen_effort(settings, EFFORTS)
        self.program = find_program(PACKAGE, settings)
        self.version = self.program.version

    def skills_folder(self, home: str) -> str:
        return f"{config_folder(home)}/skills"

    def log_folder(self, home: str) -> str:
        return f"{config_folder(home)}/projects"

    def launch(self, assignment: Assignment, access: GatewayAccess, *, follow_up: bool) -> Launch:
        assert self.program
        argv = [self.program.command, *arguments(assignment, access.model, self._effort)]
        argv += ["--continue"] if follow_up else []
        wait = min(self._settings.provider_wait + REQUEST_TIMEOUT, 1e6)
        env = variables(access.model, config_folder(assignment.home)) | {
            **listing_variables(assignment.task),
            "ANTHROPIC_BASE_URL": access.origin,
            "ANTHROPIC_API_KEY": access.token,
            "API_TIMEOUT_MS": str(int(wait) * 1000),
        }
        return Launch(f"unset CLAUDE_CODE_OAUTH_TOKEN {DETOURS}\nexec {shlex.join(argv)}", env)

    def check_offer(self, assignment: Assignment, request: RelayedRequest) -> None:
        listing = "\n".join(texts_after(_LISTING, request))
        offered = listed_names(listing, assignment.skills)
        skills = [(posixpath.basename(posixpath.dirname(s.path)), s) for s in assignment.skills]
        require_same(
            offered,
            (n for n, skill in skills if n in offered or not _waits_for_a_path(skill, assignment)),
            "Claude Code skips a nested skill, and one with disable-model-invocation",
        )
        lines = listing.splitlines()
        require_whole((n for n, s in skills if s.description and f"- {n}" in lines), "Claude Code")
        tools = [str(tool.get("name")) for tool in request.body.get("tools") or ()]
        for server in assignment.task.mcp_servers:
            if not any(name.startswith(f"mcp__{server.name}__") for name in tools):
                raise Fault(ErrorKind.SETUP, f"the MCP server '{server.name}' offered no tool")

    def read(self, logs: Logs, prompt: str) -> Trajectory:
        return read_claude_code(logs.output, logs.ending(".jsonl"), prompt=prompt)


def arguments(assignment: Assignment, model: str, effort: str | None) -> list[str]:
    servers = {each.name: _mcp_entry(each) for each in assignment.task.mcp_servers}
    return [
        *("--print", "--verbose", "--output-format", "stream-json"),
        *("--permission-mode", "bypassPermissions", "--strict-mcp-config"),
        *("--tools", "Bash,Read,Write,Edit,Glob,Grep,Skill,Agent"),
        *(("--mcp-config", json.dumps({"mcpServers": servers})) if servers else ()),
        *("--settings", json.dumps(_NO_BUILT_INS), "--model", model),
        *(("--effort", effort) if effort else ()),
    ]


def variables(model: str, config: str) -> dict[str, str]:
    return {
        **dict.fromkeys(_SWITCHES, "1"),
        # A skill may ask for a model of its own, but a run compares trials of one model.
        **{f"ANTHROPIC_DEFAULT_{name}_MODEL": model for name in ("HAIKU", "SONNET", "OPUS")},
        "CLAUDE_CODE_SUBAGENT_MODEL": model,
        "CLAUDE_CONFIG_DIR": config,
    }


def listing_variables(task: Task) -> dict[str, str]:
    """A test of triggering keeps the CLI's own limit on its list of skills."""
    return {} if task.query else {"SLASH_COMMAND_TOOL_CHAR_BUDGET": str(_LISTING_CHARACTERS)}


def _mcp_entry(server: McpServer) -> dict[str, object]:
    if server.command:
        return {"command": server.command[0], "args": server.command[1:], "env": server.env}
    return {"type": server.transport, "url": server.url, "headers": server.headers}


def _waits_for_a_path(skill: OfferedSkill, assignment: Assignment) -> bool:
    """Claude Code offers a skill with ``paths`` only once the agent touches a matching file."""
    text = assignment.shell.as_root().run(
        f"cat {shlex.quote(skill.path)}", timeout=INTERNAL_TIMEOUT
    )
    lines = text.data.decode("utf-8-sig", errors="replace").splitlines()
    frontmatter, _ = split_frontmatter("\n".join(lines))
    return bool(frontmatter.get("paths")) and frontmatter.get("disable-model-invocation") != "true"


def config_folder(home: str) -> str:
    return posixpath.join(home, ".claude")
