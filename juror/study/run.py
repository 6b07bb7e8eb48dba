"""Run a study from its settings to its analysed results."""

import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from threading import Event

from filelock import FileLock, Timeout

from juror.agents.oracle import Oracle
from juror.agents.registry import open_agent
from juror.analysis.analyze import analyze_run
from juror.analysis.judge.choose import wants_heuristic
from juror.errors import JurorError
from juror.models.meter import Meter
from juror.observer import Observer
from juror.outcomes import ErrorKind, Fault
from juror.settings import Settings
from juror.store.attempts import rescore, save, stored_variants, update_run
from juror.store.database import Store, stored_version
from juror.store.tables.runs import RunStatus
from juror.study import setup
from juror.study.background_judge import BackgroundJudge
from juror.study.environments import survey_all
from juror.study.ledger import RunLedger
from juror.study.probes import probe_tasks
from juror.study.resume import StoredRun
from juror.study.screening import nothing_to_run
from juror.study.sequential import should_stop
from juror.study.setup import Study
from juror.trials.attempt import Rig
from juror.trials.bundle import Bundle
from juror.trials.capacity import Room, allow_many_open_files
from juror.trials.ready import ReadyTask
from juror.trials.rewards import Scoring
from juror.trials.scheduler import Scheduler


def run_study(
    settings: Settings,
    observer: Observer,
    stored: StoredRun | None = None,
    *,
    retry_errors: bool = False,
) -> tuple[Store, str]:
    """Start a run, or finish a stored one. Returns where it is and its id."""
    stored_version(settings.db)  # Refuses a foreign file before any work is done.
    meter = Meter(settings.budget, (stored.run.spent_usd or 0) if stored else 0)
    with open_agent(settings, meter) as agent, ExitStack() as held:
        study = setup.prepare(settings, agent, meter, stored, observer)
        run = stored.run if stored else setup.new_run(study)
        scoring = Scoring(settings.reward, settings.pass_mark)
        rig = Rig(study.backend, agent, run.id, settings.retries, study.grader, scoring)
        if stored:
            held.enter_context(_alone(stored.store, run.id))
            # Before the build, which on a cluster starts pods: orphans may have all the room.
            rig.backend.remove_leftovers(run.id)
        held.callback(_sweep, rig)
        setup.build(study, observer)
        store = stored.store if stored else Store(settings.db, create=True)
        with nullcontext() if stored else _alone(store, run.id), store.kept_open():
            setup.record(study, store, run)
            try:
                if stored:
                    rescore(store, run.id, scoring)
                _Execution(study, store, rig, meter, observer).run(retry_errors=retry_errors)
            except Fault as fault:
                cause = str(fault).rstrip(".")
                raise JurorError(f"the run stopped: {cause}. {_way_on(store, rig)}") from fault
            except KeyboardInterrupt:
                observer.warn(_way_on(store, rig))
                raise
            finally:
                with suppress(JurorError):
                    update_run(store, run.id, spent_usd=meter.spent or None)
    return store, run.id


def _way_on(store: Store, rig: Rig, more: str = "") -> str:
    db = "" if store.path == Settings().db else f" --db {shlex.quote(str(store.path))}"
    return f"Finished trials are kept; go on with `juror run --resume --run {rig.owner}{db}{more}`."


@contextmanager
def _alone(store: Store, run_id: str) -> Iterator[None]:
    """Be the only process at work on this run."""
    lock = FileLock(store.locate(f"{run_id}/.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise JurorError(f"run {run_id} is still going in another process.") from error
    try:
        yield
    finally:
        lock.release()


def _sweep(rig: Rig) -> None:
    with suppress(Fault):
        rig.backend.remove_leftovers(rig.owner)


class _Execution:
    def __init__(
        self, study: Study, store: Store, rig: Rig, meter: Meter, observer: Observer
    ) -> None:
        self._study = study
        self._settings = study.settings
        self._store = store
        self._rig = rig
        self._meter = meter
        self._observer = observer
        #: The tasks whose solution has been run to test their verifier.
        self._solutions_tried: set[str] = set()

    def run(self, *, retry_errors: bool) -> None:
        keeps_pace = self._study.judges and self._settings.budget
        with BackgroundJudge(self._judge) if keeps_pace else nullcontext() as judge:
            status = self._run_trials(judge, retry_errors=retry_errors)
            update_run(self._store, self._rig.owner, status=status)
            if judge:
                self._observer.stage("Reading trajectories", 1)
                judge.wait()
        try:
            self._analyze()
        except Fault as fault:
            if fault.kind is not ErrorKind.BUDGET:
                raise
            status = RunStatus.OUT_OF_BUDGET
            update_run(self._store, self._rig.owner, status=status)
        if status is RunStatus.OUT_OF_BUDGET:
            self._observer.warn(
                f"${self._meter.spent:.2f} of the budget of ${self._meter.limit:g} is spent, too "
                f"much for another set. {_way_on(self._store, self._rig, ' --budget MORE')}"
            )

    def _run_trials(self, judge: BackgroundJudge | None, *, retry_errors: bool) -> RunStatus:
        study, settings, rig = self._study, self._settings, self._rig
        ready = survey_all(rig, study.environments, settings, study.refused, self._observer)
        study.require_same_tasks()
        study.strangers = {name: task.survey.strangers for name, task in ready.items()}
        save(self._store, setup.task_rows(study, rig.owner))
        if not ready:
            raise nothing_to_run(study.refused)
        bundles = self._bundles(list(ready))
        ledger = RunLedger(self._store, rig, ready, bundles, self._meter, self._observer, judge)
        if retry_errors:
            ledger.retry_errors()
        limits = {name: task.environment.limits for name, task in ready.items()}
        room = Room(
            rig.backend.capacity(), limits, settings.concurrency, settings.network == "host"
        )
        allow_many_open_files()
        total = settings.trials * sum(map(len, bundles.values()))
        self._observer.stage("Running trials", total, ledger.done)

        step = 1 if settings.until_decided else settings.trials
        for first in range(1, settings.trials + 1, step):
            if not self._run_repeats(range(first, first + step), ledger, ready, room):
                ledger.check_verifiers()
                return RunStatus.OUT_OF_BUDGET
            if settings.until_decided and should_stop(self._store, rig.owner, first):
                return RunStatus.STOPPED_EARLY
        return RunStatus.COMPLETE

    def _run_repeats(
        self, repeats: range, ledger: RunLedger, ready: dict[str, ReadyTask], room: Room
    ) -> bool:
        """Run what is open of these repeats, and say whether all of it could be run."""
        while True:
            sets = ledger.open_sets(repeats, self._settings.seed)
            try:
                finished = Scheduler(ledger, room, self._rig.cancelled).run(sets)
            except Fault as fault:
                if fault.kind is not ErrorKind.BUDGET:
                    raise
                finished = False
            sound = self._try_solutions({t: ready[t] for t in ledger.in_doubt if t in ready}, room)
            for task in sound:
                ledger.verifier_is_sound(task)
            if finished:
                ledger.check_provider()
            # Trials without a verdict may have paused the run. If they were failures, it goes on.
            if finished or not sound or ledger.stop:
                return finished

    def _try_solutions(self, tasks: dict[str, ReadyTask], room: Room) -> list[str]:
        """Those of these tasks whose verifier gives a verdict on their own solution."""
        untried = {
            name: ready
            for name, ready in tasks.items()
            if ready.environment.task.solution and name not in self._solutions_tried
        }
        if not untried or isinstance(self._rig.agent, Oracle):
            return []
        self._solutions_tried.update(untried)
        self._observer.warn(f"testing the verifier of {', '.join(untried)} on the task's solution")
        folder = self._store.locate(f"{self._rig.owner}/.solutions")
        records = probe_tasks(self._rig, [Oracle()], untried, room, folder, Observer())
        return [task for (task, _), record in records.items() if record.verdict]

    def _bundles(self, tasks: list[str]) -> dict[str, dict[str, Bundle]]:
        """Each task's skills by condition, from the run's own copies, rejected variants apart."""
        read = cache(lambda path: Bundle.read(self._store.locate(path)))
        bundles = {task: {c.name: Bundle() for c in self._study.conditions} for task in tasks}
        for variant in stored_variants(self._store, self._rig.owner):
            if variant.task in bundles and (variant.preserved is False or not variant.path):
                del bundles[variant.task][variant.condition]
            elif variant.task in bundles:
                bundles[variant.task][variant.condition] = read(variant.path)
        return bundles

    def _judge(self, stop: Event) -> float:
        summary = analyze_run(self._store, self._rig.owner, self._study.judges, stop=stop)
        return summary.cost_usd or 0

    def _analyze(self) -> None:
        def show(done: int, total: int) -> None:
            self._observer.stage("Reading trajectories", total, done)

        summary = analyze_run(
            self._store,
            self._rig.owner,
            self._study.judges,
            heuristic=wants_heuristic(self._settings),
            on_progress=show,
        )
        for warning in summary.warnings:
            self._observer.warn(warning)
