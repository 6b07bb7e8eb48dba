"""One trial's access to the model."""

import itertools
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import httpx

from juror.models.account import ModelAccount
from juror.models.blame import is_agents_doing
from juror.models.failures import Failure
from juror.models.gateway.call_log import CallLog
from juror.models.gateway.exchange import Exchange
from juror.models.gateway.requests import Denied, RelayedRequest, prepare, presented_tokens
from juror.models.gateway.wire import Caller
from juror.outcomes import ErrorKind, Fault, Flag

#: How long a closing session waits for calls in flight to report what they used.
_LAST_WORDS_SEC = 1.0


@dataclass(eq=False)
class _Call:
    began: float
    #: ``None`` while it waits out a fault.
    exchange: Exchange | None = None


class GatewaySession:
    """Relays for whoever shows its token, until it is closed.

    ``inspect`` sees each request before it is sent, and may end the trial: by raising a ``Fault``,
    or by returning ``True`` if the trial is settled.
    """

    def __init__(
        self,
        account: ModelAccount,
        http: httpx.Client,
        max_steps: int,
        inspect: Callable[[RelayedRequest], bool | None],
    ) -> None:
        self.token = f"juror-{secrets.token_hex(20)}"
        self.call_log = CallLog(account)
        #: Why the gateway turned the latest request away, if it did.
        self.denial: str | None = None
        self._account = account
        self._http = http
        self._max_steps = max_steps
        self._inspect = inspect
        self._closed = threading.Event()
        self._calls: set[_Call] = set()
        self._changed = threading.Condition()

    @property
    def waiting(self) -> bool:
        """Whether a call is waiting out a fault, so that the agent's clock stands still."""
        with self._changed:
            return any(call.exchange is None for call in self._calls)

    @property
    def silence(self) -> float:
        """For how long the provider has said nothing to a call in flight."""
        with self._changed:
            heard = [call.exchange.progress.heard_at for call in self._calls if call.exchange]
        return time.monotonic() - min(heard) if heard else 0

    def serve(self, connection: socket.socket) -> None:
        """Answer one connection, then close it."""
        with connection, suppress(OSError):
            Caller(connection, self._answer)

    def examine_rejection(self, cancelled: threading.Event) -> None:
        """If the agent ended on a rejected request, flag that where it was its own doing."""
        rejection, began = self.call_log.rejection, time.monotonic()
        if not rejection or rejection.flag or self.call_log.over:
            return

        def accepted(history: list[Any]) -> bool:
            request = rejection.request.with_history(history)
            try:
                self._account.persist(lambda: self._probe(request), cancelled)
            except Failure:
                return False
            return True

        if is_agents_doing(rejection.failure, rejection.request.history, accepted):
            self.call_log.rejection = replace(rejection, flag=Flag.BAD_REQUEST)
        self.call_log.lose_time(since=began)

    def close(self) -> None:
        self._closed.set()
        with self._changed:
            self._changed.wait_for(lambda: not self._calls, _LAST_WORDS_SEC)

    def _answer(self, caller: Caller) -> None:
        try:
            self._relay(caller, self._admit(caller))
        except Denied as denied:
            if caller.command == "POST":
                self.denial = str(denied)
            caller.refuse(denied.status, str(denied))
        except Exception as error:
            # A fault of the gateway's own must not pass for the agent's.
            detail = self._account.endpoint.scrub(f"the gateway failed: {error!r}")
            fault = error if isinstance(error, Fault) else Fault(ErrorKind.INTERNAL, detail)
            if not self._closed.is_set():
                self.call_log.end(fault)
            caller.refuse(400, "juror has ended this trial")

    def _admit(self, caller: Caller) -> RelayedRequest:
        data, headers, token = caller.read_body(), caller.fields, self.token.encode()
        known = any(secrets.compare_digest(t.encode(), token) for t in presented_tokens(headers))
        if not known or self._closed.is_set():
            raise Denied(401, "this is not the trial's token")
        request = prepare(self._account.endpoint, caller.path, headers, data)
        if not request.free:
            with self._changed:
                if self.call_log.answered >= self._max_steps:
                    self.call_log.end(Flag.STEP_LIMIT)
                elif not self.call_log.over:
                    self.call_log.settled = bool(self._inspect(request))
        if self.call_log.over:
            raise Denied(400, "juror has ended this trial")
        self.denial = None
        return request

    def _relay(self, caller: Caller, request: RelayedRequest) -> None:
        call = _Call(time.monotonic())
        with self._changed:
            self._calls.add(call)
        try:
            if request.free:
                self._count_tokens(caller, request, call)
            else:
                self._converse(caller, request, call)
        finally:
            with self._changed:
                self._calls.remove(call)
                self._changed.notify_all()

    def _count_tokens(self, caller: Caller, request: RelayedRequest, call: _Call) -> None:
        """Many servers lack this route, and agents do without it, so no error here is a fault."""
        exchange = call.exchange = Exchange(self._http, self._account.endpoint, request)
        try:
            body = exchange.begin()
        except Failure as failure:
            raise Denied(404, str(failure)) from None
        finally:
            exchange.close()
        caller.start(200, exchange.headers)
        caller.write(body)
        caller.end()

    def _converse(self, caller: Caller, request: RelayedRequest, call: _Call) -> None:
        started = False
        try:
            first = self._account.persist(lambda: self._begin(request, call), self._closed)
            assert call.exchange
            caller.start(200, call.exchange.headers)
            started = True
            last = self._pass_on(caller, first, call.exchange)
        except Failure as failure:
            assert call.exchange
            if failure.passing:
                self._account.back_off(failure, attempts=1)
                self.call_log.lose_time(since=call.began)
            self.call_log.fail(failure, request)
            if not started:
                caller.start(call.exchange.status or 502, call.exchange.headers)
            caller.write(call.exchange.error_body)
            if call.exchange.error_body or not started:
                caller.end()
        else:
            if call.exchange.finished:
                self.call_log.answer(request, call.exchange.cut_short)
                caller.write(last)
                caller.end()

    def _begin(self, request: RelayedRequest, call: _Call) -> bytes:
        self.call_log.lose_time(since=call.began)
        exchange = call.exchange = Exchange(self._http, self._account.endpoint, request)
        try:
            return exchange.begin()
        except Failure as failure:
            self._settle(exchange)
            if failure.passing:
                call.exchange = None
            raise

    def _probe(self, request: RelayedRequest) -> None:
        """Hang up as soon as an answer begins. Raises ``Failure`` if none does."""
        exchange = Exchange(self._http, self._account.endpoint, request)
        try:
            exchange.begin()
        finally:
            self._settle(exchange)

    def _pass_on(self, caller: Caller, first: bytes, exchange: Exchange) -> bytes:
        """Relay all but the end, which waits until it is booked, or the next call could slip by."""
        held = b""
        try:
            for piece in itertools.chain([first], exchange.rest()):
                if exchange.finished:
                    held += piece
                elif self._closed.is_set():
                    break
                else:
                    caller.write(piece)
        finally:
            self._settle(exchange)
        return held

    def _settle(self, exchange: Exchange) -> None:
        exchange.close()
        if exchange.billed:
            usage = self._account.settle(exchange.tokens, exchange.guess)
            self.call_log.charge(usage, finished=exchange.finished)
