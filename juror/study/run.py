"""Run a study: prepare it, store it, run its trials and analyse them."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from threading import Event

from juror.analysis.analyze import JUDGING, analyze_run
from juror.analysis.judge.choose import wants_heuristic
from juror.errors import JurorError
from juror.events import Observer
from juror.outcomes import ErrorKind, Fault
from juror.settings import Settings
from juror.store import trust
from juror.store.analyses import HEURISTIC, latest_analysis
from juror.store.attempts import history, rescore, save, stored_tasks, stored_variants, update_run
from juror.store.database import Store, stored_version
from juror.store.locks import only_process
from juror.store.runs import find_run
from juror.store.tables.runs import RunStatus
from juror.study.allocate import RunProgress
from juror.study.arms import ArmSkills
from juror.study.background_judge import BackgroundJudge
from juror.study.capacity import HostLimits, allow_many_open_files
from juror.study.design import Study
from juror.study.execute import Execution
from juror.study.prepare import ConnectedRun, Prepared, connect_runs, prepare
from juror.study.recorder import Recorder, reopen_errors
from juror.study.reuse import ReuseCriteria, copy_trials
from juror.study.rows import store_study
from juror.tasks.suites import grouped_notes
from juror.trials.bundle import Bundle


def run_study(
    study: Study, observer: Observer, *, retry_errors: bool = False
) -> tuple[Store, list[str]]:
    """Start a study, or finish a stored one. Returns where it is, and the ids of its runs."""
    stored_version(study.settings.db)  # Refuses a foreign file before any work is done.
    stored = study.runs[0].stored
    with connect_runs(study) as runs, ExitStack() as held:
        if stored:
            held.enter_context(only_process(stored.store, runs[0].id))
            # Pods of the killed run may fill the cluster, and the build needs pods too.
            for run in runs:
                run.context.backend.remove_leftovers(run.id)
        held.callback(_remove_leftovers, runs)
        prepared = prepare(study, runs, observer)
        store = stored.store if stored else Store(study.settings.db, create=True)
        with nullcontext() if stored else only_process(store, runs[0].id), store.kept_open():
            store_study(store, study, runs, prepared)
            with _resumable(store, runs, observer):
                recorders = [
                    _recorder(store, study, run, prepared, observer, retry_errors=retry_errors)
                    for run in runs
                ]
                statuses = _run_trials(store, study, runs, recorders, observer)
                analysed = _analyze(store, runs, observer)
    if RunStatus.OUT_OF_BUDGET in statuses or not analysed:
        meter = runs[0].meter.whole
        rest = "another set" if RunStatus.OUT_OF_BUDGET in statuses else "the rest of the judging"
        observer.warn(
            f"${meter.spent:.2f} of the budget of ${meter.limit:g} is spent, too much for "
            f"{rest}. {_how_to_resume(store, runs, ' --budget MORE')}"
        )
    return store, [run.id for run in runs]


def _run_trials(
    store: Store,
    study: Study,
    runs: Sequence[ConnectedRun],
    recorders: Sequence[Recorder],
    observer: Observer,
) -> list[RunStatus]:
    def judge_stored_trials(stop: Event) -> float:
        return sum(analyze_run(store, r.id, r.judges, stop=stop).cost_usd or 0 for r in runs)

    settings, first = study.settings, runs[0]
    host = HostLimits.of(first.context.backend, recorders[0].ready, settings)
    allow_many_open_files()
    progress = [each.progress for each in recorders]
    arms = sum(len(names) for each in progress for names in each.conditions.values())
    done = sum(len(each.history.done) for each in progress)
    observer.stage(
        "Running trials", settings.max_trials if settings.ablate else settings.trials * arms, done
    )
    keeps_pace = first.judges and settings.budget and settings.judge_uptake
    with BackgroundJudge(judge_stored_trials) if keeps_pace else nullcontext() as judge:
        statuses = Execution(recorders, study.rule, first.meter.whole, judge, observer).run(host)
        for run_id, status in statuses.items():
            update_run(store, run_id, status=status)
        if judge:
            observer.stage(JUDGING, 1)
            judge.wait()
    return list(statuses.values())


def _recorder(
    store: Store,
    study: Study,
    run: ConnectedRun,
    prepared: Prepared,
    observer: Observer,
    *,
    retry_errors: bool,
) -> Recorder:
    """Trials use the run's own copies of the skills. A rejected variant gets no trials."""
    ready = prepared.ready[run.id]
    read = cache(lambda path: Bundle.read(store.locate(path)))
    bundles = {task: {each.name: Bundle() for each in study.conditions} for task in ready}
    for variant in (each for each in stored_variants(store, run.id) if each.task in ready):
        if variant.preserved is False or not variant.path:
            del bundles[variant.task][variant.condition]
        else:
            bundles[variant.task][variant.condition] = read(variant.path)
    for note in grouped_notes({task: _shadowed(arms.values()) for task, arms in bundles.items()}):
        observer.warn(note)
    if run.plan.stored:
        rescore(store, run.id, run.context.scoring)
        _warn_of_another_judge(store, run, observer)
    elif study.settings.reuse:
        _reuse(store, run, bundles)
    earlier = history(store, run.id)
    if retry_errors:
        reopen_errors(earlier)
    conditions = {task: list(names) for task, names in bundles.items()}

    def add_arm(task: str, arm: ArmSkills) -> None:
        if arm.condition not in bundles[task]:
            variant = arm.copy_to_store(store, run.id, task)
            trust.remember_run(find_run(store, run.id), [*stored_variants(store, run.id), variant])
            save(store, [variant])
            bundles[task][arm.condition] = read(variant.path)

    progress = RunProgress(store, run.id, run.plan.settings, conditions, earlier, add_arm)
    return Recorder(progress, run.context, ready, bundles, run.meter, observer)


def _warn_of_another_judge(store: Store, run: ConnectedRun, observer: Observer) -> None:
    """A resume judges with the run's own judge, though ``analyze`` may have used another since."""
    latest = latest_analysis(store, run.id)
    before = set(latest.judge.split("+")) if latest and latest.judge else set()
    now = {HEURISTIC} if wants_heuristic(run.plan.settings) else {j.name for j in run.judges}
    if before and before != now:
        names = ",".join(sorted(before))
        observer.warn(
            f"run {run.id} was last judged by {names}, and its report will no longer show that. "
            f"`juror analyze --run {run.id} --judge {names}` brings it back."
        )


def _shadowed(bundles: Iterable[Bundle]) -> set[str]:
    counts = (Counter(card.name for card in bundle.skills) for bundle in bundles)
    names = {name for each in counts for name in each if each[name] > 1}
    return {f"several skills are named '{name}', so one may shadow the others" for name in names}


def _reuse(store: Store, run: ConnectedRun, conditions: Mapping[str, Iterable[str]]) -> None:
    digests = {(each.task, each.condition): each.digest for each in stored_variants(store, run.id)}
    tasks = {
        name: each.digest_without_skills or "" for name, each in stored_tasks(store, run.id).items()
    }
    arms = {
        (task, name): digests.get((task, name)) for task in conditions for name in conditions[task]
    }
    grader = next((each.name for each in run.judges), None)
    copy_trials(
        store, run.id, ReuseCriteria(run.plan.settings, run.context.agent, grader, tasks, arms)
    )


def _analyze(store: Store, runs: Sequence[ConnectedRun], observer: Observer) -> bool:
    """Returns whether the budget sufficed."""
    sufficed = True
    for run in runs:
        heuristic = wants_heuristic(run.plan.settings)
        try:
            judges = run.judges if run.plan.settings.judge_uptake else []
            summary = analyze_run(store, run.id, judges, heuristic=heuristic, observer=observer)
        except Fault as fault:
            if fault.kind is not ErrorKind.BUDGET:
                raise
            sufficed = False
        else:
            for warning in summary.warnings:
                observer.warn(warning)
    return sufficed


@contextmanager
def _resumable(store: Store, runs: Sequence[ConnectedRun], observer: Observer) -> Iterator[None]:
    """However the work ends, save what it cost and say how to go on."""
    try:
        yield
    except Fault as fault:
        cause = str(fault).rstrip(".")
        raise JurorError(f"the run stopped: {cause}. {_how_to_resume(store, runs)}") from fault
    except KeyboardInterrupt:
        observer.warn(_how_to_resume(store, runs))
        raise
    finally:
        with suppress(JurorError):
            for run in runs:
                update_run(store, run.id, spent_usd=run.meter.spent or None)


def _how_to_resume(store: Store, runs: Sequence[ConnectedRun], more: str = "") -> str:
    if not runs[0].plan.settings.judge_uptake:  # A part of `juror ablate` or `juror improve`.
        return f"Finished trials are kept; go on with the same command and `--resume{more}`."
    db = "" if store.path == Settings().db else f" --db {shlex.quote(str(store.path))}"
    command = f"juror run --resume --run {runs[-1].id}{db}{more}"
    return f"Finished trials are kept; go on with `{command}`."


def _remove_leftovers(runs: Sequence[ConnectedRun]) -> None:
    with suppress(Fault):
        for run in runs:
            run.context.backend.remove_leftovers(run.id)
