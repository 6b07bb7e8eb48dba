"""What one trial's calls have come to: their usage, the time lost, and any unresolved trouble."""

import threading
import time
from dataclasses import dataclass

from juror.models.account import Account
from juror.models.base import Usage
from juror.models.failures import Cause, Failure
from juror.outcomes import Fault, Flag

_AGENTS_OWN = {Cause.CONTEXT_FULL: Flag.CONTEXT_FULL, Cause.REFUSED: Flag.REFUSED}


@dataclass(frozen=True)
class _Cut:
    failure: Failure
    #: The length of the conversation that went unanswered.
    turns: int
    since: float


class Ledger:
    """Written by the trial's calls, from several threads."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._lock = threading.Lock()
        self._lost_until = 0.0
        self._cut: _Cut | None = None
        self._rejection: Failure | None = None
        self._fault: Fault | None = None
        self._limit: Flag | None = None
        self.usages: list[Usage] = []
        #: Calls that ended before the provider said what they used.
        self.unmetered = 0
        self.answered = 0
        #: Seconds lost to outages and rate limits, which do not count against the agent.
        self.lost = 0.0

    @property
    def over(self) -> bool:
        """No further call will be relayed, so the agent should be stopped."""
        return bool(self._fault or self._limit)

    @property
    def fault(self) -> Fault | None:
        """Why the trial has no verdict, if it ends now."""
        failure = self._cut.failure if self._cut else self._rejection
        if self._fault or not failure or failure.cause in _AGENTS_OWN:
            return self._fault
        return self._account.fault(failure)

    @property
    def flag(self) -> Flag | None:
        return self._limit or (_AGENTS_OWN.get(self._rejection.cause) if self._rejection else None)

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

    def answer(self, turns: int, cut_short: Cause | None) -> None:
        """A whole answer shows that the agent got over earlier trouble, unless it is an aside."""
        with self._lock:
            self.answered += 1
            self._rejection = cut_short and Failure(cut_short, "the model stopped")
            if self._cut and turns >= self._cut.turns:
                self._cut = None

    def fail(self, failure: Failure, turns: int) -> None:
        """Trouble that the agent has seen, and may yet get over by asking again."""
        with self._lock:
            if not failure.passing:
                self._rejection = failure
            else:
                since = self._cut.since if self._cut else time.monotonic()
                self._cut = _Cut(failure, turns, since)
            endless = self._cut and time.monotonic() - self._cut.since >= self._account.patience
        if failure.cause is Cause.ACCESS or (failure.passing and endless):
            self.end(self._account.fault(failure))
