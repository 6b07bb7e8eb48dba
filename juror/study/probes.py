"""Try tasks with agents that need no model, such as the oracle. Nothing goes into a database."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from juror.agents.base import Agent
from juror.observer import Observer
from juror.outcomes import Fault, Remedy
from juror.trajectories.artifacts import TrialPaths
from juror.trials.attempt import Record, Rig, attempt
from juror.trials.capacity import Room
from juror.trials.plan import Trial
from juror.trials.ready import ReadyTask
from juror.trials.scheduler import Scheduler


def probe_tasks(
    rig: Rig,
    agents: Sequence[Agent],
    ready: Mapping[str, ReadyTask],
    room: Room,
    folder: Path,
    observer: Observer,
) -> dict[tuple[str, str], Record]:
    """One trial of each task by each agent, with the source skills; by task and agent's name."""
    rigs = {agent.name: replace(rig, agent=agent) for agent in agents}
    ledger = _ProbeLedger(rigs, ready, folder, observer)
    Scheduler(ledger, room, rig.cancelled).run(
        tuple(Trial(task, agent, 1, 0) for agent in rigs) for task in ready
    )
    return ledger.records


class _ProbeLedger:
    """Here a trial's condition names its agent."""

    def __init__(
        self,
        rigs: Mapping[str, Rig],
        ready: Mapping[str, ReadyTask],
        folder: Path,
        observer: Observer,
    ) -> None:
        self._rigs = rigs
        self._ready = ready
        self._folder = folder
        self._observer = observer
        self._attempts: Counter[Trial] = Counter()
        self.records: dict[tuple[str, str], Record] = {}
        self.stop: Fault | None = None

    def admits(self, task: str, under_way: Sequence[str]) -> bool:
        return True

    def begin(self, trial: Trial) -> Callable[[], Record]:
        self._attempts[trial] += 1
        folder = self._folder / trial.task / trial.condition / f"attempt-{self._attempts[trial]}"
        ready, rig = self._ready[trial.task], self._rigs[trial.condition]
        return partial(attempt, rig, ready, ready.source, trial.seed, TrialPaths(folder))

    def settle(self, trial: Trial, record: Record) -> bool:
        self.records[trial.task, trial.condition] = record
        if record.fault and record.fault.remedy is Remedy.STOP_RUN:
            self.stop = self.stop or record.fault
        again = self._rigs[trial.condition].tries_again(record, self._attempts[trial] - 1)
        if not again:
            self._observer.advance()
        return again

    def tick(self) -> None:
        """There is nothing to save."""
