"""What a provider's error means, whichever protocol or library it came through."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from enum import Enum, auto

_DETAIL_LIMIT = 400
#: Some daily quotas refill bit by bit. One that reopens within this many seconds is waited for.
_SHORT_WAIT = 60


class Cause(Enum):
    #: A 5xx, a lost connection, a cut stream or a reply that is not one.
    OUTAGE = auto()
    RATE_LIMIT = auto()
    #: A spend cap, a daily quota, or a request larger than a whole minute's allowance.
    QUOTA = auto()
    #: A bad key, no credit or no such model: every later call would fail too.
    ACCESS = auto()
    CONTEXT_FULL = auto()
    REFUSED = auto()
    #: A parameter that the model does not take, such as tools or a reasoning effort.
    UNSUPPORTED = auto()
    #: The provider could not parse the tool call that its model was writing.
    BAD_OUTPUT = auto()
    #: The error names a fault in the conversation's text, tool calls or images.
    BAD_CONTENT = auto()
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
_SPEND_CAP = _any_of(
    "spend_limit_(reached|exceeded)", "budget_exceeded", "budget has been exceeded"
)
#: Words that tell a quota from a rate limit, which have the same status.
_QUOTA = _any_of("per[ _-]?day", r"\bdaily\b", "spend(ing)? (cap|limit)", "request too large for")
_NO_ACCESS = _any_of(
    "authentication_?error",
    "permission_error",
    "invalid_api_key",
    "api key not valid",
    "model_not_found",
    "organization has been disabled",
    "invalid model",
    "not a valid model",
)
_TOO_LONG = _any_of(
    "context_length_exceeded",
    "ContextWindowExceeded",
    "request_too_large",
    "(prompt|input) (is )?too long",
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
#: Refusals that come with any status: Anthropic's, and OpenRouter's 403.
_MODERATED = _any_of(
    "blocked by content filtering", "requires moderation on", "flagged_input", "input was flagged"
)
_BAD_OUTPUT = _any_of("tool_use_failed", "(failed to parse|error parsing) tool call")
#: These too come with any status: llama.cpp says 500, and OpenRouter 404.
_NO_IMAGES = _any_of(
    "(support|accept) (image|vision|multi-?modal)",
    "(images?|image_url|image inputs?|vision) (is|are) (not|only) supported",
    "not a multi-?modal model",
    "missing data required for image",
)
_BAD_CONTENT = _any_of(
    "string_above_max_length",
    "string too long",
    "(no|lone|unpaired|invalid) (low |high )?surrogate",
    r"(tool_use|function|input\[\d+\])\.name.{0,40}(match pattern|at most \d+ char)",
    r"(tool_use\.input|\.arguments).{0,40}(valid|too long)",
    "invalid (tool.call|function) arguments",
    "could not process image",
    "image (exceeds|dimensions|does not match)",
    "image_parse_error",
    "invalid_image",
)
_UNSUPPORTED = _any_of(
    "unsupported_?(param|value)",
    "reasoning.effort",
    r"\beffort\b",
    "not support (tools|function)",
    "enable-auto-tool-choice",
)


#: Finish reasons which say that the provider broke off, not that the model was done.
BROKEN_FINISHES = {
    "error",
    "abort",
    "network_error",
    "insufficient_system_resource",
    "ERROR",
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
    "MISSING_THOUGHT_SIGNATURE",
    "TOO_MANY_TOOL_CALLS",
    "UNEXPECTED_TOOL_CALL",
}


class Failure(Exception):
    """One request that brought no answer."""

    def __init__(self, cause: Cause, detail: str, retry_after: float | None = None) -> None:
        super().__init__(" ".join(detail.split())[:_DETAIL_LIMIT])
        self.cause = cause
        self.retry_after = retry_after

    @property
    def passing(self) -> bool:
        """Whether the same request may succeed later."""
        if self.cause is Cause.QUOTA:
            return self.retry_after is not None and self.retry_after <= _SHORT_WAIT
        return self.cause in (Cause.OUTAGE, Cause.RATE_LIMIT)

    @property
    def ends_access(self) -> bool:
        """Whether other requests would fail too, until the user does something."""
        return self.cause in (Cause.ACCESS, Cause.QUOTA) and not self.passing

    @property
    def asks_for_responses(self) -> bool:
        """Whether the server says that this request belongs on OpenAI's Responses route."""
        said = re.search(r"v1/responses|responses (api|endpoint)", str(self), re.IGNORECASE)
        return bool(said) and not self.passing


def classify(status: int | None, text: str, headers: Mapping[str, str] | None = None) -> Failure:
    """``status`` is ``None`` for an error that came inside a reply. Scrub ``text`` first."""
    headers = {name.lower(): value for name, value in (headers or {}).items()}
    detail = f"HTTP {status}: {text}" if status else text
    return Failure(_cause(status, text), detail, _retry_after(headers))


def classify_error(error: object) -> Failure:
    """An error object inside a reply or a stream. Some hold the HTTP status as their code."""
    code = error.get("code") if isinstance(error, Mapping) else None
    return classify(code if isinstance(code, int) and code >= 400 else None, json.dumps(error))


def _cause(status: int | None, text: str) -> Cause:
    # These two come first because they quote the conversation, which may hold any words.
    if _BAD_OUTPUT.search(text):
        return Cause.BAD_OUTPUT
    if _MODERATED.search(text):
        return Cause.REFUSED
    # OpenAI says "no credit" with a 429, and Anthropic with a 400.
    if status in (401, 402) or _NO_CREDIT.search(text):
        return Cause.ACCESS
    if _SPEND_CAP.search(text):
        return Cause.QUOTA
    # Groq says "too many tokens a minute" with a 413.
    if status == 429 or (status in (None, 413) and "rate_limit" in text):
        return Cause.QUOTA if _QUOTA.search(text) else Cause.RATE_LIMIT
    if status == 413 or _TOO_LONG.search(text):
        return Cause.CONTEXT_FULL
    if (status or 0) < 500 and _REFUSED.search(text):
        return Cause.REFUSED
    if _NO_IMAGES.search(text) or (status in (None, 400, 422) and _BAD_CONTENT.search(text)):
        return Cause.BAD_CONTENT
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
