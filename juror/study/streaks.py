"""Notice when trial after trial ends in the same fault, so that the run stops paying for them."""

from collections.abc import Collection

from juror.outcomes import ErrorKind, Fault, Remedy
from juror.store.attempts import TrialKey

_MOST_PROVIDER_FAULTS = 3
_MOST_UNVERIFIED = 10


class ProviderStreak:
    """The trials that the provider has failed since it last served one."""

    def __init__(self, tasks: int, tried_before: Collection[TrialKey]) -> None:
        self._tasks = tasks
        self._tried_before = tried_before
        self.trials: set[TrialKey] = set()
        self._retries_ran_out = False
        self._last: Fault | None = None

    def add(self, trial: TrialKey, fault: Fault | None, *, tried_again: bool) -> None:
        if fault and fault.kind is ErrorKind.PROVIDER:
            self.trials.add(trial)
            self._retries_ran_out |= not tried_again
            self._last = fault
        elif not fault or fault.remedy not in (Remedy.RETRY_TRIAL, Remedy.STOP_RUN):
            self.trials.clear()
            self._retries_ran_out = False

    def outage(self, *, at_end: bool = False) -> Fault | None:
        """The reason to stop, if there is one.

        A provider may fail only certain trials. They must not block the others for good, so until
        the run's end one task's trials are not enough, and nor are those tried before a resume.
        """
        trials = [each for each in self.trials if at_end or each not in self._tried_before]
        spread = at_end or len({task for task, _, _ in trials}) >= min(2, self._tasks)
        if not (self._retries_ran_out and spread and len(trials) >= _MOST_PROVIDER_FAULTS):
            return None
        cause = f"the provider failed {len(self.trials)} trials in a row: {self._last}"
        return Fault(ErrorKind.PROVIDER, cause)


class UnverifiedStreak:
    """The paid trials that have got no verdict since one last did."""

    def __init__(self) -> None:
        self._faults: list[tuple[str, Fault]] = []

    def add(self, task: str, fault: Fault | None) -> None:
        if not fault:
            self._faults.clear()
        elif fault.remedy is Remedy.RETRY_VERIFIER:
            self._faults.append((task, fault))

    def drop_failures(self, sound_task: str) -> None:
        """Forget this task's faults that have turned out to be the agent's own."""
        self._faults = [
            (task, fault)
            for task, fault in self._faults
            if task != sound_task or fault.reward_if_sound is None
        ]

    def reason_to_stop(self) -> Fault | None:
        if len(self._faults) < _MOST_UNVERIFIED:
            return None
        _, last = self._faults[-1]
        return Fault(last.kind, f"{len(self._faults)} trials in a row had no verdict: {last}")
