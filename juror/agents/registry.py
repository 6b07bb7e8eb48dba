"""Every agent by name. Modules are imported on use, so no agent pays for another's libraries."""

import difflib
import inspect
import pkgutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from juror.agents.base import Agent
from juror.agents.plugin import CountingClient, Plugin, load_factory
from juror.errors import JurorError
from juror.models.base import ModelClient
from juror.models.meter import Meter
from juror.settings import Settings

#: Each path names a class or function. It is given those of ``settings``, ``meter`` and
#: ``client`` (the run's model) that it has parameters for.
AGENTS = {
    "builtin": "juror.agents.builtin:Builtin",
    "claude-code": "juror.agents.claude_code:ClaudeCode",
    "codex": "juror.agents.codex:Codex",
    "command": "juror.agents.command:Command",
    "nop": "juror.agents.nop:Nop",
    "oracle": "juror.agents.oracle:Oracle",
    "reader": "juror.agents.reader:Reader",
}
_ON_PLAN = "juror.agents.subscription.agent:ClaudeCodeOnPlan"
_WITHOUT_MODEL = ("nop", "oracle", "reader")
#: The CLIs that speak one provider's protocol, each with a model of that provider.
NATIVE_MODELS = {"claude-code": "anthropic/claude-sonnet-5-5", "codex": "openai/gpt-5.5"}


def uses_model(agent: str) -> bool:
    return _spelled(agent) not in _WITHOUT_MODEL


def can_use_its_model(settings: Settings) -> bool:
    """Whether the agent speaks the model's protocol. Opening the agent reports any other fault."""
    from juror.agents.common import WrongProvider, native_endpoint

    try:
        example = NATIVE_MODELS.get(_spelled(settings.agent))
        if example and not settings.subscription:
            native_endpoint(settings, example)
    except JurorError as error:
        return not isinstance(error, WrongProvider)
    return True


@contextmanager
def open_agent(settings: Settings, meter: Meter) -> Iterator[Agent]:
    """The configured agent, ready for a whole run."""
    name = settings.agent
    own = ":" in name
    if settings.subscription and _spelled(name) != "claude-code":
        raise JurorError("--subscription works only with --agent claude-code.")
    if own:
        factory = load_factory(name)
    else:
        factory = pkgutil.resolve_name(_ON_PLAN if settings.subscription else _path_of(name))
    signature = inspect.signature(factory)
    offered: dict[str, object] = {"settings": settings, "meter": meter}
    client = None
    if "client" in signature.parameters:
        offered["client"] = client = CountingClient(_client(settings, meter))
    arguments = {key: value for key, value in offered.items() if key in signature.parameters}
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise JurorError(
            f"agent '{name}' may ask only for settings and client: {error}."
        ) from error
    with ExitStack() as stack:
        agent: Any = factory(**arguments)
        if isinstance(agent, AbstractContextManager):
            agent = stack.enter_context(agent)
        yield Plugin(name, agent, settings.model, client) if own else agent


def diagnose(settings: Settings) -> list[tuple[str, bool, str]]:
    """For ``juror doctor``: each need of the configured agent, whether it is met, and how."""
    try:
        with open_agent(settings, Meter(settings.budget)) as agent:
            found = [("agent", True, f"{agent.name} with {agent.model or 'no model'}")]
            if program := getattr(agent, "program", None):
                found.append(("agent's CLI", True, program.describe()))
    except JurorError as error:
        return [("agent", False, str(error))]
    if not (agent.scripted or settings.subscription):
        try:
            with open_agent(settings, Meter(limit=1)):  # Only a budget asks for the price.
                pass
        except JurorError as error:
            found.append(("price", False, str(error)))
    return found


def _client(settings: Settings, meter: Meter) -> ModelClient:
    from juror.agents.common import required_model
    from juror.models.client import connect

    effort = settings.reasoning_effort and settings.reasoning_effort.lower()
    return connect(required_model(settings), settings, meter=meter, reasoning_effort=effort)


def _spelled(name: str) -> str:
    return name.lower().replace("_", "-")


def _path_of(name: str) -> str:
    if path := AGENTS.get(_spelled(name)):
        return path
    close = difflib.get_close_matches(name, list(AGENTS), n=1)
    hint = f"Did you mean '{close[0]}'?" if close else f"Choose one of: {', '.join(AGENTS)}."
    raise JurorError(f"unknown agent '{name}'. {hint} For your own, give module:Name.")
