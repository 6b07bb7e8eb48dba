"""Every agent by name. Modules are imported on use, so no agent pays for another's libraries."""

import difflib
import importlib
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from juror.agents.base import Agent
from juror.errors import JurorError
from juror.models.meter import Meter
from juror.settings import Settings

#: Each path names a class or function. It is given ``settings`` and ``meter`` if it asks for them.
AGENTS = {
    "builtin": "juror.agents.builtin:Builtin",
    "claude-code": "juror.agents.claude_code:ClaudeCode",
    "codex": "juror.agents.codex:Codex",
    "command": "juror.agents.command:Command",
    "nop": "juror.agents.nop:Nop",
    "oracle": "juror.agents.oracle:Oracle",
    "reader": "juror.agents.reader:Reader",
}


@contextmanager
def open_agent(settings: Settings, meter: Meter) -> Iterator[Agent]:
    """The configured agent, ready for a whole run."""
    path = AGENTS.get(settings.agent.lower().replace("_", "-"))
    if path is None:
        close = difflib.get_close_matches(settings.agent, list(AGENTS), n=1)
        raise JurorError(f"unknown agent '{settings.agent}'. {close}")
    module, _, name = path.partition(":")
    factory = getattr(importlib.import_module(module), name)
    wanted = inspect.signature(factory).parameters
    offered = {"settings": settings, "meter": meter}
    yield cast(Agent, factory(**{key: offered[key] for key in offered if key in wanted}))


def diagnose(settings: Settings) -> list[tuple[str, bool, str]]:
    """For ``juror doctor``: each need of the configured agent, whether it is met, and how."""
    try:
        with open_agent(settings, Meter(settings.budget)) as agent:
            return [("agent", True, f"{agent.name} with {agent.model or 'no model'}")]
    except JurorError as error:
        return [("agent", False, str(error))]
