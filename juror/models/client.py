"""The one model client: the builtin agent, the judge and the rewriter all call through it."""

import functools
import json
import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from juror.models import tokens
from juror.models.account import Account
from juror.models.base import Completion, ContextFull, Message, ModelClient, Usage
from juror.models.endpoints import ANTHROPIC, OPENAI, Endpoint, find_endpoint
from juror.models.failures import Cause, Failure
from juror.models.meter import Meter
from juror.models.replies import read_reply
from juror.models.transports import Transport, open_transport
from juror.outcomes import ErrorKind, Fault
from juror.settings import Settings

#: Parameters that a call can do without, and the words in which providers decline each.
_OPTIONAL = {
    "seed": ("seed",),
    "response_format": ("response_format", "json_schema", "output_format", "output_config.format"),
}


def connect(
    model: str,
    settings: Settings,
    *,
    api_base: str | None = None,
    meter: Meter | None = None,
    reasoning_effort: str | None = None,
) -> ModelClient:
    """Check the model's name, key and price. Nothing is sent until the first call."""
    endpoint = find_endpoint(model, api_base) if api_base else _beside_the_agent(model, settings)
    return _Client(model, Account.open(endpoint, settings, meter or Meter()), reasoning_effort)


def _beside_the_agent(model: str, settings: Settings) -> Endpoint:
    """``--api-base`` is the agent's server, which must not be sent another provider's key."""
    base = settings.api_base
    if not (base and settings.model):
        return find_endpoint(model, base)
    native = ANTHROPIC if settings.agent.lower().replace("_", "-") == "claude-code" else OPENAI
    spoken = find_endpoint(settings.model, base, assume=native).provider
    endpoint = find_endpoint(model, base, assume=spoken)
    return find_endpoint(model, None) if endpoint.key and endpoint.provider != spoken else endpoint


class _Client:
    def __init__(self, name: str, account: Account, reasoning_effort: str | None) -> None:
        self.name = name
        self._account = account
        self._effort = reasoning_effort
        self._declined: set[str] = set()

    @functools.cached_property
    def _transport(self) -> Transport:
        return open_transport(self._account.endpoint)

    def complete(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[Message] = (),
        schema: type[BaseModel] | None = None,
        seed: int | None = None,
        deadline: float | None = None,
        cancelled: threading.Event | None = None,
    ) -> Completion:
        cancelled = cancelled or threading.Event()
        began = time.monotonic()
        allowed = math.inf if deadline is None else deadline - began

        def attempt() -> Completion:
            # Loading a library is not the caller's time either.
            transport = self._transport
            waited = time.monotonic() - began
            ask = functools.partial(self._ask, transport, messages, tools, schema, seed)
            completion = _within(allowed, cancelled, ask)
            return replace(completion, waited=waited)

        try:
            return self._account.persist(attempt, cancelled)
        except Failure as failure:
            if failure.cause is Cause.CONTEXT_FULL:
                raise ContextFull(f"the text is too long for {self.name}: {failure}") from None
            if failure.cause is Cause.REFUSED:
                free = self._account.settle(tokens.NOTHING, tokens.NOTHING)
                return Completion("", (), free, "content_filter", {"role": "assistant"})
            raise self._account.fault(failure) from None

    def _ask(
        self,
        transport: Transport,
        messages: Sequence[Message],
        tools: Sequence[Message],
        schema: type[BaseModel] | None,
        seed: int | None,
    ) -> Completion:
        """Send the request, again without any optional parameter that the provider declines."""
        while True:
            request = self._request(messages, tools, schema, seed)
            try:
                return self._send(transport, request)
            except Failure as failure:
                rejected = failure.cause in (Cause.REJECTED, Cause.UNSUPPORTED)
                said = str(failure).lower() if rejected else ""
                declined = {
                    name
                    for name, words in _OPTIONAL.items()
                    if name in request and any(word in said for word in words)
                }
                if not declined:
                    raise
                self._declined |= declined

    def _request(
        self,
        messages: Sequence[Message],
        tools: Sequence[Message],
        schema: type[BaseModel] | None,
        seed: int | None,
    ) -> dict[str, Any]:
        request: dict[str, Any] = {"messages": list(messages)}
        if tools:
            request["tools"] = list(tools)
        if self._effort:
            request["reasoning_effort"] = self._effort
        if seed is not None and "seed" not in self._declined:
            request["seed"] = seed % 2**31  # Some providers take only 32 bits.
        if schema and "response_format" in self._declined:
            shape = json.dumps(schema.model_json_schema())
            ask = f"Answer with one JSON object of this schema, and nothing else:\n{shape}"
            request["messages"].append({"role": "user", "content": ask})
        elif schema:
            from openai import pydantic_function_tool

            strict = pydantic_function_tool(schema)["function"]["parameters"]
            shaped = {"name": "answer", "strict": True, "schema": strict}
            request["response_format"] = {"type": "json_schema", "json_schema": shaped}
        return request

    def _send(self, transport: Transport, request: dict[str, Any]) -> Completion:
        # The copy keeps litellm from editing the caller's messages, and drops half surrogates.
        sent = json.dumps(request, ensure_ascii=False).encode(errors="replace")
        received = json.dumps(transport(json.loads(sent)), ensure_ascii=False, default=str)
        received = self._account.endpoint.scrub(received.encode(errors="replace").decode())
        reply = json.loads(received)
        usage = Usage()
        if isinstance(reply, dict) and (reply.get("usage") or reply.get("choices")):
            guess = tokens.Tokens.guess(len(sent), len(received))
            usage = self._account.settle(tokens.from_chat(reply.get("usage") or {}), guess)
        return read_reply(reply, usage)


def _within(
    seconds: float, cancelled: threading.Event, call: Callable[[], Completion]
) -> Completion:
    """Stop waiting for a blocking call. It goes on in its thread, so it is still charged."""
    future: Future[Completion] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    end = time.monotonic() + seconds
    if seconds > 0:
        threading.Thread(target=work, daemon=True).start()
    while not wait([future], max(0, min(0.1, end - time.monotonic()))).done:
        if cancelled.is_set():
            raise Fault(ErrorKind.INTERRUPTED, "the run was stopped")
        if time.monotonic() >= end:
            raise TimeoutError
    return future.result()
