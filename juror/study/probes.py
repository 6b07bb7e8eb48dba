"""Try tasks with agents that need no model, such as the oracle. Nothing goes into a database."""

from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from juror.agents.base import Agent
from juror.events import Observer, Trial
from juror.outcomes import Fault, Remedy
from juror.study.capacity import HostLimits
from juror.study.scheduler import Scheduler, Workload
from juror.trajectories.artifacts import TrialPaths
from juror.trials.attempt import AttemptResult, RunContext, run_attempt
from juror.trials.ready_task import ReadyTask


def probe_tasks(
    context: RunContext,
    agents: Sequence[Agent],
    ready: Mapping[str, ReadyTask],
    host: HostLimits,
    folder: Path,
    observer: Observer,
) -> dict[tuple[str, str], AttemptResult]:
    """One trial of each task by each agent, with the source skills; by task and agent's name."""
    contexts = {agent.name: replace(context, agent=agent) for agent in agents}
    probes = _Probes(contexts, ready, folder, observer)
    Scheduler(probes, host, context.cancelled).run()
    if probes.stopped_by:
        raise probes.stopped_by
    return probes.records


class _Probes(Workload):
    """Here a trial's condition names its agent."""

    stopped_by: Fault | None = None

    def __init__(
        self,
        contexts: Mapping[str, RunContext],
        ready: Mapping[str, ReadyTask],
        folder: Path,
        observer: Observer,
    ) -> None:
        self._contexts = contexts
        self._ready = ready
        self._folder = folder
        self._observer = observer
        self._left = deque(
            Trial(context.run_id, task, agent, 1)
            for task in ready
            for agent, context in contexts.items()
        )
        self._attempts: Counter[Trial] = Counter()
        self.records: dict[tuple[str, str], AttemptResult] = {}

    def take_set(self, has_room: Callable[[Trial], bool]) -> Sequence[Trial]:
        return [self._left.popleft()] if self._left and has_room(self._left[0]) else []

    def start_attempt(self, trial: Trial) -> Callable[[], AttemptResult]:
        self._attempts[trial] += 1
        folder = self._folder / trial.task / trial.condition / f"attempt-{self._attempts[trial]}"
        ready, context = self._ready[trial.task], self._contexts[trial.condition]
        return partial(run_attempt, context, ready, ready.source, 0, TrialPaths(folder))

    def finish_attempt(self, trial: Trial, record: AttemptResult) -> bool:
        self.records[trial.task, trial.condition] = record
        if record.fault and record.fault.remedy is Remedy.STOP_RUN:
            self.stopped_by = self.stopped_by or record.fault
        again = self._contexts[trial.condition].tries_again(record, self._attempts[trial] - 1)
        if not again:
            self._observer.advance()
        return again
