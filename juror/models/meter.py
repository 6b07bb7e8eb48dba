"""What a run has spent on models, and whether it may spend more."""

import threading

from juror.outcomes import ErrorKind, Fault


class Meter:
    """Shared by the agent, the judge and the rewriter. Safe to use from any thread.

    No call starts once the limit is reached, so only calls in flight can overshoot it.
    """

    def __init__(self, limit: float | None = None, spent: float = 0) -> None:
        self.limit = limit
        self.spent = spent
        #: Counted only on a subscription, whose calls have no price.
        self.tokens = 0
        self._lock = threading.Lock()

    @property
    def whole(self) -> "Meter":
        """The meter of all the spending that the limit applies to."""
        return self

    @property
    def exhausted(self) -> bool:
        # A sum of floats can land a hair under the limit that it has reached.
        return self.limit is not None and self.whole.spent >= self.limit * (1 - 1e-9)

    def covers(self, dollars: float) -> bool:
        """Whether this much more could be spent."""
        if self.limit is None:
            return True
        return not self.exhausted and self.whole.spent + dollars <= self.limit * (1 + 1e-9)

    def check(self) -> None:
        """Raise unless another call may start."""
        if self.exhausted:
            raise Fault(
                ErrorKind.BUDGET,
                f"the budget of ${self.limit:g} is spent: use --resume with a higher --budget.",
            )

    def count(self, tokens: int) -> None:
        with self.whole._lock:
            self.whole.tokens += tokens

    def charge(self, dollars: float) -> None:
        with self._lock:
            self.spent += dollars


class RunMeter(Meter):
    """One run's part of a study's spending. The limit is that of the whole study."""

    def __init__(self, study: Meter, spent: float = 0) -> None:
        super().__init__(study.limit, spent)
        self._study = study

    @property
    def whole(self) -> Meter:
        return self._study

    def charge(self, dollars: float) -> None:
        super().charge(dollars)
        self._study.charge(dollars)
