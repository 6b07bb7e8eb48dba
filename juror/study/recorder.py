"""Start one run's attempts, store how each ended, and decide what a fault means for the run."""

import shutil
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial

from juror.events import Observer, Trial, TrialFinished, TrialStarted
from juror.models.meter import Meter
from juror.outcomes import POLICY, ErrorKind, Fault, Flag, Remedy
from juror.store.attempts import History, add_attempt, fail_errors_in_doubt, reopen, update_run
from juror.store.tables.runs import Attempt, AttemptState, SingleTest
from juror.study.allocate import FinishedSet, MatchedSet, RunProgress, seed_of
from juror.study.streaks import ProviderStreak, UnverifiedStreak
from juror.trajectories.artifacts import TrialPaths
from juror.trials.attempt import AttemptResult, RunContext, run_attempt
from juror.trials.bundle import Bundle
from juror.trials.ready_task import ReadyTask

_RETRIED = frozenset(kind for kind in ErrorKind if POLICY[kind] is Remedy.RETRY_TRIAL)
#: Errors that the agent cannot have caused. Running such a trial again gives it no advantage.
_OUTSIDE_FAULTS = _RETRIED | {ErrorKind.VERIFIER_INSTALL, ErrorKind.GRADER}


def reopen_errors(history: History) -> None:
    """Have the trials lost to outside faults run again. Each error stands until it is replaced."""
    for key, kind in history.errors.items():
        if kind in _OUTSIDE_FAULTS:
            del history.done[key]


class Recorder:
    def __init__(
        self,
        progress: RunProgress,
        context: RunContext,
        ready: Mapping[str, ReadyTask],
        bundles: Mapping[str, Mapping[str, Bundle]],
        meter: Meter,
        observer: Observer,
    ) -> None:
        """``bundles`` is by task, then by condition."""
        self.progress = progress
        self.context = context
        self.ready = ready
        self._store = progress.store
        self._history = progress.history
        self._bundles = bundles
        self._meter = meter
        self._observer = observer
        self._retries: Counter[Trial] = Counter()
        self._outage = ProviderStreak(len(ready), set(self._history.attempts))
        self._saved_spending = meter.spent
        #: Trials that got no verdict. Too many in a row pause the study.
        self.unverified = UnverifiedStreak()
        #: The fault for which the study must stop.
        self.stopped_by: Fault | None = None

    def begin_set(self, matched: MatchedSet) -> None:
        self.progress.under_way[matched.task, matched.repeat] = matched

    def start_attempt(self, trial: Trial) -> Callable[[], AttemptResult]:
        self._history.attempts[trial.key] += 1
        paths = TrialPaths(self._store.locate(self._folder(trial)))
        # An attempt that was killed before it was stored may have left files under this number.
        shutil.rmtree(paths.folder, ignore_errors=True)
        self._observer.emit(TrialStarted(trial, self._history.attempts[trial.key]))
        ready, bundle = self.ready[trial.task], self._bundles[trial.task][trial.condition]
        return partial(run_attempt, self.context, ready, bundle, self._seed(trial), paths)

    def finish_attempt(self, trial: Trial, record: AttemptResult, *, stopping: bool) -> bool:
        """Store an attempt, and say whether the trial needs another."""
        fault = record.fault
        again = self.context.tries_again(record, self._retries[trial])
        if again:
            self._retries[trial] += 1
        # Once the study is stopping, a fault that a later try may not meet leaves its trial open.
        open_for_resume = (Remedy.STOP_RUN, Remedy.RETRY_TRIAL) if stopping else (Remedy.STOP_RUN,)
        if again or (fault and fault.remedy in open_for_resume):
            self._store_attempt(trial, record, AttemptState.SUPERSEDED)
        else:
            held = self._meter.limit is not None
            self._store_attempt(trial, record, AttemptState.HELD if held else AttemptState.FINAL)
            self._count_result(trial, record)

        if fault and fault.remedy in (Remedy.STOP_RUN, Remedy.ASK_USER):
            named = Fault(fault.kind, f"{trial.task}: {fault}")
            cause = named if fault.remedy is Remedy.ASK_USER else fault
            self.stopped_by = self.stopped_by or cause
        elif fault and not stopping:
            next_step = "trying again" if again else self._recorded_as(trial, fault)
            self._observer.warn(f"{trial}: {fault} ({fault.kind}; {next_step})")
        self._outage.add(trial.key, fault, tried_again=again)
        self.check_provider(at_end=False)
        return again

    def check_provider(self, *, at_end: bool) -> None:
        """Stop if the latest trials were lost to an outage. They run again on a resume."""
        if not self.stopped_by and (outage := self._outage.outage(at_end=at_end)):
            self.stopped_by = outage
            reopen(self._store, self.context.run_id, self._outage.trials)

    def mark_verifier_sound(self, task: str) -> None:
        """Count it as the agent's failure, now and later, when this verifier gives no verdict."""
        self._history.verified.add(task)
        if task in self._history.in_doubt:
            fail_errors_in_doubt(self._store, self.context.run_id, task, self.context.scoring)
            self._history.in_doubt.remove(task)
            self.unverified.drop_failures(task)

    def save_spending(self) -> None:
        """So that even a killed run knows, when it resumes, what it has spent."""
        if self._meter.spent != self._saved_spending:
            self._saved_spending = self._meter.spent
            update_run(self._store, self.context.run_id, spent_usd=self._meter.spent or None)

    def _store_attempt(self, trial: Trial, record: AttemptResult, state: AttemptState) -> None:
        row = self._row(trial, record, state)
        tests = [
            SingleTest(attempt_id=0, name=test.name, status=test.status, message=test.message)
            for test in (record.verifier_result.tests if record.verifier_result else ())
        ]
        set_size = len(self.progress.under_way[trial.task, trial.repeat].conditions)
        add_attempt(self._store, row, tests, set_size, self._meter.spent or None)
        self._history.add(row)

    def _count_result(self, trial: Trial, record: AttemptResult) -> None:
        reward, fault = record.reward, record.fault
        if not self.context.agent.scripted:
            self.unverified.add(trial.task, fault)
        if trial.task in self._history.verified:
            self.mark_verifier_sound(trial.task)
            reward = fault.reward_if_sound if fault else reward
        progress, key = self.progress, (trial.task, trial.repeat)
        if not progress.open_trials(progress.under_way[key]):
            del progress.under_way[key]
            progress.finished.append(
                FinishedSet(trial.run_id, trial.task, self._history.costs[key])
            )
        outcome, spent = self.context.scoring.outcome(reward), self._meter.whole.spent or None
        self._observer.emit(TrialFinished(trial, outcome, reward, fault, spent))

    def _recorded_as(self, trial: Trial, fault: Fault) -> str:
        if fault.reward_if_sound is None:
            return "recorded as an error"
        if trial.task in self._history.verified:
            return "recorded as a failure, since the verifier has judged other work"
        return "recorded as an error, unless the verifier can judge other work"

    def _seed(self, trial: Trial) -> int:
        return seed_of(self.progress.settings.seed, trial.task, trial.repeat)

    def _folder(self, trial: Trial) -> str:
        return f"{trial.run_id}/{trial}/attempt-{self._history.attempts[trial.key]}"

    def _row(self, trial: Trial, record: AttemptResult, state: AttemptState) -> Attempt:
        verified, fault, metrics = record.verifier_result, record.fault, record.metrics
        loaded, offer = verified.skills_loaded if verified else None, record.offer
        return Attempt(
            run_id=trial.run_id,
            task=trial.task,
            condition=trial.condition,
            repeat=trial.repeat,
            number=self._history.attempts[trial.key],
            state=state,
            seed=self._seed(trial),
            started_at=record.started_at,
            outcome=self.context.scoring.outcome(record.reward),
            reward=record.reward,
            rewards=dict(verified.rewards) if verified else None,
            reward_if_sound=fault.reward_if_sound if fault else None,
            graded_by=verified.graded_by if verified else None,
            skills_loaded=None if loaded is None else list(loaded),
            offer={"cut": list(offer.cut), "hidden": list(offer.hidden)} if offer else None,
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
