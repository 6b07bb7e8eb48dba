"""One trial of any CLI: open the gateway, run the CLI, keep its logs, and say how it ended."""

import json
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import httpx

from juror.agents.base import Agent, Assignment, Offer, Work
from juror.agents.common import final_metrics, stall_fault
from juror.agents.hosted.offers import read_offer
from juror.agents.hosted.process import LOG_LIMIT, Launch, supervise
from juror.agents.hosted.programs import Packaged, Provided
from juror.agents.hosted.transcript import Transcript
from juror.agents.hosted.tunnel import Tunnel
from juror.errors import JurorError
from juror.files import write_atomically
from juror.models.account import CONNECT_TIMEOUT, REQUEST_TIMEOUT, ModelAccount
from juror.models.endpoints import Endpoint
from juror.models.gateway.dialects import RESPONSES
from juror.models.gateway.requests import RelayedRequest
from juror.models.gateway.session import GatewaySession
from juror.models.meter import Meter
from juror.outcomes import ErrorKind, Fault, Flag
from juror.sandboxes.base import Toolkit
from juror.sandboxes.shell import Result
from juror.settings import Settings
from juror.trajectories.atif import AgentInfo, Trajectory

#: A CLI that exits after so long a silence has run into a time-out of its own.
_GAVE_UP_SEC = 30


@dataclass(frozen=True)
class GatewayAccess:
    """What a CLI needs to reach the model."""

    #: The gateway in the sandbox, without ``/v1``.
    origin: str
    token: str
    model: str


@dataclass
class Logs:
    output: str = ""
    #: The CLI's own log files, by relative path.
    files: Mapping[str, str] = field(default_factory=dict)
    #: The conversation as it passed through the gateway.
    transcript: Transcript = field(default_factory=Transcript)

    def ending(self, suffix: str) -> list[str]:
        return [self.files[name] for name in sorted(self.files) if name.endswith(suffix)]


class HostedAgent(Agent):
    """A CLI that runs in the sandbox and calls its model through the gateway."""

    scripted = False
    #: ``None`` for a CLI that the task's image holds.
    program: Packaged | Provided | None = None
    #: The words before the list of skills in its prompt; ``None`` if their form is not known.
    listing_marker: str | None = None

    def __init__(self, settings: Settings, meter: Meter, endpoint: Endpoint) -> None:
        if endpoint.url is None:
            raise JurorError(
                f"the {self.name} agent needs the address of {endpoint.provider}: give --api-base."
            )
        self.model = settings.model
        self._settings = settings
        self._account = ModelAccount.open(endpoint, settings, meter)
        self._http = httpx.Client(
            timeout=httpx.Timeout(REQUEST_TIMEOUT, connect=CONNECT_TIMEOUT),
            limits=httpx.Limits(max_connections=None),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def toolkits(self, architecture: str) -> Sequence[Toolkit]:
        return [self.program.toolkit(architecture)] if self.program else []

    @abstractmethod
    def launch(self, assignment: Assignment, access: GatewayAccess, *, follow_up: bool) -> Launch:
        """A follow-up continues the conversation. It comes only if ``takes_follow_ups`` is set."""

    @abstractmethod
    def log_folder(self, home: str) -> str:
        """Where the CLI writes the logs that are kept."""

    @abstractmethod
    def check_offer(self, assignment: Assignment, request: RelayedRequest) -> None:
        """Raise a ``Fault`` unless this first request offers exactly the condition's skills."""

    @abstractmethod
    def read(self, logs: Logs, prompt: str) -> Trajectory: ...

    def run(self, assignment: Assignment) -> Work:
        trial = _Trial(self, assignment)
        session = GatewaySession(self._account, self._http, self._settings.max_steps, trial.inspect)
        flag, fault = None, None
        try:
            flag = trial.work(session, self._account.endpoint.model)
        except Fault as error:
            fault = error
        finally:
            session.close()
        with suppress(Fault):  # Without the files, the CLI's output still gives a trajectory.
            trial.keep_files()

        call_log = session.call_log
        trajectory = self.read(trial.logs, assignment.task.instruction)
        said = trajectory.agent.version
        version = self.version if said in ("", "unknown") else said
        trajectory.agent = AgentInfo(name=self.name, version=version, model_name=self.model)
        trajectory.final_metrics = final_metrics(call_log.usages, len(trajectory.steps))
        trajectory.extra = (trajectory.extra or {}) | {
            "model_calls": call_log.answered,
            "unmetered_calls": call_log.unmetered,
            "provider_wait_seconds": round(call_log.lost, 1),
        }
        # A sandbox that broke afterwards does not turn the provider's fault into a verdict.
        if fault and fault.kind is ErrorKind.SANDBOX_BROKEN:
            fault = call_log.fault or fault
        return Work(
            trajectory, frozenset([flag] if flag else []), fault, call_log.lost, trial.offer
        )


class _Trial:
    def __init__(self, agent: HostedAgent, assignment: Assignment) -> None:
        self._agent = agent
        self._assignment = assignment
        self._time_limit = assignment.shell.seconds_left
        self._checked = False
        self.logs = Logs()
        self.offer: Offer | None = None

    def inspect(self, request: RelayedRequest) -> bool:
        """Requests without tools are asides, such as for a title, and list no skills."""
        self.logs.transcript.add(request)
        if not self._checked and (request.body.get("tools") or request.dialect is RESPONSES):
            self._checked = True
            self._save("first-request.json", json.dumps(request.body, indent=1).encode())
            self.offer = read_offer(request, self._agent.listing_marker, self._assignment.skills)
            # A test of triggering is about the list as the CLI makes it.
            if not self._assignment.task.query:
                self._agent.check_offer(self._assignment, request)
        return self._assignment.is_settled(self.logs.transcript.steps)

    def work(self, session: GatewaySession, model: str) -> Flag | None:
        """Raises the ``Fault`` that keeps the trial from a verdict, if there is one."""
        shell, call_log = self._assignment.shell, session.call_log
        with Tunnel(shell, session.serve) as tunnel:

            def must_stop() -> bool:
                late = not session.waiting and time.monotonic() > shell.deadline + call_log.lost
                if late:
                    shell.at_deadline()
                return late or call_log.over or tunnel.ended.is_set()

            access = GatewayAccess(f"http://127.0.0.1:{tunnel.port}", session.token, model)
            agent, task, output = self._agent, self._assignment.task, b""
            for number, prompt in enumerate((task.instruction, *task.follow_ups)):
                launch = agent.launch(self._assignment, access, follow_up=number > 0)
                result = supervise(shell, launch, prompt, must_stop)
                output += result.data
                if result.exit_code != 0 or call_log.over:
                    break
            result, relay_died = Result(result.exit_code, output), tunnel.ended.is_set()
            self.logs.output = result.output
            self._save("output.txt", result.data)
            session.examine_rejection(shell.cancelled)
            if fault := call_log.fault or tunnel.fault:
                raise fault
            return self._judge(session, result, relay_died)

    def keep_files(self) -> None:
        folder = self._agent.log_folder(self._assignment.home)
        files = self._assignment.shell.as_root().download(folder, LOG_LIMIT)
        self.logs.files = {name: data.decode(errors="replace") for name, data in files.items()}
        for name, data in files.items():
            with suppress(OSError):  # A name that this host cannot store.
                self._save(f"logs/{name}", data)

    def _judge(self, session: GatewaySession, result: Result, relay_died: bool) -> Flag | None:
        if session.call_log.flag or session.call_log.settled:
            return session.call_log.flag
        timed_out = result.timed_out and not relay_died
        if not timed_out and (session.waiting or session.silence > _GAVE_UP_SEC):
            raise Fault(ErrorKind.PROVIDER, "the agent gave up waiting for the provider")
        if timed_out and (fault := stall_fault(session.silence, self._time_limit)):
            raise fault
        if not (session.call_log.answered or (timed_out and self._checked)):
            said = session.denial or " ".join(result.output.split())[-300:]
            raise Fault(ErrorKind.SETUP, f"{self._agent.name} never reached the model: {said}")
        if timed_out:
            return Flag.TIMED_OUT
        if result.exit_code != 0 and session.denial:
            raise Fault(ErrorKind.SETUP, f"the gateway refused the last call: {session.denial}")
        return None if result.exit_code == 0 else Flag.AGENT_CRASHED

    def _save(self, name: str, data: bytes) -> None:
        write_atomically(self._assignment.logs / name, data)
