"""Find the accesses in a run's trajectories, and have them judged."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from statistics import mode
from threading import Event

from filelock import FileLock, Timeout

from juror.analysis.access.model import DETECTOR_VERSION
from juror.analysis.judge.calls import StoredCalls
from juror.analysis.judge.choose import make_panel, remember_judges
from juror.analysis.judge.panel import Panel, judge_trial
from juror.analysis.judge.prompt import PROMPT_VERSION
from juror.analysis.judged_trial import JudgedTrial
from juror.analysis.measures import MEASURES
from juror.analysis.reader import TrialReader
from juror.analysis.rows import file_rows, trial_rows
from juror.events import Observer
from juror.models.base import ModelClient
from juror.outcomes import ErrorKind, Fault
from juror.parallel import parallel_map
from juror.store import analyses
from juror.store.analyses import HEURISTIC, AnalysisRows, Totals, TrialRef
from juror.store.database import Store
from juror.store.tables.analyses import Analysis
from juror.trajectories.atif import total

#: The title of the stage in which a model is asked.
JUDGING = "Judging trials"
_BATCH = 50


@dataclass(frozen=True)
class AnalysisSummary(Totals):
    run_id: str
    #: ``None`` if there is no judge.
    judge: str | None
    #: Made this time; cached answers cost nothing.
    calls: int
    cost_usd: float | None
    warnings: list[str]


def analyze_run(
    store: Store,
    run_id: str,
    judges: Sequence[ModelClient],
    *,
    heuristic: bool = False,
    concurrency: int = 4,
    retry: bool = False,
    stop: Event | None = None,
    observer: Observer | None = None,
    on_wait: Callable[[], None] | None = None,
) -> AnalysisSummary:
    """Do what the run's analysis by these judges, or by the heuristic, still lacks.

    With neither, only the accesses are found. They are all stored before a model is asked, so a
    fault leaves only verdicts missing. ``retry`` asks again where the judges gave no verdict.

    One thread or process analyses a run at a time, and the others call ``on_wait`` and wait.
    Once ``stop`` is set, this abandons its calls in flight and raises an ``INTERRUPTED`` fault.
    """
    stop, names = stop or Event(), sorted(judge.name for judge in judges)
    if names:
        remember_judges(run_id, names)
    # Read before waiting: what another command fails at meanwhile is not paid for again at once.
    again = {attempt for attempt, _ in analyses.judge_failures(store, run_id)} if retry else set()
    with _one_at_a_time(store, run_id, stop, on_wait):
        before = analyses.latest_analysis(store, run_id)
        wanted = wanted_analysis(run_id, names, heuristic=heuristic)
        analysis = before if before and continues(before, wanted) else analyses.add(store, wanted)
        job = _Job(store, analysis, stop, observer or Observer())
        if judged_by_model(before) and analysis.judge is None:
            job.warnings.append(
                f"the trials had to be read anew, so run {run_id} shows no verdicts now. "
                "`juror analyze --judge MODEL` pays only for the questions that changed."
            )
        calls = StoredCalls(store, analysis.id)
        panel = make_panel(judges, calls, stop, heuristic=heuristic)
        job.find_accesses({} if judges else panel)
        if judges:
            job.judge(panel, again, concurrency)
        totals = analyses.totals(store, analysis)
        return AnalysisSummary(
            **asdict(totals),
            run_id=run_id,
            judge=analysis.judge,
            calls=len(calls.usages),
            cost_usd=total(usage.cost_usd for usage in calls.usages),
            warnings=job.all_warnings(totals),
        )


def has_unjudged(store: Store, run_id: str, judges: Sequence[ModelClient]) -> bool:
    """Whether ``analyze_run`` has a trial to read or to put to these judges. Reads no file."""
    latest = analyses.latest_analysis(store, run_id)
    wanted = wanted_analysis(run_id, [judge.name for judge in judges])
    if latest is None or not continues(latest, wanted):
        return bool(analyses.trial_refs(store, run_id))
    return bool(analyses.unread(store, latest) or (judges and analyses.unjudged(store, latest)))


def wanted_analysis(run_id: str, models: Sequence[str], *, heuristic: bool = False) -> Analysis:
    return Analysis(
        run_id=run_id,
        judge="+".join(sorted(models)) or (HEURISTIC if heuristic else None),
        prompt_version=PROMPT_VERSION if models else None,
        detector_version=DETECTOR_VERSION,
    )


def continues(latest: Analysis, wanted: Analysis) -> bool:
    """Whether the run's latest analysis can take the new trials, or a new one must begin."""
    if latest.detector_version != wanted.detector_version:
        return False
    if wanted.judge is None and judged_by_model(latest):
        return True  # Verdicts that were paid for stay in view, and the new trials are unjudged.
    return (latest.judge, latest.prompt_version) == (wanted.judge, wanted.prompt_version)


def judged_by_model(analysis: Analysis | None) -> bool:
    return analysis is not None and analysis.judge not in (None, HEURISTIC)


@contextmanager
def _one_at_a_time(
    store: Store, run_id: str, stop: Event, on_wait: Callable[[], None] | None
) -> Iterator[None]:
    """Hold a lock that the system releases if this process dies."""
    # An imported run's id is the user's own text, which need not be a valid file name.
    name = hashlib.sha256(run_id.encode()).hexdigest()[:12]
    lock = FileLock(store.folder / f".{store.path.name}.analysis-{name}.lock")
    while not lock.is_locked:
        _raise_if_stopped(stop)
        with suppress(Timeout):
            lock.acquire(timeout=0.1)
        if on_wait and not lock.is_locked:
            on_wait()
            on_wait = None
    try:
        yield
    finally:
        lock.release()


def _raise_if_stopped(stop: Event) -> None:
    if stop.is_set():
        raise Fault(ErrorKind.INTERRUPTED, "the analysis was stopped")


class _Job:
    def __init__(self, store: Store, analysis: Analysis, stop: Event, observer: Observer) -> None:
        self._store = store
        self._analysis = analysis
        self._stop = stop
        self._observer = observer
        self._reader = TrialReader(store)
        self._listed: set[tuple[str, str]] = set()
        self.warnings: list[str] = []

    def find_accesses(self, panel: Panel) -> None:
        """Read the new trials, and those whose damaged trajectory may have been mended."""
        store, analysis = self._store, self._analysis
        damaged = filter(self._reader.expects_trajectory, analyses.unreadable(store, analysis))
        refs = [*analyses.unread(store, analysis), *damaged]
        if not judged_by_model(analysis):  # Otherwise `judge` measures them, with their verdicts.
            refs += analyses.unmeasured(store, analysis, MEASURES)
        for start in range(0, len(refs), _BATCH):
            batch = refs[start : start + _BATCH]
            analyses.save(store, [self._task(ref, panel)() for ref in batch])
            self._observer.stage("Reading trajectories", len(refs), start + len(batch))

    def judge(self, panel: Panel, again: Collection[int], concurrency: int) -> None:
        """Judge the trials that lack verdicts. One that only lacks a measure needs no new call."""
        store, analysis = self._store, self._analysis
        unmeasured = analyses.unmeasured(store, analysis, MEASURES)
        refs = list(dict.fromkeys([*analyses.unjudged(store, analysis, again), *unmeasured]))
        tasks = (self._task(ref, panel) for ref in refs)
        judged = parallel_map(lambda work: work(), tasks, concurrency, self._stop)
        self._observer.stage(JUDGING, len(refs))
        for _, rows in judged:
            analyses.save(self._store, [rows])
            self._observer.advance()

    def _task(self, ref: TrialRef, panel: Panel) -> Callable[[], AnalysisRows]:
        """The work on one trial, which any thread may do."""
        catalog, arm = self._reader.catalog(ref), (ref.task, ref.condition)
        if catalog and arm not in self._listed:
            self._listed.add(arm)
            analyses.save_files(self._store, file_rows(self._analysis, ref, catalog))

        def work() -> AnalysisRows:
            _raise_if_stopped(self._stop)
            trial = self._reader.trial(ref, catalog)
            if trial is None:
                return trial_rows(self._analysis, ref, None)
            if panel:
                self._reader.note_if_no_task(ref, trial)
            has_judge = self._analysis.judge is not None
            judged = JudgedTrial(trial, judge_trial(trial, panel), has_judge)
            return trial_rows(self._analysis, ref, judged)

        return work

    def all_warnings(self, totals: Totals) -> list[str]:
        warnings = [*self._reader.warnings(), *self.warnings]
        if failures := analyses.judge_failures(self._store, self._analysis.run_id):
            commonest = mode(reason for _, reason in failures).rstrip(".")
            warnings.append(
                f"no verdict on {totals.unjudged} of {totals.accesses} accesses, so their trials "
                f"have no uptake count. Most often: {commonest}. `juror analyze` tries again, with "
                "the same judge or another."
            )
        return warnings
