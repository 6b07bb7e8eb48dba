"""Check that tasks can tell good work from none: the oracle must pass, an idle agent must fail."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from juror.agents.nop import Nop
from juror.agents.oracle import Oracle
from juror.observer import Observer
from juror.outcomes import Fault, Outcome
from juror.sandboxes.registry import open_backend
from juror.settings import Settings
from juror.store.runs import new_run_id
from juror.study.environments import build_all, survey_all
from juror.study.screening import screen
from juror.tasks.suites import resolve_suite
from juror.trajectories.artifacts import TrialPaths
from juror.trials.attempt import Record, Rig, attempt
from juror.trials.capacity import Room
from juror.trials.plan import Trial
from juror.trials.ready import ReadyTask
from juror.trials.scheduler import Scheduler

_EXPECTED = {"oracle": Outcome.PASSED, "nop": Outcome.FAILED}


@dataclass(frozen=True)
class TaskCheck:
    name: str
    #: ``None`` for a task that only a model can grade.
    ok: bool | None
    oracle: str | None = None
    nop: str | None = None
    problem: str | None = None
    #: Where the trajectories and the verifier's output are.
    artifacts: Path | None = None


def check_tasks(settings: Settings, observer: Observer) -> list[TaskCheck]:
    settings = settings.model_copy(update={"agent": "oracle"})
    suite, backend = resolve_suite(settings), open_backend(settings)
    graded = [task.name for task in suite.tasks if task.expectations]
    suite = replace(suite, tasks=tuple(task for task in suite.tasks if not task.expectations))
    rig = Rig(backend, Oracle(), f"check-{new_run_id()}", settings.retries)
    screened = screen(suite, [], backend, rig.agent)
    refused = screened.refused
    try:
        environments = build_all(backend, screened.tasks, refused, observer)
        ready = survey_all(rig, environments, settings, refused, observer)
        ledger = _CheckLedger(rig, ready, settings.cache_dir / "checks" / rig.owner, observer)
        limits = {name: task.environment.limits for name, task in ready.items()}
        room = Room(backend.capacity(), limits, settings.concurrency, settings.network == "host")
        observer.stage("Checking tasks", len(_EXPECTED) * len(ready))
        Scheduler(ledger, room, rig.cancelled).run(
            tuple(Trial(name, agent, 1, 0) for agent in _EXPECTED) for name in ready
        )
    finally:
        with suppress(Fault):
            backend.remove_leftovers(rig.owner)
    checks = [ledger.result(name) for name in ready]
    checks += [TaskCheck(name, False, problem=reason) for name, reason in refused.items()]
    checks += [TaskCheck(name, None, problem="only a model can grade it") for name in graded]
    return sorted(checks, key=lambda check: check.name)


class _CheckLedger:
    """Here a trial's condition names its agent. Both agents have the source skills."""

    def __init__(
        self, rig: Rig, ready: Mapping[str, ReadyTask], folder: Path, observer: Observer
    ) -> None:
        self._rigs = {"oracle": rig, "nop": replace(rig, agent=Nop())}
        self._ready = ready
        self._folder = folder
        self._observer = observer
        self._attempts: Counter[Trial] = Counter()
        self._records: dict[tuple[str, str], Record] = {}

    def admits(self, open_sets: int) -> bool:
        return True

    def begin(self, trial: Trial) -> Callable[[], Record]:
        self._attempts[trial] += 1
        folder = self._folder / trial.task / trial.condition / f"attempt-{self._attempts[trial]}"
        ready, rig = self._ready[trial.task], self._rigs[trial.condition]
        return partial(attempt, rig, ready, ready.source, trial.seed, TrialPaths(folder))

    def settle(self, trial: Trial, record: Record) -> bool:
        self._records[trial.task, trial.condition] = record
        again = self._rigs[trial.condition].tries_again(record, self._attempts[trial] - 1)
        if not again:
            self._observer.advance()
        return again

    def tick(self) -> None:
        """A check stores nothing."""

    def result(self, name: str) -> TaskCheck:
        records = {agent: self._records[name, agent] for agent in _EXPECTED}
        problems = [
            f"{agent}: {record.fault}"
            if record.fault
            else f"{agent} {record.outcome} with a reward of {record.reward:g}"
            for agent, record in records.items()
            if record.outcome is not _EXPECTED[agent]
        ]
        oracle, nop = (record.outcome for record in records.values())
        problem = "; ".join(problems) or None
        return TaskCheck(name, not problems, oracle, nop, problem, self._folder / name)
