"""Run the trials of a prepared study, in the order that its rules choose."""

from collections.abc import Callable, Sequence

from juror.agents.oracle import Oracle
from juror.events import Observer, Trial
from juror.models.meter import Meter
from juror.outcomes import ErrorKind, Fault
from juror.store.tables.runs import RunStatus
from juror.study.allocate import InTurn, MatchedSet, Rule, RunProgress
from juror.study.background_judge import BackgroundJudge
from juror.study.budget import WithinBudget
from juror.study.capacity import HostLimits
from juror.study.probes import probe_tasks
from juror.study.recorder import Recorder
from juror.study.scheduler import Scheduler, Workload
from juror.trials.attempt import AttemptResult


class Execution(Workload):
    """Gives the scheduler the sets that the rules pick, and each attempt to its run's recorder."""

    def __init__(
        self,
        recorders: Sequence[Recorder],
        make_rule: Callable[[RunProgress], Rule],
        meter: Meter,
        judge: BackgroundJudge | None,
        observer: Observer,
    ) -> None:
        self._recorders = {each.context.run_id: each for each in recorders}
        self._rules = {each.progress: make_rule(each.progress) for each in recorders}
        self._rule: Rule = InTurn(self._rules)
        if meter.limit is not None:
            self._rule = WithinBudget(self._rule, list(self._rules), meter, judge)
        self._judge = judge
        self._observer = observer
        #: The tasks whose solution has been run to test their verifier.
        self._solutions_tried: set[str] = set()
        for task in set().union(*(each.progress.history.verified for each in recorders)):
            self._mark_verifier_sound(task)

    def run(self, host: HostLimits) -> dict[str, RunStatus]:
        """How each run ended, by its id. Raises a fault that stops the study."""
        recorders = list(self._recorders.values())
        while True:
            Scheduler(self, host, recorders[0].context.cancelled).run()
            if self.stopped_by and self.stopped_by.kind is not ErrorKind.BUDGET:
                raise self.stopped_by
            if not self._try_solutions(host) or self.stopped_by:
                break
        statuses = {each.run_id: self._status(each) for each in self._rules}
        for recorder in recorders:
            if statuses[recorder.context.run_id] is not RunStatus.OUT_OF_BUDGET:
                recorder.check_provider(at_end=True)
            elif unverified := recorder.unverified.reason_to_stop():
                raise unverified
        for fault in filter(None, (each.stopped_by for each in recorders)):
            if fault.kind is not ErrorKind.BUDGET:
                raise fault
        return statuses

    @property
    def stopped_by(self) -> Fault | None:
        return next(filter(None, (each.stopped_by for each in self._recorders.values())), None)

    def take_set(self, has_room: Callable[[Trial], bool]) -> Sequence[Trial]:
        if any(map(self._must_pause, self._recorders.values())):
            return []
        if not isinstance(matched := self._rule.next_set(), MatchedSet):
            return []
        recorder = self._recorders[matched.run_id]
        if not recorder.progress.can_begin(matched):
            raise ValueError(f"the rule picked a set that has already begun or ended: {matched}")
        trials = recorder.progress.open_trials(matched)
        if not has_room(trials[0]):
            return []
        recorder.begin_set(matched)
        return trials

    def start_attempt(self, trial: Trial) -> Callable[[], AttemptResult]:
        return self._recorders[trial.run_id].start_attempt(trial)

    def finish_attempt(self, trial: Trial, record: AttemptResult) -> bool:
        recorder = self._recorders[trial.run_id]
        finished_before = len(recorder.progress.finished)
        again = recorder.finish_attempt(trial, record, stopping=bool(self.stopped_by))
        if trial.task in recorder.progress.history.verified:
            self._mark_verifier_sound(trial.task)
        if self._judge and len(recorder.progress.finished) > finished_before:
            self._judge.add_set()
        return again

    def save_progress(self) -> None:
        for recorder in self._recorders.values():
            recorder.save_spending()

    def _status(self, progress: RunProgress) -> RunStatus:
        """How the run ended: its rule's status, or ``OUT_OF_BUDGET`` if the rule has more sets."""
        answer = self._rules[progress].next_set()
        if answer is None and not progress.under_way:
            raise ValueError("the rule waits, though no set is under way: return a set or a status")
        return answer if isinstance(answer, RunStatus) else RunStatus.OUT_OF_BUDGET

    def _must_pause(self, recorder: Recorder) -> bool:
        """Whether to wait until it is known whose fault the trials without a verdict are.

        A rule may be about to look at the results, and those trials may turn out to be failures.
        """
        if not recorder.progress.under_way and self._untested(recorder):
            return True
        if not recorder.unverified.reason_to_stop():
            return False
        return not isinstance(self._rules[recorder.progress].next_set(), RunStatus)

    def _untested(self, recorder: Recorder) -> list[str]:
        """The tasks whose verifier is in doubt, and can still be tested on their solution."""
        if isinstance(recorder.context.agent, Oracle):
            return []
        doubted = recorder.progress.history.in_doubt - self._solutions_tried
        ready = recorder.ready
        return [t for t in sorted(doubted) if t in ready and ready[t].environment.task.solution]

    def _try_solutions(self, host: HostLimits) -> bool:
        """Test each doubted verifier on its task's solution. Returns whether any was tested."""
        tested_before = len(self._solutions_tried)
        for recorder in self._recorders.values():
            if not (tasks := self._untested(recorder)):
                continue
            self._solutions_tried.update(tasks)
            self._observer.warn(
                f"testing the verifier of {', '.join(tasks)} on the task's solution"
            )
            context, ready = recorder.context, {task: recorder.ready[task] for task in tasks}
            folder = recorder.progress.store.locate(f"{context.run_id}/.solutions")
            records = probe_tasks(context, [Oracle()], ready, host, folder, Observer())
            for task in (task for (task, _), record in records.items() if record.verifier_result):
                self._mark_verifier_sound(task)
        return len(self._solutions_tried) > tested_before

    def _mark_verifier_sound(self, task: str) -> None:
        for recorder in self._recorders.values():
            recorder.mark_verifier_sound(task)
