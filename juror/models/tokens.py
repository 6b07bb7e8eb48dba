"""Token counts, from the ``usage`` object of each protocol."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

#: Fewer than most text has, so that a guess errs on the side of the budget.
_BYTES_PER_TOKEN = 3
#: An image costs about as many tokens as this much text, however long its base64 is.
_IMAGE_BYTES = 6000
_BASE64 = re.compile(rb"[A-Za-z0-9+/]+")


@dataclass(frozen=True)
class Tokens:
    #: The whole prompt, with what was read from the cache or written to it.
    input: int
    #: Includes reasoning.
    output: int
    cached: int = 0
    cache_write: int = 0
    #: The part of ``cache_write`` that is kept for an hour, at a higher price.
    cache_write_1h: int = 0
    #: The provider's own bill in dollars, where it sends one.
    billed: float | None = None

    @classmethod
    def guess(cls, sent: bytes, bytes_received: int) -> "Tokens":
        size = len(_BASE64.sub(lambda run: run[0][:_IMAGE_BYTES], sent))
        return cls.of_text(size, bytes_received)

    @classmethod
    def of_text(cls, length_sent: int, length_received: int) -> "Tokens":
        return cls(length_sent // _BYTES_PER_TOKEN, length_received // _BYTES_PER_TOKEN)


#: What a request costs that was turned away.
NOTHING = Tokens(0, 0)


def from_chat(usage: Mapping[str, Any]) -> Tokens | None:
    """Chat Completions, with the keys that litellm adds for cache writes."""
    details = "prompt_tokens_details"
    return _if_reported(
        Tokens(
            input=_count(usage, "prompt_tokens"),
            output=_count(usage, "completion_tokens"),
            cached=_count(usage, details, "cached_tokens"),
            cache_write=_count(usage, details, "cache_write_tokens")
            or _count(usage, "cache_creation_input_tokens"),
            billed=_billed(usage),
        )
    )


def from_responses(usage: Mapping[str, Any]) -> Tokens | None:
    return _if_reported(
        Tokens(
            input=_count(usage, "input_tokens"),
            output=_count(usage, "output_tokens"),
            cached=_count(usage, "input_tokens_details", "cached_tokens"),
            cache_write=_count(usage, "input_tokens_details", "cache_write_tokens"),
            billed=_billed(usage),
        )
    )


def from_messages(usage: Mapping[str, Any]) -> Tokens | None:
    """Anthropic, unlike OpenAI, leaves cache reads and writes out of ``input_tokens``."""
    cached = _count(usage, "cache_read_input_tokens")
    written = _count(usage, "cache_creation_input_tokens")
    return _if_reported(
        Tokens(
            input=_count(usage, "input_tokens") + cached + written,
            output=_count(usage, "output_tokens"),
            cached=cached,
            cache_write=written,
            cache_write_1h=min(
                written, _count(usage, "cache_creation", "ephemeral_1h_input_tokens")
            ),
            billed=_billed(usage),
        )
    )


def from_gemini(usage: Mapping[str, Any]) -> Tokens | None:
    """Gemini leaves thinking out of its count of the answer."""
    return _if_reported(
        Tokens(
            input=_count(usage, "promptTokenCount") + _count(usage, "toolUsePromptTokenCount"),
            output=_count(usage, "candidatesTokenCount") + _count(usage, "thoughtsTokenCount"),
            cached=_count(usage, "cachedContentTokenCount"),
        )
    )


def _billed(usage: Mapping[str, Any]) -> float | None:
    """OpenRouter's bill. With the user's own provider key, ``cost`` is only its fee."""
    parts = [usage.get("cost")]
    if usage.get("is_byok"):
        details = usage.get("cost_details")
        parts.append(details.get("upstream_inference_cost") if isinstance(details, dict) else None)
    amounts = [part for part in parts if isinstance(part, int | float) and 0 <= part < math.inf]
    return sum(amounts) if len(amounts) == len(parts) else None


def _count(value: object, *keys: str) -> int:
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return max(0, value) if isinstance(value, int) else 0


def _if_reported(tokens: Tokens) -> Tokens | None:
    """No prompt is empty: servers that do not count say 0, and so does litellm for them."""
    return tokens if tokens.input else None
