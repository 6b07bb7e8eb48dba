"""Any other CLI, as the ``[command]`` table of ``juror.toml`` describes it."""

import json
import posixpath
import shlex
import uuid
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from juror.agents.base import Assignment
from juror.agents.common import required_model
from juror.agents.hosted.agent import GatewayAccess, HostedAgent, Logs
from juror.agents.hosted.offers import require_same
from juror.agents.hosted.process import Launch
from juror.agents.hosted.programs import MOUNT, Provided
from juror.errors import JurorError, explain
from juror.models.endpoints import find_endpoint
from juror.models.gateway.requests import RelayedRequest
from juror.models.meter import Meter
from juror.settings import SETTINGS_FILE, Settings
from juror.trajectories.atif import AgentInfo, Trajectory
from juror.trajectories.logs.claude_code import read_claude_code
from juror.trajectories.logs.codex import read_codex

_FOLDER = "/tmp/juror-agent"
_FINAL_WORDS = 10_000


class _Description(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    run: str = Field(pattern=r"\S")
    name: str = Field(default="command", min_length=1)
    version: str | None = None
    #: Where the CLI looks for skills.
    skills: str = Field(default="~/.agents/skills", pattern=r"^~?/[^/]")
    env: dict[str, str] = {}
    #: Where its trajectory comes from: its requests, or output in another CLI's format.
    log: Literal["gateway", "claude-code", "codex"] = "gateway"
    #: False for a CLI that does not name the skills in its first request.
    lists_skills: bool = True


class Command(HostedAgent):
    def __init__(self, settings: Settings, meter: Meter) -> None:
        self._cli = _describe(settings)
        self.name = self._cli.name
        endpoint = find_endpoint(required_model(settings), settings.api_base)
        if endpoint.scrub(table := self._cli.model_dump_json()) != table:
            raise JurorError(
                f"{SETTINGS_FILE}: [command] holds the key, and is stored with the run. "
                "Use $JUROR_TOKEN in its place."
            )
        super().__init__(settings, meter, endpoint)
        if settings.agent_path:
            self.program = Provided(settings.agent_path, settings.cache_dir)
        given = self._cli.version or settings.agent_version
        self.version = given or (self.program.version if self.program else "unknown")

    def skills_folder(self, home: str) -> str:
        folder = self._cli.skills
        return posixpath.normpath(posixpath.join(home, folder.removeprefix("~/")))

    def log_folder(self, home: str) -> str:
        return f"{_FOLDER}/logs"

    def launch(self, assignment: Assignment, access: GatewayAccess, *, follow_up: bool) -> Launch:
        env = {
            "JUROR_BASE_URL": access.origin,
            "JUROR_TOKEN": access.token,
            "JUROR_MODEL": access.model,
            "JUROR_REASONING_EFFORT": self._settings.reasoning_effort or "",
            "JUROR_SEED": str(assignment.seed),
            "JUROR_SKILLS": self.skills_folder(assignment.home),
            "JUROR_PROMPT_FILE": f"{_FOLDER}/prompt.md",
            "JUROR_LOGS": self.log_folder(assignment.home),
            "OPENAI_BASE_URL": f"{access.origin}/v1",
            "ANTHROPIC_BASE_URL": access.origin,
            "GOOGLE_GEMINI_BASE_URL": access.origin,
            **{f"{name}_API_KEY": access.token for name in ("OPENAI", "ANTHROPIC", "GEMINI")},
        }
        script = 'mkdir -p "$JUROR_LOGS" && cat >"$JUROR_PROMPT_FILE" || exit\n'
        if self.program:
            script += f'export PATH="{MOUNT}:{MOUNT}/bin:$PATH"\n'
        script += f'exec bash -c {shlex.quote(self._cli.run)} <"$JUROR_PROMPT_FILE"'
        return Launch(script, env | self._cli.env)

    def check_offer(self, assignment: Assignment, request: RelayedRequest) -> None:
        """With no known form of listing, only a missing skill can be noticed."""
        sent = json.dumps(request.body, ensure_ascii=False)
        wanted = assignment.skills if self._cli.lists_skills else ()
        named = [
            skill.name
            for skill in wanted
            if skill.name in sent or posixpath.basename(posixpath.dirname(skill.path)) in sent
        ]
        hint = f"check `skills` under [command] in {SETTINGS_FILE}, or set lists_skills = false"
        require_same(named, (skill.name for skill in wanted), hint)

    def read(self, logs: Logs, prompt: str) -> Trajectory:
        if self._cli.log != "gateway":
            reader = read_codex if self._cli.log == "codex" else read_claude_code
            return reader(logs.output, logs.ending(".jsonl"), prompt=prompt)
        transcript = logs.transcript
        if not transcript.steps:
            transcript.say("user", prompt)
        # No request repeats the last answer, but the CLI prints it.
        transcript.say("agent", logs.output.strip()[-_FINAL_WORDS:])
        return Trajectory(
            session_id=str(uuid.uuid4()),
            agent=AgentInfo(name=self.name, version=self.version),
            steps=transcript.steps,
        )


def _describe(settings: Settings) -> _Description:
    if not settings.command:
        raise JurorError(
            f"--agent command needs a [command] table in {SETTINGS_FILE}, such as:\n\n"
            "[command]\nrun = 'my-agent --model \"$JUROR_MODEL\"'"
        )
    table = {key.lower().replace("-", "_"): value for key, value in settings.command.items()}
    try:
        return _Description.model_validate(table)
    except ValidationError as error:
        raise JurorError(
            f"{SETTINGS_FILE}: [command]: {explain(error)}. "
            f"The keys are {', '.join(_Description.model_fields)}."
        ) from error
