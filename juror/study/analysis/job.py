"""Find the accesses in a run's trajectories, and have them judged."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from statistics import mode
from threading import Event

from juror.models.base import ModelClient
from juror.store import analyses
from juror.store.analyses import Rows, StoredLedger, Subject, Totals
from juror.store.database import Store
from juror.store.tables.analyses import Analysis
from juror.study.analysis.judges import seat
from juror.study.analysis.parallel import in_parallel
from juror.study.analysis.reading import TrialReader
from juror.trajectories.access.model import DETECTOR_VERSION
from juror.trajectories.atif import total
from juror.trajectories.uptake.heuristic import HEURISTIC
from juror.trajectories.uptake.panel import Panel, hear
from juror.trajectories.uptake.prompt import PROMPT_VERSION

_BATCH = 50
_MOST_WARNINGS = 10


@dataclass(frozen=True)
class AnalysisSummary(Totals):
    run_id: str
    judge: str
    #: Made this time; cached answers cost nothing.
    calls: int
    cost_usd: float | None
    warnings: list[str]


def analyze_run(
    store: Store,
    run_id: str,
    judges: Sequence[ModelClient],
    *,
    concurrency: int = 4,
    retry: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
) -> AnalysisSummary:
    """Do what the run's analysis by these judges still lacks. No judges means the heuristic.

    All accesses are stored before a model is asked, so a fault leaves only verdicts missing.
    ``retry`` asks again where the judges gave no verdict before.
    """
    name = "+".join(sorted(judge.name for judge in judges)) or HEURISTIC
    wanted = Analysis(run_id=run_id, judge=name, detector_version=DETECTOR_VERSION)
    wanted.prompt_version = PROMPT_VERSION if judges else None
    analysis_id = analyses.current_analysis(store, wanted)
    ledger, stop = StoredLedger(store, analysis_id), Event()
    panel, job = seat(judges, ledger, stop), _Job(store, analysis_id)
    subjects, progress = analyses.subjects(store, run_id), on_progress or (lambda *_: None)

    counts = analyses.unjudged(store, analysis_id, subjects)
    missing = [subject for subject, count in zip(subjects, counts, strict=True) if count is None]
    for start in range(0, len(missing), _BATCH):
        batch = missing[start : start + _BATCH]
        analyses.save(store, [job.task(subject, {} if judges else panel)() for subject in batch])
        if not judges:
            progress(start + len(batch), len(missing))

    given_up = {} if retry else dict(analyses.excuses(store, analysis_id))
    unjudged = compress(subjects, analyses.unjudged(store, analysis_id, subjects))
    waiting = [subject for subject in unjudged if subject.attempt_id not in given_up]
    tasks = (job.task(subject, panel) for subject in waiting)
    for done, rows in enumerate(in_parallel(tasks, concurrency, stop), start=1):
        analyses.save(store, [rows])
        progress(done, len(waiting))

    totals = analyses.totals(store, analysis_id)
    cost = total(usage.cost_usd for usage in ledger.calls)
    return AnalysisSummary(
        **asdict(totals),
        run_id=run_id,
        judge=name,
        calls=len(ledger.calls),
        cost_usd=cost,
        warnings=job.warnings(totals),
    )


class _Job:
    def __init__(self, store: Store, analysis_id: int) -> None:
        self._store = store
        self._analysis_id = analysis_id
        self._reader = TrialReader(store)
        self._listed: set[tuple[str, str]] = set()

    def task(self, subject: Subject, panel: Panel) -> Callable[[], Rows]:
        """The work on one trial, which any thread may do."""
        catalog, arm = self._reader.catalog(subject), (subject.task, subject.condition)
        if catalog and arm not in self._listed:
            self._listed.add(arm)
            analyses.save_files(self._store, self._analysis_id, subject, catalog)

        def work() -> Rows:
            trial = self._reader.trial(subject, catalog)
            findings = hear(trial, panel) if trial else []
            return analyses.rows_of(self._analysis_id, subject, trial, findings)

        return work

    def warnings(self, totals: Totals) -> list[str]:
        warnings = list(self._reader.problems)
        if len(warnings) > _MOST_WARNINGS:
            warnings[_MOST_WARNINGS:] = [
                f"{len(warnings) - _MOST_WARNINGS} more files are like that."
            ]
        if excuses := analyses.excuses(self._store, self._analysis_id):
            excuse = mode(str(reason) for _, reason in excuses).rstrip(".")
            warnings.append(
                f"no verdict on {totals.unjudged} of {totals.accesses} accesses, so their trials "
                f"have no uptake count. Most often: {excuse}. `juror analyze` tries again, with "
                "the same judge or another."
            )
        return warnings
