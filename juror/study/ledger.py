"""A run's accounts: which trials are open, what each attempt came to, and what is left to spend."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from juror.models.meter import Meter
from juror.observer import Observer
from juror.outcomes import POLICY, ErrorKind, Fault, Flag, Outcome, Remedy
from juror.store.attempts import TrialKey, add_attempt, history, update_run
from juror.store.database import Store
from juror.store.tables.runs import Attempt, AttemptState, SingleTest
from juror.trajectories.artifacts import TrialPaths
from juror.trials.attempt import Record, Rig, attempt
from juror.trials.bundle import Bundle
from juror.trials.plan import MatchedSet, Trial, matched_sets
from juror.trials.ready import ReadyTask

_RETRIED = frozenset(kind for kind in ErrorKind if POLICY[kind] is Remedy.RETRY_TRIAL)
#: Errors whose cause lies outside the trial, so that a later try is no second chance.
OUTSIDE_FAULTS = _RETRIED | {ErrorKind.VERIFIER_INSTALL, ErrorKind.GRADER}
#: After this many paid trials in a row whose verifier gave no verdict, the run stops paying.
_MOST_UNVERIFIED = 10


class RunLedger:
    def __init__(
        self,
        store: Store,
        rig: Rig,
        ready: Mapping[str, ReadyTask],
        bundles: Mapping[str, Mapping[str, Bundle]],
        meter: Meter,
        observer: Observer,
        after_set: Callable[[], object] | None = None,
    ) -> None:
        """``bundles`` is by task, then by condition. The run's id is the rig's owner."""
        self._store = store
        self._rig = rig
        self._ready = ready
        self._bundles = bundles
        self._meter = meter
        self._observer = observer
        self._after_set = after_set
        self._history = history(store, rig.owner)
        self._results = Counter((task, repeat) for task, _, repeat in self._history.done)
        self._whole_sets = sum(self._is_whole(*matched) for matched in self._results)
        self._set_cost = meter.spent / self._whole_sets if self._whole_sets else None
        self._saved = (meter.spent, self._whole_sets)
        self._unverified: list[Fault] = []

    @property
    def done(self) -> int:
        return len(self._history.done)

    def check_verifiers(self) -> None:
        """Raise if the run stopped admitting trials because nothing verifies them."""
        if len(self._unverified) >= _MOST_UNVERIFIED:
            count, last = len(self._unverified), self._unverified[-1]
            raise Fault(last.kind, f"{count} trials in a row had no verdict: {last}")

    def open_sets(self, repeats: range, seed: int) -> Iterator[MatchedSet]:
        """The plan for these repeats, without the trials that have their result."""
        arms = {task: list(bundles) for task, bundles in self._bundles.items()}
        for repeat in repeats:
            for trials in matched_sets(arms, repeat, seed):
                if left := tuple(t for t in trials if _key(t) not in self._history.done):
                    yield left

    def admits(self, open_sets: int) -> bool:
        """Under a budget, a set begins only if sets like the earlier ones could all finish."""
        meter = self._meter
        if len(self._unverified) >= _MOST_UNVERIFIED:
            return False
        if meter.limit is None:
            return True
        if self._set_cost is None:
            return not open_sets and not meter.exhausted
        return meter.spent + self._set_cost * (open_sets + 1) <= meter.limit * (1 + 1e-9)

    def begin(self, trial: Trial) -> Callable[[], Record]:
        self._history.attempts[_key(trial)] += 1
        paths = TrialPaths(self._store.folder / self._folder(trial))
        # An attempt that was killed before it was stored may have left files under this number.
        shutil.rmtree(paths.folder, ignore_errors=True)
        bundle = self._bundles[trial.task][trial.condition]
        return partial(attempt, self._rig, self._ready[trial.task], bundle, trial.seed, paths)

    def settle(self, trial: Trial, record: Record) -> bool:
        key, fault = _key(trial), record.fault
        earlier = sum(kind in _RETRIED for kind in self._history.faults.get(key, ()))
        again = self._rig.tries_again(record, earlier)
        if again or (fault and fault.remedy is Remedy.STOP_RUN):
            state = AttemptState.SUPERSEDED
        else:
            state = AttemptState.FINAL if self._meter.limit is None else AttemptState.HELD
        row = self._row(trial, record, state)
        tests = [
            SingleTest(attempt_id=0, name=test.name, status=test.status, message=test.message)
            for test in (record.verdict.tests if record.verdict else ())
        ]
        add_attempt(self._store, row, tests, len(self._bundles[trial.task]), self._spent())
        if fault and fault.remedy is not Remedy.STOP_RUN:
            next_step = "trying again" if again else "recorded as an error"
            self._observer.warn(f"{'/'.join(map(str, key))}: {fault} ({fault.kind}; {next_step})")
        if not fault:
            self._unverified.clear()
        elif fault.remedy is Remedy.RETRY_VERIFIER and not self._rig.agent.scripted:
            self._unverified.append(fault)
        if state is AttemptState.SUPERSEDED:
            self._history.faults.setdefault(key, []).append(str(row.error_kind))
        else:
            self._count(trial, record.outcome)
        return again

    def tick(self) -> None:
        """Save what was spent, so that even a killed run knows it when it resumes."""
        spent, whole_sets = self._saved
        if self._whole_sets > whole_sets:
            if self._after_set:
                self._after_set()
            self._set_cost = self._meter.spent / self._whole_sets
        self._saved = (self._meter.spent, self._whole_sets)
        if self._meter.spent != spent:
            update_run(self._store, self._rig.owner, spent_usd=self._spent())

    def _count(self, trial: Trial, outcome: Outcome) -> None:
        self._history.done[_key(trial)] = outcome
        self._results[trial.task, trial.repeat] += 1
        self._whole_sets += self._is_whole(trial.task, trial.repeat)
        self._observer.advance(outcome, self._spent())

    def _is_whole(self, task: str, repeat: int) -> bool:
        return self._results[task, repeat] >= len(self._bundles.get(task, ()))

    def _spent(self) -> float | None:
        return self._meter.spent or None

    def _folder(self, trial: Trial) -> str:
        number = self._history.attempts[_key(trial)]
        return f"{self._rig.owner}/{trial.task}/{trial.condition}/{trial.repeat}/attempt-{number}"

    def _row(self, trial: Trial, record: Record, state: AttemptState) -> Attempt:
        verdict, fault, metrics = record.verdict, record.fault, record.metrics
        return Attempt(
            run_id=self._rig.owner,
            task=trial.task,
            condition=trial.condition,
            repeat=trial.repeat,
            number=self._history.attempts[_key(trial)],
            state=state,
            seed=trial.seed,
            started_at=record.started_at,
            outcome=record.outcome,
            reward=record.reward,
            graded_by=verdict.graded_by if verdict else None,
            timed_out=None if record.seconds is None else Flag.TIMED_OUT in record.flags,
            flags=sorted(record.flags),
            error_kind=fault.kind if fault else None,
            error=str(fault).encode(errors="replace").decode() if fault else None,
            verifier_runs=record.verifier_runs,
            tokens_in=metrics.total_prompt_tokens,
            tokens_out=metrics.total_completion_tokens,
            tokens_cached=metrics.total_cached_tokens,
            cost_usd=metrics.total_cost_usd,
            seconds=record.seconds,
            total_seconds=record.total_seconds,
            artifacts=self._folder(trial),
        )


def _key(trial: Trial) -> TrialKey:
    return trial.task, trial.condition, trial.repeat
