"""The plan's token, and what the CLI's output says about a call that was made with it."""

import os
import re

from juror.errors import JurorError
from juror.models.base import ContextFull
from juror.outcomes import ErrorKind, Fault
from juror.settings import Settings
from juror.trajectories.logs.endings import final_error
from juror.trajectories.logs.events import Event

VARIABLE = "CLAUDE_CODE_OAUTH_TOKEN"
_QUOTA = re.compile(r"(?i)\b429\b|usage limit|hit your .*limit|limit reached|rate.limit")
_SIGN_IN = re.compile(r"(?i)\b40[13]\b|authenticat|/login")


def read_token() -> str:
    """From its variable alone. A stored login is never read."""
    token = os.getenv(VARIABLE, "").strip()
    if not re.fullmatch(r"[!-~]{20,}", token):
        raise JurorError(
            f"--subscription: run `claude setup-token`, and put the token in {VARIABLE}."
        )
    return token


def plan_model(name: str) -> str | None:
    """The CLI's name for a model; ``None`` if it is another provider's."""
    provider, _, model = name.rpartition("/")
    return (
        model if provider.lower() == "anthropic" or (not provider and "claude" in model) else None
    )


def account_variables(token: str, settings: Settings) -> dict[str, str]:
    base = (
        {"ANTHROPIC_BASE_URL": settings.api_base.removesuffix("/v1")} if settings.api_base else {}
    )
    return {VARIABLE: token, "CLAUDE_CODE_MAX_RETRIES": "3", **base}


def raise_final_error(events: list[Event]) -> None:
    """Raises ``ContextFull`` or a ``Fault`` if the output ends in a failed call."""
    if not (error := final_error(events)):
        return
    if "too long" in error.lower():
        raise ContextFull(error)
    if _QUOTA.search(error):
        raise Fault(ErrorKind.CREDENTIALS, f"your plan's quota is used up for now ({error[:200]})")
    if _SIGN_IN.search(error):
        raise Fault(ErrorKind.CREDENTIALS, f"the token in {VARIABLE} was refused ({error[:200]})")
    raise Fault(ErrorKind.PROVIDER, error[:500])
