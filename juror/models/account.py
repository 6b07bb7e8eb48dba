"""The rules for every call to one model: the budget, the price, and how faults are waited out."""

import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar
from weakref import WeakKeyDictionary

from tenacity import RetryCallState, Retrying, retry_if_exception

from juror.errors import JurorError
from juror.models.base import Usage
from juror.models.endpoints import Endpoint
from juror.models.failures import Cause, Failure
from juror.models.meter import Meter
from juror.models.prices import Price, ask_for_price, find_price
from juror.models.tokens import Tokens
from juror.outcomes import ErrorKind, Fault
from juror.settings import Settings

#: How long a provider may stay silent on one request, as in OpenAI's and Anthropic's SDKs.
REQUEST_TIMEOUT = 600.0
CONNECT_TIMEOUT = 20.0
_FIRST_DELAY, _LONGEST_DELAY = 0.5, 30.0
T = TypeVar("T")


@dataclass
class _Brake:
    """Holds every caller of a model back while it is rate-limited."""

    until: float = 0.0


#: The calls that share a meter are one study's, so its agents and its judge back off together.
_brakes: WeakKeyDictionary[Meter, dict[Endpoint, _Brake]] = WeakKeyDictionary()


@dataclass(frozen=True)
class ModelAccount:
    endpoint: Endpoint
    meter: Meter
    #: How long one call may wait out faults, in seconds.
    patience: float
    price: Price | None
    _brake: _Brake

    @classmethod
    def open(cls, endpoint: Endpoint, settings: Settings, meter: Meter) -> "ModelAccount":
        price = find_price(endpoint.full_name, settings.prices)
        if price is None and meter.limit is not None:
            raise JurorError(ask_for_price(endpoint.full_name))
        brake = _brakes.setdefault(meter.whole, {}).setdefault(endpoint, _Brake())
        return cls(endpoint, meter, settings.provider_wait, price, brake)

    def settle(self, tokens: Tokens | None, guess: Tokens) -> Usage:
        """Charge for a call. A guess counts against a budget, but is never reported as usage."""
        price = self.price
        if tokens is None:
            if price and self.meter.limit is not None:
                self.meter.charge(price.cost(guess))
            return Usage()
        cost = tokens.billed
        if price and (price.own or cost is None):
            cost = price.cost(tokens)
        self.meter.charge(cost or 0)
        return Usage(tokens.input, tokens.output, tokens.cached, cost)

    def persist(self, request: Callable[[], T], cancelled: threading.Event) -> T:
        """Make a request, again after each passing ``Failure``, until patience runs out.

        Raises a ``Fault``, or a ``Failure`` that concerns only this request's content.
        """
        give_up = time.monotonic() + self.patience

        def attempt() -> T:
            while (pause := min(self._brake.until, give_up) - time.monotonic()) > 0:
                _sleep(pause + random.uniform(0, min(pause, 1) / 4), cancelled)
            _sleep(0, cancelled)
            self.meter.check()
            return request()

        def delay(state: RetryCallState) -> float:
            nonlocal give_up
            failure = state.outcome and state.outcome.exception()
            assert isinstance(failure, Failure)
            if state.attempt_number == 1:
                # However long the first request took to fail, the waiting starts now.
                give_up = time.monotonic() + self.patience
            return min(self.back_off(failure, state.attempt_number), give_up - time.monotonic())

        retrying = Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, Failure) and error.passing),
            wait=delay,
            stop=lambda _: time.monotonic() >= give_up,
            sleep=lambda seconds: _sleep(seconds, cancelled),
            reraise=True,
        )
        try:
            return retrying(attempt)
        except Failure as failure:
            if failure.passing or failure.ends_access:
                raise self.fault(failure) from None
            raise

    def fault(self, failure: Failure) -> Fault:
        name = self.endpoint.full_name
        if failure.cause is Cause.ACCESS:
            return Fault(
                ErrorKind.CREDENTIALS,
                f"the provider refused access to {name} ({failure}). Check "
                f"{self.endpoint.key_variable}, its credit, the model's name and --api-base.",
            )
        if failure.cause is Cause.QUOTA:
            return Fault(
                ErrorKind.CREDENTIALS,
                f"your account has reached a limit for {name} ({failure}). "
                "Raise it with the provider, or wait until it resets.",
            )
        if failure.cause is Cause.UNSUPPORTED:
            return Fault(
                ErrorKind.CREDENTIALS,
                f"{name} does not take what was asked of it ({failure}). "
                "Choose another model or reasoning effort.",
            )
        waited = f" after waiting up to {self.patience:g} s" if failure.passing else ""
        return Fault(ErrorKind.PROVIDER, f"{name} gave no answer{waited}: {failure}")

    def back_off(self, failure: Failure, attempts: int) -> float:
        """How long to wait after a failure. A rate limit makes all other callers wait too."""
        growing = min(_LONGEST_DELAY, _FIRST_DELAY * 2 ** min(attempts - 1, 16))
        seconds = max(0.01, growing * random.uniform(0.75, 1))
        if failure.retry_after is not None:
            # "Retry at once" is believed less and less, so that it cannot become a flood.
            seconds = max(failure.retry_after, seconds / 50)
        if failure.cause in (Cause.RATE_LIMIT, Cause.QUOTA):
            pause = min(seconds, self.patience)
            self._brake.until = max(self._brake.until, time.monotonic() + pause)
        return seconds


def _sleep(seconds: float, cancelled: threading.Event) -> None:
    if cancelled.wait(max(0, seconds)):
        raise Fault(ErrorKind.INTERRUPTED, "the run was stopped")
