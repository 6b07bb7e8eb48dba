"""A run's accounts: which trials are open, what each attempt came to, and what is left to spend."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from juror.models.meter import Meter
from juror.observer import Observer
from juror.outcomes import POLICY, ErrorKind, Fault, Flag, Remedy
from juror.store.attempts import (
    TrialKey,
    add_attempt,
    fail_errors_in_doubt,
    history,
    reopen,
    update_run,
)
from juror.store.database import Store
from juror.store.tables.runs import Attempt, AttemptState, SingleTest
from juror.study.background_judge import BackgroundJudge
from juror.study.budget import Budget
from juror.study.streaks import ProviderStreak, UnverifiedStreak
from juror.trajectories.artifacts import TrialPaths
from juror.trials.attempt import Record, Rig, attempt
from juror.trials.bundle import Bundle
from juror.trials.plan import MatchedSet, Trial, matched_sets
from juror.trials.ready import ReadyTask

_RETRIED = frozenset(kind for kind in ErrorKind if POLICY[kind] is Remedy.RETRY_TRIAL)
#: Errors whose cause lies outside the trial, so that a later try is no second chance.
_OUTSIDE_FAULTS = _RETRIED | {ErrorKind.VERIFIER_INSTALL, ErrorKind.GRADER}


class RunLedger:
    def __init__(
        self,
        store: Store,
        rig: Rig,
        ready: Mapping[str, ReadyTask],
        bundles: Mapping[str, Mapping[str, Bundle]],
        meter: Meter,
        observer: Observer,
        judge: BackgroundJudge | None = None,
    ) -> None:
        """``bundles`` is by task, then by condition. The run's id is the rig's owner."""
        self._store = store
        self._rig = rig
        self._ready = ready
        self._bundles = bundles
        self._meter = meter
        self._observer = observer
        self._judge = judge
        self._history = history(store, rig.owner)
        self._retries: Counter[Trial] = Counter()
        self._outage = ProviderStreak(len(ready), set(self._history.attempts))
        self._unverified = UnverifiedStreak()
        finished = [
            (task, cost)
            for (task, repeat), cost in self._history.costs.items()
            if cost is not None and self._is_whole(task, repeat)
        ]
        self._budget = Budget(meter, finished, judge)
        self._saved_spending = meter.spent
        self.stop: Fault | None = None
        for task in self._history.in_doubt & self._history.verified:
            self.verifier_is_sound(task)

    @property
    def done(self) -> int:
        return len(self._history.done)

    @property
    def in_doubt(self) -> set[str]:
        """The tasks whose verifier gave no verdict on a trial, and has given none on another."""
        return self._history.in_doubt

    def retry_errors(self) -> None:
        """Run again the trials lost to outside faults. Each error stands until it is replaced."""
        for key, kind in self._history.errors.items():
            if kind in _OUTSIDE_FAULTS:
                del self._history.done[key]

    def verifier_is_sound(self, task: str) -> None:
        """Count it as the agent's failure, now and later, when this verifier gives no verdict."""
        self._history.verified.add(task)
        if task in self._history.in_doubt:
            fail_errors_in_doubt(self._store, self._rig.owner, task, self._rig.scoring)
            self._history.in_doubt.remove(task)
            self._unverified.drop_failures(task)

    def check_verifiers(self) -> None:
        """Raise if the run stopped admitting trials because nothing verifies them."""
        if fault := self._unverified.reason_to_stop():
            raise fault

    def check_provider(self) -> None:
        """Raise if the run's last trials were lost to an outage."""
        self._stop_for(self._outage.outage(at_end=True))
        if self.stop:
            raise self.stop

    def open_sets(self, repeats: range, seed: int) -> Iterator[MatchedSet]:
        """The plan for these repeats, without the trials that have their result."""
        arms = {task: list(bundles) for task, bundles in self._bundles.items()}
        for repeat in repeats:
            for trials in matched_sets(arms, repeat, seed):
                if left := tuple(t for t in trials if _key(t) not in self._history.done):
                    yield left

    def admits(self, task: str, under_way: Sequence[str]) -> bool:
        return not self._unverified.reason_to_stop() and self._budget.admits(task, under_way)

    def begin(self, trial: Trial) -> Callable[[], Record]:
        self._history.attempts[_key(trial)] += 1
        paths = TrialPaths(self._store.locate(self._folder(trial)))
        # An attempt that was killed before it was stored may have left files under this number.
        shutil.rmtree(paths.folder, ignore_errors=True)
        bundle = self._bundles[trial.task][trial.condition]
        return partial(attempt, self._rig, self._ready[trial.task], bundle, trial.seed, paths)

    def settle(self, trial: Trial, record: Record) -> bool:
        fault = record.fault
        again = self._rig.tries_again(record, self._retries[trial])
        if again:
            self._retries[trial] += 1
        # Once the run is stopping, a fault that a later try may not meet leaves its trial open.
        open_for_resume = (Remedy.STOP_RUN, Remedy.RETRY_TRIAL) if self.stop else (Remedy.STOP_RUN,)
        if again or (fault and fault.remedy in open_for_resume):
            self._store_attempt(trial, record, AttemptState.SUPERSEDED)
        else:
            held = self._meter.limit is not None
            self._store_attempt(trial, record, AttemptState.HELD if held else AttemptState.FINAL)
            self._count_result(trial, record)

        if fault and fault.remedy in (Remedy.STOP_RUN, Remedy.ASK_USER):
            named = Fault(fault.kind, f"{trial.task}: {fault}")
            self.stop = self.stop or (named if fault.remedy is Remedy.ASK_USER else fault)
        elif fault and not self.stop:
            next_step = "trying again" if again else self._recorded_as(trial, fault)
            name = "/".join(map(str, _key(trial)))
            self._observer.warn(f"{name}: {fault} ({fault.kind}; {next_step})")
        self._outage.add(_key(trial), fault, tried_again=again)
        self._stop_for(self._outage.outage())
        return again

    def tick(self) -> None:
        """Save what was spent, so that even a killed run knows it when it resumes."""
        if self._meter.spent != self._saved_spending:
            self._saved_spending = self._meter.spent
            update_run(self._store, self._rig.owner, spent_usd=self._spent())

    def _store_attempt(self, trial: Trial, record: Record, state: AttemptState) -> None:
        row = self._row(trial, record, state)
        tests = [
            SingleTest(attempt_id=0, name=test.name, status=test.status, message=test.message)
            for test in (record.verdict.tests if record.verdict else ())
        ]
        add_attempt(self._store, row, tests, len(self._bundles[trial.task]), self._spent())
        self._history.add(row)

    def _count_result(self, trial: Trial, record: Record) -> None:
        reward, fault = record.reward, record.fault
        if not self._rig.agent.scripted:
            self._unverified.add(trial.task, fault)
        if trial.task in self._history.verified:
            self.verifier_is_sound(trial.task)
            reward = fault.reward_if_sound if fault else reward
        self._observer.advance(self._rig.scoring.outcome(reward), self._spent())
        if self._is_whole(trial.task, trial.repeat):
            self._budget.finish_set(trial.task, self._history.costs[trial.task, trial.repeat])
            if self._judge:
                self._judge.add_set()

    def _recorded_as(self, trial: Trial, fault: Fault) -> str:
        if fault.reward_if_sound is None:
            return "recorded as an error"
        if trial.task in self._history.verified:
            return "recorded as a failure, since the verifier has judged other work"
        return "recorded as an error, unless the verifier can judge other work"

    def _stop_for(self, outage: Fault | None) -> None:
        if outage and not self.stop:
            self.stop = outage
            reopen(self._store, self._rig.owner, self._outage.trials)

    def _is_whole(self, task: str, repeat: int) -> bool:
        conditions = self._bundles.get(task, ())
        return all((task, condition, repeat) in self._history.done for condition in conditions)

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
            outcome=self._rig.scoring.outcome(record.reward),
            reward=record.reward,
            rewards=dict(verdict.rewards) if verdict else None,
            reward_if_sound=fault.reward_if_sound if fault else None,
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
