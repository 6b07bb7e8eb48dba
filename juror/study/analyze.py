"""Find the accesses in a run's trajectories, and have them judged."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import asdict, dataclass
from ipaddress import ip_address
from itertools import compress, islice
from statistics import mode
from threading import Event
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

from juror.errors import JurorError
from juror.models.base import ModelClient
from juror.settings import Settings
from juror.store import analyses
from juror.store.analyses import Rows, StoredLedger, Subject, Totals
from juror.store.database import Store
from juror.store.tables.analyses import Analysis
from juror.store.tables.runs import Run
from juror.trajectories.access.model import DETECTOR_VERSION
from juror.trajectories.artifacts import TrialPaths
from juror.trajectories.atif import total
from juror.trajectories.catalog import Catalog, read_catalog
from juror.trajectories.trial import Trial, read_trial
from juror.trajectories.uptake.heuristic import HEURISTIC, estimate
from juror.trajectories.uptake.judge import Ledger, ModelJudge
from juror.trajectories.uptake.panel import Panel, hear
from juror.trajectories.uptake.prompt import PROMPT_VERSION

if TYPE_CHECKING:
    from juror.models.meter import Meter

_Result = TypeVar("_Result")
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


def connect_judges(
    settings: Settings, run_model: str | None, meter: "Meter | None"
) -> list[ModelClient]:
    """The judges that the settings name, or else the run's model. None is the heuristic."""
    return [_connect(name, settings, meter) for name in _models(settings.judge or [run_model])]


def judges_of(store: Store, run: Run, settings: Settings, meter: "Meter") -> list[ModelClient]:
    """For a stored run: the judges named, else its latest, else those that it was run with.

    A model that the run itself called is reached as it was then, unless an address is given.
    """
    own_model = run.model if run.origin == "run" else None
    own_judges = run.settings.get("judge", ())
    stored = analyses.latest_judges(store, run.id) or own_judges or [own_model]
    # Some providers take an address in place of a model's name.
    if not settings.judge and (odd := next((n for n in stored if n and "://" in n), None)):
        raise JurorError(f"run {run.id} names the judge {odd}. If you trust it, give --judge.")
    prices = run.settings.get("prices", {}) | settings.prices
    settings = settings.model_copy(update={"prices": prices})
    as_before = () if settings.judge_api_base or settings.api_base else (own_model, *own_judges)
    return [
        _connect(name, _as_in(run, settings) if name in as_before else settings, meter)
        for name in _models(settings.judge or stored)
    ]


def _models(judges: Sequence[str | None]) -> list[str]:
    names = list(dict.fromkeys(filter(None, judges)))
    models = [name for name in names if name.lower() != HEURISTIC]
    if models and models != names:
        raise JurorError("--judge: the heuristic cannot vote with models. Give one or the other.")
    return models


def _connect(name: str, settings: Settings, meter: "Meter | None") -> ModelClient:
    from juror.models.client import connect

    return connect(name, settings, api_base=settings.judge_api_base, meter=meter)


def _as_in(run: Run, settings: Settings) -> Settings:
    """With the run's addresses. The database may be a stranger's, and a call carries the key."""
    addresses = {name: run.settings.get(name) for name in ("api_base", "judge_api_base")}
    address = addresses["judge_api_base"] or addresses["api_base"]
    if address and not _is_loopback(str(address)):
        raise JurorError(
            f"run {run.id} used the server at {address}, and juror sends your key to no stored "
            "address on another machine. If you trust it, pass it with --api-base. Otherwise "
            "pass the judge's own address, or use --judge heuristic."
        )
    return settings.model_copy(
        update=addresses | {"agent": run.agent or settings.agent, "model": run.model}
    )


def _is_loopback(address: str) -> bool:
    try:
        host = urlsplit(address).hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def seat(judges: Sequence[ModelClient], ledger: Ledger, stop: Event) -> Panel:
    models: Panel = {judge.name: ModelJudge(judge, ledger, stop) for judge in judges}
    return models or {HEURISTIC: estimate}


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


def in_parallel(
    tasks: Iterator[Callable[[], _Result]], concurrency: int, stop: Event
) -> Iterator[_Result]:
    """Yield results as they come, with few tasks in hand.

    After a fault the tasks in hand finish, since their calls are paid for. Ctrl-C sets ``stop``.
    """
    running: set[Future[_Result]] = set()
    with ThreadPoolExecutor(concurrency) as pool:
        try:
            while running := running | {
                *map(pool.submit, islice(tasks, concurrency - len(running)))
            }:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                for future in sorted(done, key=lambda future: future.exception() is not None):
                    yield future.result()
        except (KeyboardInterrupt, GeneratorExit):
            stop.set()
            raise


class TrialReader:
    """Reads trials one by one. It keeps one catalog, so give it one arm after another."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._last: tuple[tuple[str, str | None], Catalog | None] | None = None
        #: In order, and each once.
        self.problems: dict[str, None] = {}

    def catalog(self, subject: Subject) -> Catalog | None:
        if subject.skills is None:
            return Catalog(self._store.folder, {}) if subject.own else None
        key = subject.skills, subject.evidence
        if self._last is None or self._last[0] != key:
            self._last = key, self._read_catalog(*key)
        return self._last[1]

    def trial(self, subject: Subject, catalog: Catalog | None) -> Trial | None:
        """``None`` if there is no trajectory, or none that can be read."""
        if subject.artifacts is None:
            return None
        try:
            folder = self._store.locate(subject.artifacts)
            if folder.is_dir() and not TrialPaths(folder).trajectory.exists():
                return None
            return read_trial(folder, catalog)
        except JurorError as error:
            self.problems[f"{error} Its trial has no measures of access."] = None
        except Exception as error:  # A flaw in juror must not cost a paid run its report.
            self.problems[f"{subject.artifacts}: juror failed to analyse it: {error!r}."] = None
        return None

    def _read_catalog(self, skills: str, evidence: str | None) -> Catalog | None:
        try:
            manifests = self._store.locate(evidence) if evidence else None
            return read_catalog(self._store.locate(skills), manifests)
        except (JurorError, OSError) as error:
            cause = f"{skills}: {error.strerror}." if isinstance(error, OSError) else error
            self.problems[f"{cause} Skill files are inferred from the trajectories."] = None
            return None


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
