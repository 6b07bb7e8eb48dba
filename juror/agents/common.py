"""What the agents that use a model have in common."""

from collections.abc import Sequence

from juror.errors import JurorError
from juror.models.base import Usage
from juror.models.endpoints import Endpoint, find_endpoint
from juror.outcomes import ErrorKind, Fault
from juror.settings import SETTINGS_FILE, Settings
from juror.trajectories.atif import FinalMetrics, total


class WrongProvider(JurorError):
    """An agent's CLI does not speak the protocol of the model's provider."""


def required_model(settings: Settings, example: str = "openai/gpt-5.5") -> str:
    if not settings.model:
        key = f"{example.partition('/')[0].upper()}_API_KEY"
        raise JurorError(
            f"the {settings.agent} agent needs a model. Give --model (such as {example}, with "
            f"{key} set), or set JUROR_MODEL or `model` in {SETTINGS_FILE}. For a server of your "
            "own, add --api-base. To try juror without a model, use --agent reader."
        )
    return settings.model


def native_endpoint(settings: Settings, example: str) -> Endpoint:
    """The model of a CLI that speaks only the protocol of the provider in ``example``."""
    provider = example.partition("/")[0]
    endpoint = find_endpoint(required_model(settings, example), settings.api_base, assume=provider)
    if endpoint.provider != provider and endpoint.api_base is None:
        raise WrongProvider(
            f"the {settings.agent} agent cannot talk to {endpoint.provider}. Choose a model such "
            f"as {example}, or give an --api-base that speaks {provider}'s protocol."
        )
    return endpoint


def chosen_effort(settings: Settings, known: Sequence[str]) -> str | None:
    effort = (settings.reasoning_effort or "").lower() or None
    if effort and effort not in known:
        raise JurorError(
            f"the {settings.agent} agent has no reasoning effort '{effort}'. "
            f"Choose one of: {', '.join(known)}."
        )
    return effort


def final_metrics(calls: Sequence[Usage], steps: int) -> FinalMetrics:
    return FinalMetrics(
        total_prompt_tokens=total(call.tokens_in for call in calls),
        total_completion_tokens=total(call.tokens_out for call in calls),
        total_cached_tokens=total(call.tokens_cached for call in calls),
        total_cost_usd=total(call.cost_usd for call in calls),
        total_steps=steps,
    )


def stall_fault(silence: float, time_limit: float) -> Fault | None:
    """A time-out is the provider's doing if one silent call took most of the agent's time."""
    if silence <= time_limit / 2:
        return None
    return Fault(
        ErrorKind.PROVIDER,
        f"the provider was silent for {silence:.0f} s, and the agent had {time_limit:.0f} s in all",
    )
