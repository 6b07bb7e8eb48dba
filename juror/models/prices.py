"""What tokens cost: the user's own prices first, then litellm's list."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, ValidationError

from juror.errors import JurorError, explain
from juror.models import catalogue
from juror.models.endpoints import RESPONSES_PREFIX
from juror.models.tokens import Tokens
from juror.settings import SETTINGS_FILE

_MILLION = 1e6
_LISTED_AS = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cached": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
    "cache_write_1h": "cache_creation_input_token_cost_above_1hr",
}
_LONG_PROMPT = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")


class Rates(BaseModel):
    """Dollars per million tokens. A cache rate that is not given is the input rate."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None
    cache_write_1h: NonNegativeFloat | None = None

    def cost(self, tokens: Tokens) -> float:
        cached = self.input if self.cached is None else self.cached
        write = self.input if self.cache_write is None else self.cache_write
        write_1h = write if self.cache_write_1h is None else self.cache_write_1h
        return (
            max(0, tokens.input - tokens.cached - tokens.cache_write) * self.input
            + tokens.cached * cached
            + (tokens.cache_write - tokens.cache_write_1h) * write
            + tokens.cache_write_1h * write_1h
            + tokens.output * self.output
        ) / _MILLION


@dataclass(frozen=True)
class Price:
    #: Rates by the prompt length above which they apply to the whole call; 0 is always there.
    tiers: Mapping[int, Rates]
    #: The user gave it, so it holds even where the provider sends a bill.
    own: bool = False

    def cost(self, tokens: Tokens) -> float:
        tier = max((size for size in self.tiers if tokens.input > size), default=0)
        return self.tiers[tier].cost(tokens)


def find_price(model: str, own: Mapping[str, Mapping[str, float]]) -> Price | None:
    """``own`` is the ``prices`` setting, where the provider's prefix may be left out."""
    checked = {
        name.replace(RESPONSES_PREFIX, "", 1): _own_rates(name, table)
        for name, table in own.items()
    }
    for name in (model, model.partition("/")[2]):
        if name in checked:
            return Price({0: checked[name]}, own=True)
    return _listed(catalogue.look_up(model))


def ask_for_price(model: str) -> str:
    return (
        f"the price of {model} is not known, so --budget cannot be kept. Give it in "
        f'{SETTINGS_FILE}, in dollars per million tokens:\n\n[prices."{model}"]\n'
        "input = 3.0\noutput = 15.0"
    )


def _own_rates(name: str, table: Mapping[str, float]) -> Rates:
    try:
        return Rates.model_validate({key.lower().replace("-", "_"): table[key] for key in table})
    except ValidationError as error:
        raise JurorError(
            f'{SETTINGS_FILE}: [prices."{name}"]: {explain(error)}. '
            f"The keys are {', '.join(Rates.model_fields)}."
        ) from error


def _listed(entry: Mapping[str, Any]) -> Price | None:
    def rates(suffix: str) -> dict[str, float]:
        found = {rate: entry.get(key + suffix) for rate, key in _LISTED_AS.items()}
        return {rate: value * _MILLION for rate, value in found.items() if value is not None}

    base = rates("")
    if not {"input", "output"} <= base.keys():
        return None
    tiers = {0: Rates(**base)}
    for match in filter(None, map(_LONG_PROMPT.fullmatch, entry)):
        tiers[int(match[2]) * 1000] = Rates(**base | rates(match[1]))
    return Price(tiers)
