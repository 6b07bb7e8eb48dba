"""The one model client: the builtin agent, the judge and the rewriter all call through it."""

import functools
import json
import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel

from juror.models import catalogue, images, tokens
from juror.models.account import ModelAccount
from juror.models.base import (
    BadRequest,
    Completion,
    ContextFull,
    Message,
    ModelClient,
    Overdue,
    Usage,
)
from juror.models.blame import is_agents_doing
from juror.models.endpoints import ANTHROPIC, OPENAI, SERVE_RESPONSES, Endpoint, find_endpoint
from juror.models.failures import Cause, Failure
from juror.models.meter import Meter
from juror.models.prompts import Prompt
from juror.models.replies import read_reply
from juror.models.streams import StreamProgress
from juror.models.transports import native_ollama, open_transport
from juror.outcomes import ErrorKind, Fault
from juror.settings import Settings

#: How many replies that were billed, but broke off, one call may pay for.
_PAID_TRIES = 5
_REJECTIONS = (Cause.BAD_CONTENT, Cause.REJECTED, Cause.UNSUPPORTED)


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
    return _Client(model, ModelAccount.open(endpoint, settings, meter or Meter()), reasoning_effort)


def _beside_the_agent(model: str, settings: Settings) -> Endpoint:
    """``--api-base`` is the agent's server, which must not be sent another provider's key."""
    base = settings.api_base
    if not (base and settings.model):
        return find_endpoint(model, base)
    native = ANTHROPIC if settings.agent.lower().replace("_", "-") == "claude-code" else OPENAI
    spoken = find_endpoint(settings.model, base, assume=native).provider
    endpoint = find_endpoint(model, base, assume=spoken)
    return find_endpoint(model, None) if endpoint.key and endpoint.provider != spoken else endpoint


@dataclass
class _Call:
    """One call of ``complete``, over all the requests that it takes."""

    #: How long each request may take, in seconds.
    allowed: float
    cancelled: threading.Event
    began: float = field(default_factory=time.monotonic)
    progress: StreamProgress = field(default_factory=StreamProgress)
    #: The usage of each request that the provider billed, answered or not.
    bills: list[Usage] = field(default_factory=list)
    broken_replies: int = 0

    @property
    def usage(self) -> Usage | None:
        return sum(self.bills[1:], self.bills[0]) if self.bills else None


class _Client:
    def __init__(self, name: str, account: ModelAccount, reasoning_effort: str | None) -> None:
        self.name = name
        self._account = account
        self._effort = reasoning_effort
        #: Starts as the account's, and changes if the server turns out to need another protocol.
        self._endpoint = account.endpoint
        self._declined: set[str] = set()
        self._transport = functools.cache(open_transport)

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
        allowed = math.inf if deadline is None else deadline - time.monotonic()
        call = _Call(allowed, cancelled or threading.Event())
        prompt = Prompt(list(messages), tools, schema, seed, self._effort)
        try:
            completion = self._answer(prompt, call)
        except Failure as failure:
            completion = self._after_failure(failure, prompt, call)
        return replace(completion, usage=call.usage or completion.usage)

    def _answer(self, prompt: Prompt, call: _Call) -> Completion:
        """Ask, and do without images if the model takes none or the provider rejects them."""
        if not images.has_images(prompt.messages):
            return self._persist(prompt, call)
        if catalogue.look_up(self._account.endpoint.full_name).get("supports_vision", True):
            try:
                return self._persist(prompt, call)
            except Failure as failure:
                # Not remembered: it may concern one image, and must not affect other trials.
                if failure.cause not in _REJECTIONS:
                    raise
        prompt = replace(prompt, messages=images.without_images(prompt.messages))
        return replace(self._persist(prompt, call), images_dropped=True)

    def _after_failure(self, failure: Failure, prompt: Prompt, call: _Call) -> Completion:
        """Raise what the failure means to the caller, unless there is an answer after all."""
        if failure.cause is Cause.CONTEXT_FULL:
            raise ContextFull(f"the text is too long for {self.name}: {failure}") from None
        if failure.cause is Cause.REFUSED:
            free = self._account.settle(tokens.NOTHING, tokens.NOTHING)
            return Completion("", (), free, "content_filter", {"role": "assistant"})
        answers: list[Completion] = []

        def accepted(messages: list[Message]) -> bool:
            try:
                answer = self._answer(replace(prompt, messages=messages), call)
            except Failure:
                return False
            if messages == prompt.messages:
                answers.append(answer)
            return True

        if is_agents_doing(failure, prompt.messages, accepted):
            raise BadRequest(f"{self.name} rejected a request: {failure}", call.usage) from None
        if answers:
            return answers[0]
        raise self._account.fault(failure) from None

    def _persist(self, prompt: Prompt, call: _Call) -> Completion:
        def attempt() -> Completion:
            # Loading a library is not the caller's time either.
            self._transport(self._endpoint)
            waited = time.monotonic() - call.began
            return replace(_in_time(call, lambda: self._negotiate(prompt, call)), waited=waited)

        return self._account.persist(attempt, call.cancelled)

    def _negotiate(self, prompt: Prompt, call: _Call) -> Completion:
        """Send the request, and again in the form that the provider's error asks for."""
        if prompt.seed is not None:
            # With the same seed, a model would break off in the same place.
            prompt = replace(prompt, seed=prompt.seed + call.broken_replies)
        without, for_this_call = set(self._declined), set[str]()
        while True:
            endpoint = self._endpoint
            try:
                completion = self._send(endpoint, prompt, without, call)
            except Failure as failure:
                can_switch = endpoint.provider in SERVE_RESPONSES and not endpoint.responses
                if can_switch and failure.asks_for_responses:
                    self._endpoint = replace(endpoint, responses=True)
                elif declined := prompt.declined(failure, endpoint, without):
                    without |= declined
                    if failure.cause is Cause.CONTEXT_FULL:
                        for_this_call |= declined
                else:
                    raise
            else:
                if completion:
                    # Only an answer shows that the error was about those features.
                    self._declined |= without - for_this_call
                    return completion

    def _send(
        self, endpoint: Endpoint, prompt: Prompt, without: set[str], call: _Call
    ) -> Completion | None:
        """Send and pay for one request. ``None`` if it must be sent again, to a new endpoint."""
        # The copy keeps litellm from editing the caller's messages, and drops half surrogates.
        sent = _encoded(prompt.request(endpoint, without))
        progress = call.progress = StreamProgress()
        try:
            received = _encoded(self._transport(endpoint)(json.loads(sent), progress))
        except Failure as failure:
            if progress.bytes_received:
                self._account.settle(None, tokens.Tokens.guess(sent, progress.bytes_received))
                self._count_broken_reply(failure, call)
            raise
        reply = json.loads(endpoint.scrub(received.decode()))
        if native := native_ollama(endpoint, reply):
            self._endpoint = native
            return None
        usage = Usage()
        if reply.get("usage") or reply.get("choices"):
            guess = tokens.Tokens.guess(sent, len(received))
            usage = self._account.settle(tokens.from_chat(reply.get("usage") or {}), guess)
        try:
            completion = read_reply(reply, usage, prompt.schema)
        except Failure as failure:
            if usage.tokens_in:
                call.bills.append(usage)
                self._count_broken_reply(failure, call)
            raise
        call.bills.append(usage)
        return completion

    def _count_broken_reply(self, failure: Failure, call: _Call) -> None:
        call.broken_replies += 1
        if failure.cause is Cause.OUTAGE and call.broken_replies >= _PAID_TRIES:
            detail = f"{self.name} gave no whole answer in {_PAID_TRIES} tries: {failure}"
            raise Fault(ErrorKind.PROVIDER, detail) from None


def _encoded(document: Any) -> bytes:
    return json.dumps(document, ensure_ascii=False, default=str).encode(errors="replace")


def _in_time(call: _Call, ask: Callable[[], Completion]) -> Completion:
    """Stop waiting for a blocking request. It goes on in its thread, so it is still charged."""
    future: Future[Completion] = Future()

    def work() -> None:
        try:
            future.set_result(ask())
        except Exception as error:
            future.set_exception(error)

    call.progress = StreamProgress()
    end = time.monotonic() + call.allowed
    if call.allowed > 0:
        threading.Thread(target=work, daemon=True).start()
    while not wait([future], max(0, min(0.1, end - time.monotonic()))).done:
        if call.cancelled.is_set():
            raise Fault(ErrorKind.INTERRUPTED, "the run was stopped")
        if time.monotonic() >= end:
            raise Overdue(silence=time.monotonic() - call.progress.heard_at)
    return future.result()
