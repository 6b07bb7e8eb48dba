"""What one trial's calls have come to: their usage, the time lost, and any unresolved trouble."""

import threading
import time
from dataclasses import dataclass

from juror.models.account import ModelAccount
from juror.models.base import Usage
from juror.models.failures import Cause, Failure
from juror.models.gateway.requests import RelayedRequest
from juror.outcomes import Fault, Flag


@dataclass(frozen=True)
class Rejection:
    """A request that the provider would not answer, however often it was asked."""

    failure: Failure
    request: RelayedRequest
    #: Set if it is the agent's own doing. Otherwise the trial is an error.
    flag: Flag | None


@dataclass(frozen=True)
class _Cut:
    failure: Failure
    #: The length of the conversation that went unanswered.
    turns: int
    since: float


class CallLog:
    """Written by the trial's calls, from several threads."""

    def __init__(self, account: ModelAccount) -> None:
        self._account = account
        self._lock = threading.Lock()
        self._lost_until = 0.0
        self._cut: _Cut | None = None
        self._fault: Fault | None = None
        self._limit: Flag | None = None
        #: The latest one, unless the agent has got over it.
        self.rejection: Rejection | None = None
        self.usages: list[Usage] = []
        #: Calls that ended before the provider said what they used.
        self.unmetered = 0
        self.answered = 0
        #: The trial has shown all that it is for.
        self.settled = False
        #: Seconds lost to outages and rate limits, which do not count against the agent.
        self.lost = 0.0

    @property
    def over(self) -> bool:
        """No further call will be relayed, so the agent should be stopped."""
        return bool(self._fault or self._limit or self.settled)

    @property
    def fault(self) -> Fault | None:
        """Why the trial has no verdict, if it ends now."""
        if self._fault:
            return self._fault
        if self._cut:
            return self._account.fault(self._cut.failure)
        if self.rejection and not self.rejection.flag:
            return self._account.fault(self.rejection.failure)
        return None

    @property
    def flag(self) -> Flag | None:
        return self._limit or (self.rejection.flag if self.rejection else None)

    def end(self, reason: Fault | Flag) -> None:
        with self._lock:
            if not self.over:
                self._fault = reason if isinstance(reason, Fault) else None
                self._limit = reason if isinstance(reason, Flag) else None

    def lose_time(self, since: float) -> None:
        """Calls that wait side by side lose the same seconds, which count once."""
        with self._lock:
            now = time.monotonic()
            self.lost += now - max(since, self._lost_until)
            self._lost_until = now

    def charge(self, usage: Usage, *, finished: bool) -> None:
        with self._lock:
            if finished or usage.tokens_in is not None:
                self.usages.append(usage)
            else:
                self.unmetered += 1

    def answer(self, request: RelayedRequest, cut_short: Cause | None) -> None:
        """A whole answer shows that the agent got over earlier trouble, unless it is an aside."""
        turns = len(request.history)
        with self._lock:
            self.answered += 1
            if cut_short:
                self._reject(Failure(cut_short, "the model stopped"), request)
            elif (earlier := self.rejection) and (
                earlier.flag or request.body.get("tools") or turns >= len(earlier.request.history)
            ):
                self.rejection = None
            if self._cut and turns >= self._cut.turns:
                self._cut = None

    def fail(self, failure: Failure, request: RelayedRequest) -> None:
        """Trouble that the agent has seen, and may yet get over by asking again."""
        with self._lock:
            if not failure.passing:
                self._reject(failure, request)
            else:
                since = self._cut.since if self._cut else time.monotonic()
                self._cut = _Cut(failure, len(request.history), since)
            endless = self._cut and time.monotonic() - self._cut.since >= self._account.patience
        if failure.ends_access or (failure.passing and endless):
            self.end(self._account.fault(failure))

    def _reject(self, failure: Failure, request: RelayedRequest) -> None:
        flag = Flag.REFUSED if failure.cause is Cause.REFUSED else None
        # A window that the first prompt does not fit was not filled by the agent.
        if failure.cause is Cause.CONTEXT_FULL and self.answered:
            flag = Flag.CONTEXT_FULL
        self.rejection = Rejection(failure, request, flag)
