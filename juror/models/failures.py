"""What a provider's error means, whichever protocol or library it came through."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from enum import Enum, auto

_DETAIL_LIMIT = 400


class Cause(Enum):
    #: A 5xx, a lost connection, a cut stream or a reply that is not one.
    OUTAGE = auto()
    RATE_LIMIT = auto()
    #: A bad key, no credit or no such model: every later call would fail too.
    ACCESS = auto()
    CONTEXT_FULL = auto()
    REFUSED = auto()
    #: A parameter that the model does not take, such as tools or a reasoning effort.
    UNSUPPORTED = auto()
    #: The provider will not take this request, for some other reason.
    REJECTED = auto()


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


_NO_CREDIT = _any_of(
    "insufficient_quota",
    "billing_error",
    "billing_hard_limit",
    "credit balance is too low",
    "reached your specified .{0,20}usage limits",
)
_NO_ACCESS = _any_of(
    "authentication_?error",
    "permission_error",
    "invalid_api_key",
    "api key not valid",
    "model_not_found",
    "invalid model",
    "not a valid model",
)
_TOO_LONG = _any_of(
    "context_length_exceeded",
    "ContextWindowExceeded",
    "request_too_large",
    "(prompt|input) is too long",
    "maximum (context|prompt) length",
    "longer than the model.{0,3}s context length",
    "exceeded model token limit",
    "input token count .{0,20}exceeds",
    "exceeds? .{0,30}context (window|length|limit|size)",
)
_REFUSED = _any_of(
    "content_?policy_?violation",
    r"content_filter\b",  # Not Azure's `content_filter_results`, which every reply has.
    "invalid_prompt",
    r"(cyber|bio|misalignment)_policy",
)
_UNSUPPORTED = _any_of(
    "unsupported_?(param|value)",
    "reasoning.effort",
    r"\beffort\b",
    "not support (tools|function)",
    "enable-auto-tool-choice",
)


class Failure(Exception):
    """One request that brought no answer."""

    def __init__(self, cause: Cause, detail: str, retry_after: float | None = None) -> None:
        super().__init__(" ".join(detail.split())[:_DETAIL_LIMIT])
        self.cause = cause
        self.retry_after = retry_after

    @property
    def passing(self) -> bool:
        """Whether the same request may succeed later."""
        return self.cause in (Cause.OUTAGE, Cause.RATE_LIMIT)


def classify(status: int | None, text: str, headers: Mapping[str, str] | None = None) -> Failure:
    """``status`` is ``None`` for an error that came inside a reply. Scrub ``text`` first."""
    headers = {name.lower(): value for name, value in (headers or {}).items()}
    detail = f"HTTP {status}: {text}" if status else text
    return Failure(_cause(status, text), detail, _retry_after(headers))


def _cause(status: int | None, text: str) -> Cause:
    # OpenAI says "no credit" with a 429, and Anthropic with a 400.
    if status in (401, 402) or _NO_CREDIT.search(text):
        return Cause.ACCESS
    # Groq says "too many tokens a minute" with a 413.
    if status == 429 or (status in (None, 413) and "rate_limit" in text):
        return Cause.RATE_LIMIT
    if status == 413 or _TOO_LONG.search(text):
        return Cause.CONTEXT_FULL
    if (status or 0) < 500 and _REFUSED.search(text):
        return Cause.REFUSED
    if status in (403, 404, 405) or 300 <= (status or 0) < 400 or _NO_ACCESS.search(text):
        return Cause.ACCESS
    if status is None or status in (408, 409) or not 400 <= status < 500:
        return Cause.OUTAGE
    return Cause.UNSUPPORTED if _UNSUPPORTED.search(text) else Cause.REJECTED


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(value := float(headers[name])) and value >= 0:
                return value / per_second
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
