"""OpenAI's Codex CLI."""

import json
import posixpath
import re
import shlex
from pathlib import PurePosixPath

from juror.agents.base import Assignment
from juror.agents.common import chosen_effort, native_endpoint
from juror.agents.hosted.agent import GatewayAccess, HostedAgent, Logs
from juror.agents.hosted.offers import require_same, require_whole, texts_after
from juror.agents.hosted.process import Launch
from juror.agents.hosted.programs import Package, find_program
from juror.agents.registry import NATIVE_MODELS
from juror.models.account import REQUEST_TIMEOUT
from juror.models.gateway.requests import RelayedRequest
from juror.models.meter import Meter
from juror.settings import Settings
from juror.tasks.model import McpServer
from juror.trajectories.atif import Trajectory
from juror.trajectories.logs.codex import read_codex

_PACKAGE = Package("openai-codex-cli-bin", "0.169.0", "codex_cli_bin", "bin/codex")
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_LISTING = "<skills_instructions>"
_ENTRY = re.compile(r"^- .+?: (?P<description>.*?) ?\(file: (?P<path>.+)\)$", re.MULTILINE)
#: Codex cuts any description at about this length, however short the list.
_LONGEST_DESCRIPTION = 1000

_SETTINGS = {
    "model_provider": "juror",
    "model_providers.juror.name": "juror",
    "model_providers.juror.env_key": "JUROR_TOKEN",
    "model_providers.juror.wire_api": "responses",
    "model_providers.juror.stream_idle_timeout_ms": int(REQUEST_TIMEOUT * 1000),
    # A login shell would replace the PATH that the task's image sets.
    "allow_login_shell": False,
    # Subagents may be given other models and efforts, but a run compares trials of one.
    "agents.enabled": False,
    "analytics.enabled": False,
    "check_for_update_on_startup": False,
    "features.apps": False,
    "features.plugins": False,
    "feedback.enabled": False,
    "skills.bundled.enabled": False,
    # The most that it allows. By default a long list of skills gets shortened descriptions.
    "skills.max_context_tokens": 10_000,
    "web_search": "disabled",
}


class Codex(HostedAgent):
    name = "codex"
    listing_marker = _LISTING
    takes_follow_ups = True
    mcp_transports = ("stdio", "http")

    def __init__(self, settings: Settings, meter: Meter) -> None:
        super().__init__(settings, meter, native_endpoint(settings, NATIVE_MODELS[self.name]))
        self._effort = chosen_effort(settings, _EFFORTS)
        self.program = find_program(_PACKAGE, settings)
        self.version = self.program.version

    def log_folder(self, home: str) -> str:
        return f"{_codex_home(home)}/sessions"

    def launch(self, assignment: Assignment, access: GatewayAccess, *, follow_up: bool) -> Launch:
        assert self.program
        settings = _SETTINGS | {"model_providers.juror.base_url": f"{access.origin}/v1"}
        if assignment.task.query:  # A test of triggering keeps the CLI's own limit on its list.
            del settings["skills.max_context_tokens"]
        if self._effort:
            settings["model_reasoning_effort"] = self._effort
        argv = [self.program.command, "exec", "--json", "--skip-git-repo-check"]
        argv += ["--dangerously-bypass-approvals-and-sandbox", "--model", access.model]
        for key, value in settings.items():
            argv += ["-c", f"{key}={json.dumps(value)}"]
        config = "".join(
            f"[[skills.config]]\npath = {json.dumps(path, ensure_ascii=False)}\nenabled = false\n"
            for path in self._other_copies(assignment)
        )
        config += "".join(map(_mcp_table, assignment.task.mcp_servers))
        script = (
            f'mkdir -p "$CODEX_HOME" && printf %s {shlex.quote(config)} >"$CODEX_HOME/config.toml"'
        )
        ending = "resume --last -" if follow_up else "-"
        env = {"CODEX_HOME": _codex_home(assignment.home), "JUROR_TOKEN": access.token}
        return Launch(
            f"{script} && exec {shlex.join(argv)} {ending}", env | {"HOME": assignment.home}
        )

    def check_offer(self, assignment: Assignment, request: RelayedRequest) -> None:
        listing = "\n".join(texts_after(_LISTING, request))
        entries = [(_folder(e["path"]), e["description"]) for e in _ENTRY.finditer(listing)]
        require_same(
            (name for name, _ in entries),
            (_folder(skill.path) for skill in assignment.skills),
            "Codex skips a SKILL.md without valid frontmatter",
        )
        written = {_folder(skill.path): skill.description for skill in assignment.skills}
        require_whole((name for name, shown in entries if _is_cut(shown, written[name])), "Codex")

    def read(self, logs: Logs, prompt: str) -> Trajectory:
        return read_codex(logs.output, logs.ending(".jsonl"), prompt=prompt)

    def _other_copies(self, assignment: Assignment) -> list[str]:
        """Codex lists a skill once for each place that holds it, and tasks fill several."""
        workdir = PurePosixPath(assignment.shell.sandbox.workdir)
        roots = [self.skills_folder(assignment.home), "/etc/codex/skills"]
        roots += [
            str(p / d / "skills")
            for p in (workdir, *workdir.parents)
            for d in (".agents", ".codex")
        ]
        ours = " ".join(f"! -samefile {shlex.quote(skill.path)}" for skill in assignment.skills)
        script = f"find -L {shlex.join(roots)} -name SKILL.md {ours} -print0 2>/dev/null; :"
        found = assignment.shell.as_root().run_internal(script).split(b"\0")
        return sorted({posixpath.normpath(path.decode(errors="replace")) for path in found if path})


def _mcp_table(server: McpServer) -> str:
    """With ``required``, Codex does not start without the server."""

    def toml(value: object) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{toml(key)} = {toml(it)}" for key, it in value.items()) + "}"
        return json.dumps(value, ensure_ascii=False)

    keys: dict[str, object] = {"url": server.url, "http_headers": server.headers}
    if server.command:
        keys = {"command": server.command[0], "args": server.command[1:], "env": server.env}
    keys |= {"required": True, "startup_timeout_sec": 60}
    lines = (f"{key} = {toml(value)}\n" for key, value in keys.items())
    return f"[mcp_servers.{toml(server.name)}]\n{''.join(lines)}"


def _folder(path: str) -> str:
    return PurePosixPath(path).parent.name


def _is_cut(shown: str, description: str) -> bool:
    whole = " ".join(description.split())[:_LONGEST_DESCRIPTION]
    return len(shown) < len(whole) and whole.startswith(shown)


def _codex_home(home: str) -> str:
    """Beside the skills folder, where the agent's user can always write and no image has files."""
    return posixpath.join(home, ".agents", "codex")
