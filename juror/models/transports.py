"""Send one request through ``openai`` or ``litellm``, and read its stream. Both load late."""

import functools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from juror.models import images, responses
from juror.models.account import CONNECT_TIMEOUT, REQUEST_TIMEOUT
from juror.models.endpoints import ANTHROPIC, OPENAI, Endpoint
from juror.models.failures import Cause, Failure, classify, classify_error
from juror.models.streams import (
    DONE,
    StreamProgress,
    cut_stream,
    data_of,
    join_chunks,
    split_events,
)

Json = Mapping[str, Any]
#: Takes a Chat Completions request, less the model, and returns a whole reply in that form,
#: whatever the provider's protocol. Raises ``Failure``.
Transport = Callable[[Json, StreamProgress], Any]

#: Anthropic caches only what it is told to: here, the instructions and the conversation so far.
_CACHE_POINTS = [{"location": "message", "role": "system"}, {"location": "message", "index": -1}]
_TAKE_IMAGES_IN_TOOL_RESULTS = (ANTHROPIC, "bedrock", "gemini", "vertex_ai")
#: Their streams are read as sent. litellm drops DeepSeek's finish reason, and OpenRouter's signed
#: reasoning and part of its bill.
_READ_UNCHANGED = ("deepseek", "openrouter")
_OLLAMA = "ollama_chat"
#: Ollama's own default can be 4,096 tokens. Its manual advises this much for agents.
_OLLAMA_WINDOW = 64_000


def open_transport(endpoint: Endpoint) -> Transport:
    """This is where the seconds of importing go."""
    if endpoint.provider == OPENAI:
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
    litellm.disable_streaming_logging = True
    return litellm


def native_ollama(endpoint: Endpoint, reply: object) -> Endpoint | None:
    """Ollama's own API, if the reply came from its OpenAI routes, which cut long prompts unseen."""
    from_ollama = isinstance(reply, dict) and reply.get("system_fingerprint") == "fp_ollama"
    if endpoint.provider != OPENAI or not from_ollama:
        return None
    import httpx

    origin = str(endpoint.url).removesuffix("/v1")
    headers = {"authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    # A proxy in front of Ollama may serve only the OpenAI routes.
    with suppress(httpx.HTTPError, ValueError):
        answer = httpx.get(f"{origin}/api/version", headers=headers, timeout=CONNECT_TIMEOUT)
        if "version" in answer.raise_for_status().json():
            return replace(endpoint, provider=_OLLAMA, api_base=origin)
    return None


def _openai_client(endpoint: Endpoint) -> Any:
    import openai

    return openai.OpenAI(
        api_key=endpoint.key or "none",
        base_url=endpoint.url,
        max_retries=0,
        timeout=openai.Timeout(REQUEST_TIMEOUT, connect=CONNECT_TIMEOUT),
    )


def _through_openai(
    client: Any, endpoint: Endpoint, request: Json, progress: StreamProgress
) -> Any:
    import openai

    if endpoint.responses:
        route, body = "/responses", responses.from_chat_request(request)
    else:
        messages = images.move_out_of_tool_results(request["messages"])
        route, body = "/chat/completions", {**request, "messages": messages}
    try:
        # The SDK's own reader takes every reply for a stream, and hides whether it was cut.
        response = client.post(
            route,
            body={"model": endpoint.model, **body},
            cast_to=object,
            stream=True,
            stream_cls=openai.Stream[object],
        ).response
        with closing(response):
            if "text/event-stream" in response.headers.get("content-type", ""):
                join = responses.final_response if endpoint.responses else join_chunks
                reply = join(_payloads(response.iter_bytes(), endpoint, progress))
            else:
                reply = _parsed(endpoint.scrub(response.read().decode(errors="replace")))
        return responses.to_chat_reply(reply) if endpoint.responses else reply
    except Failure:
        raise
    except openai.APIStatusError as error:
        response = error.response
        raise classify(error.status_code, endpoint.scrub(response.text), response.headers) from None
    except Exception as error:  # A lost connection, or a reply of another shape.
        detail = f"{type(error).__name__}: {error} {error.__cause__ or ''}"
        raise Failure(Cause.OUTAGE, endpoint.scrub(detail)) from None


def _payloads(
    chunks: Iterable[bytes], endpoint: Endpoint, progress: StreamProgress
) -> Iterator[Any]:
    for event in split_events(chunks):
        # A comment keeps the line open, but is no sign that a model is at work.
        if data := endpoint.scrub(data_of(event.decode(errors="replace"))):
            if data == DONE:
                yield DONE
                return
            payload = _parsed(data)
            progress.note_event(payload.get("type"))
            yield payload


def _parsed(text: str) -> Json:
    try:
        document = json.loads(text)
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise Failure(Cause.OUTAGE, f"the reply is not JSON: {text}")
    if document.get("error"):
        raise classify_error(document["error"])
    return document


def _through_litellm(
    litellm: Any, endpoint: Endpoint, request: Json, progress: StreamProgress
) -> Any:
    options = {
        "model": endpoint.full_name,
        "api_base": endpoint.api_base,
        "api_key": endpoint.key,
        "timeout": REQUEST_TIMEOUT,
        "max_retries": 0,
    }
    try:
        if endpoint.responses:
            return _litellm_responses(litellm, options, request, progress)
        answer = litellm.completion(**{**options, **request, **_for_provider(endpoint, request)})
        if not request.get("stream"):
            reply = answer.model_dump(warnings=False)
        elif endpoint.provider in _READ_UNCHANGED:
            reply = join_chunks(_unchanged_chunks(answer, progress))
        else:
            reply = _join_with_litellm(litellm, answer, progress)
    except Failure as failure:
        raise Failure(failure.cause, endpoint.scrub(str(failure))) from None
    except Exception as error:  # litellm wraps most of what goes wrong, but not all of it
        headers = getattr(error, "litellm_response_headers", None)
        # Its message may leave out the provider's code, which tells "no credit" from "slow down".
        body = getattr(error, "body", None) or ""
        text = endpoint.scrub(f"{type(error).__name__}: {error} {body}")
        raise classify(getattr(error, "status_code", None), text, headers) from None
    if endpoint.provider not in _READ_UNCHANGED and reply.get("usage"):
        reply["usage"].pop("cost", None)  # litellm's own sum, which is not the provider's bill.
    return reply


def _for_provider(endpoint: Endpoint, request: Json) -> dict[str, Any]:
    """The arguments for litellm that only some providers need."""
    options: dict[str, Any] = {}
    if endpoint.provider not in _TAKE_IMAGES_IN_TOOL_RESULTS:
        options["messages"] = images.move_out_of_tool_results(request["messages"])
    if "claude" in endpoint.model and request.get("tools"):
        options["cache_control_injection_points"] = _CACHE_POINTS
    if endpoint.provider == ANTHROPIC:
        options["api_base"] = str(endpoint.url).removesuffix("/v1")
        options["api_key"] = endpoint.key or "none"
    if endpoint.provider in ("ollama", _OLLAMA):
        # The other prefix names a route that has no tool calls.
        options["model"] = f"{_OLLAMA}/{endpoint.model}"
        window = os.getenv("OLLAMA_CONTEXT_LENGTH", "").strip()
        options["num_ctx"] = (window.isdecimal() and int(window)) or _OLLAMA_WINDOW
        # Otherwise it answers a conversation that is too long from a part of it.
        options["extra_body"] = {"truncate": False, "shift": False}
    return options


def _unchanged_chunks(stream: Any, progress: StreamProgress) -> list[Json]:
    """Listen in on litellm's parser, which is given each chunk as the provider sent it."""
    chunks: list[Json] = []
    parse = stream.completion_stream.chunk_parser

    def keep(chunk: Json) -> Any:
        progress.note_event()
        chunks.append(json.loads(json.dumps(chunk)))
        return parse(chunk)

    stream.completion_stream.chunk_parser = keep
    for _ in stream:
        pass
    return chunks


def _join_with_litellm(litellm: Any, stream: Any, progress: StreamProgress) -> Any:
    """litellm makes up a finish reason and token counts where a stream had none."""
    chunks = []
    for chunk in stream:
        progress.note_event()
        chunks.append(chunk)
    if not (stream.received_finish_reason or stream.intermittent_finish_reason):
        raise cut_stream()
    reply = litellm.stream_chunk_builder(chunks).model_dump(warnings=False)
    if not any(getattr(chunk, "usage", None) for chunk in stream.chunks):
        reply["usage"] = None
    return reply


def _litellm_responses(litellm: Any, options: Json, request: Json, progress: StreamProgress) -> Any:
    def events(stream: Iterable[Any]) -> Iterator[Json]:
        for event in stream:
            payload = event.model_dump(mode="json", warnings=False)
            progress.note_event(payload.get("type"))
            yield payload

    answer = litellm.responses(**options, **responses.from_chat_request(request))
    if request.get("stream"):
        return responses.to_chat_reply(responses.final_response(events(answer)))
    return responses.to_chat_reply(answer.model_dump(mode="json", warnings=False))
