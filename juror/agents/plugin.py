"""A user's own agent, written in Python and named by its import path."""

import threading
import uuid
from collections.abc import Callable, Sequence
from typing import Any

from pydantic import ValidationError

from juror.agents.base import Agent, Assignment, Work
from juror.errors import JurorError, explain
from juror.models.base import BadRequest, Completion, ContextFull, Message, ModelClient
from juror.outcomes import ErrorKind, Fault, Flag
from juror.plugins import load_object
from juror.sandboxes.base import Toolkit
from juror.trajectories.atif import Trajectory


def load_factory(path: str) -> Callable[..., object]:
    if not callable(factory := load_object(path, "agent")):
        name = path.rpartition(":")[2]
        raise JurorError(f"agent '{path}': {name} is neither a class nor a function.")
    return factory


class CountingClient:
    """The run's model, noting each call for the trial whose thread made it."""

    def __init__(self, client: ModelClient) -> None:
        self._client = client
        self._trial = threading.local()
        self.name = client.name

    def begin_trial(self) -> list[Completion]:
        """The list that this thread's completions are added to from now on."""
        calls: list[Completion] = []
        self._trial.calls = calls
        return calls

    def complete(self, messages: Sequence[Message], **options: Any) -> Completion:
        completion = self._client.complete(messages, **options)
        getattr(self._trial, "calls", []).append(completion)
        return completion


class Plugin(Agent):
    """Fills in what the user's object leaves out: all it must have is ``run``."""

    #: Only juror's own model-free agents may run outside a container.
    scripted = False

    def __init__(
        self, path: str, inner: Any, model: str | None, client: CountingClient | None
    ) -> None:
        if not callable(getattr(inner, "run", None)):
            raise JurorError(f"agent '{path}' has no run(assignment) method.")
        self._inner = inner
        self._client = client
        self.name = str(getattr(inner, "name", path))
        self.version = str(getattr(inner, "version", "unknown"))
        self.model = getattr(inner, "model", model)

    def skills_folder(self, home: str) -> str:
        return str(getattr(self._inner, "skills_folder", super().skills_folder)(home))

    def toolkits(self, architecture: str) -> Sequence[Toolkit]:
        return tuple(getattr(self._inner, "toolkits", super().toolkits)(architecture))

    def run(self, assignment: Assignment) -> Work:
        flags: set[Flag] = set()
        calls = self._client.begin_trial() if self._client else []
        account = None
        try:
            account = self._inner.run(assignment)
        except ContextFull:
            flags.add(Flag.CONTEXT_FULL)
        except BadRequest:
            flags.add(Flag.BAD_REQUEST)
        except TimeoutError:
            flags.add(Flag.TIMED_OUT)
        if isinstance(account, Work):
            return account
        if assignment.shell.seconds_left <= 0:
            flags.add(Flag.TIMED_OUT)
        trajectory = self._trajectory(account, assignment.task.instruction)
        fault = None
        # Its clock cannot be stopped for it, so such a time-out is not its own doing.
        if Flag.TIMED_OUT in flags and (waited := sum(call.waited for call in calls)):
            fault = Fault(ErrorKind.PROVIDER, f"faults took {waited:.0f} s of the agent's time")
        return Work(trajectory, frozenset(flags), fault)

    def _trajectory(self, account: object, instruction: str) -> Trajectory:
        """``account`` is an ATIF document, the agent's last words, or nothing."""
        if not isinstance(account, dict):
            said = [("user", instruction), ("agent", account or "")]
            steps = [{"step_id": n, "source": s, "message": m} for n, (s, m) in enumerate(said, 1)]
            account = {"steps": steps}
        agent = {"name": self.name, "version": self.version, "model_name": self.model}
        try:
            return Trajectory.model_validate(
                {"session_id": str(uuid.uuid4()), "agent": agent} | account
            )
        except ValidationError as error:
            raise JurorError(
                f"{self.name}: run() must return text or an ATIF dict: {explain(error)}."
            ) from error
