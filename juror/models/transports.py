"""One Chat Completions request, through ``openai`` or ``litellm``. Both are imported late."""

import functools
import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from juror.models import catalogue
from juror.models.account import CONNECT_TIMEOUT, REQUEST_TIMEOUT
from juror.models.endpoints import ANTHROPIC, OPENAI, Endpoint
from juror.models.failures import Cause, Failure, classify

#: Takes a request's JSON, less the model, and returns the reply's. Raises ``Failure``.
Transport = Callable[[Mapping[str, Any]], Any]
#: Anthropic caches only what it is told to: here, the instructions and the conversation so far.
_CACHE_POINTS = [{"location": "message", "role": "system"}, {"location": "message", "index": -1}]


def open_transport(endpoint: Endpoint) -> Transport:
    """This is where the seconds of importing go."""
    if endpoint.provider == OPENAI and not _needs_responses(endpoint):
        return functools.partial(_through_openai, _openai_client(endpoint), endpoint)
    return functools.partial(_through_litellm, load_litellm(), endpoint)


@functools.cache
def load_litellm() -> Any:
    # Otherwise importing it fetches a price list and loads whatever .env file it finds.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    os.environ.setdefault("LITELLM_LOG", "CRITICAL")
    import litellm

    litellm.suppress_debug_info = True
    return litellm


def _needs_responses(endpoint: Endpoint) -> bool:
    """OpenAI serves some models, or their tools, only as Responses. litellm knows which."""
    entry = catalogue.look_up(endpoint.full_name)
    own_address = endpoint.api_base is None
    return entry.get("mode") == "responses" or (
        own_address and entry.get("supports_reasoning", False)
    )


def _openai_client(endpoint: Endpoint) -> Any:
    import openai

    return openai.OpenAI(
        api_key=endpoint.key or "none",
        base_url=endpoint.url,
        max_retries=0,
        timeout=openai.Timeout(REQUEST_TIMEOUT, connect=CONNECT_TIMEOUT),
    )


def _through_openai(client: Any, endpoint: Endpoint, request: Mapping[str, Any]) -> Any:
    import openai

    body = {"model": endpoint.model, **request}
    try:
        reply = client.post("/chat/completions", body=body, cast_to=object)
    except openai.APIStatusError as error:
        response = error.response
        raise classify(error.status_code, endpoint.scrub(response.text), response.headers) from None
    except (openai.APIError, ValueError) as error:
        raise Failure(Cause.OUTAGE, endpoint.scrub(f"{error} {error.__cause__ or ''}")) from None
    if isinstance(reply, str):  # The SDK leaves JSON as text unless the server labels it.
        with suppress(ValueError):
            return json.loads(reply)
    return reply


def _through_litellm(litellm: Any, endpoint: Endpoint, request: Mapping[str, Any]) -> Any:
    options: dict[str, Any] = {"api_base": endpoint.api_base, "api_key": endpoint.key}
    if endpoint.provider in (ANTHROPIC, OPENAI):
        options["api_key"] = endpoint.key or "none"
    if endpoint.provider == ANTHROPIC:
        options["api_base"] = str(endpoint.url).removesuffix("/v1")
    if "claude" in endpoint.model and request.get("tools"):
        options["cache_control_injection_points"] = _CACHE_POINTS
    try:
        reply = litellm.completion(
            model=endpoint.full_name,
            timeout=REQUEST_TIMEOUT,
            max_retries=0,
            **options,
            **request,
        )
    except Exception as error:  # litellm wraps most of what goes wrong, but not all of it
        headers = getattr(error, "litellm_response_headers", None)
        # Its message may leave out the provider's code, which tells "no credit" from "slow down".
        body = getattr(error, "body", None) or ""
        text = endpoint.scrub(f"{type(error).__name__}: {error} {body}")
        raise classify(getattr(error, "status_code", None), text, headers) from None
    return reply.model_dump(warnings=False)
