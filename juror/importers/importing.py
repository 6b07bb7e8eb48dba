"""The whole import: read everything first, then store all of it or nothing."""

import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from juror.analysis.analyze import analyze_run
from juror.analysis.judge.choose import connect_judges, wants_heuristic
from juror.errors import JurorError
from juror.events import Observer
from juror.importers.discover import discover
from juror.importers.merging import slot_of
from juror.importers.model import FoundTrial, ImportSummary, Options, RunChange
from juror.importers.naming import apply_names, check_options
from juror.importers.placement import batches
from juror.importers.recording import BatchWriter
from juror.importers.rewards import check_scale
from juror.importers.staging import TRAJECTORIES, Intake
from juror.importers.tasks import complete_from_tasks
from juror.models.meter import Meter
from juror.outcomes import Fault
from juror.settings import Settings
from juror.skills.find import find_skills
from juror.store.database import Store, stored_version
from juror.store.imports import importing


def run_import(
    paths: Sequence[Path], options: Options, settings: Settings, observer: Observer
) -> ImportSummary:
    """Store what is at ``paths``, then analyse the trajectories that are new."""
    check_options(options)
    stored_version(settings.db)
    judges = connect_judges(settings, None, Meter(settings.budget))
    store, summary = _store(paths, options, settings.db)
    for change in summary.runs:
        _explain(change, summary)
        if not change.trajectories:
            continue
        try:
            analysis = analyze_run(
                store,
                change.run_id,
                judges,
                heuristic=wants_heuristic(settings),
                concurrency=settings.concurrency or 4,
                observer=observer,
            )
        except Fault as fault:
            raise JurorError(
                f"{fault} The trials are in run {change.run_id}; `juror analyze` goes on from here."
            ) from fault
        change.judge = analysis.judge
        summary.warnings += analysis.warnings
    return summary


def _store(paths: Sequence[Path], options: Options, db: Path) -> tuple[Store, ImportSummary]:
    own = {(db.absolute().parent / name).resolve() for name in (TRAJECTORIES, "bundles")}
    if stored_version(db) is None:
        _check_not_in_use(own, paths)
    with tempfile.TemporaryDirectory(prefix="juror-import-") as scratch:
        intake = Intake(Path(scratch), options)
        trials: list[FoundTrial] = []
        for path in {path.resolve(): path for path in paths}.values():
            found = discover(path, intake, own)
            apply_names(path, found, options)
            if not found:
                intake.summary.warn(f"{path}: holds no job, log or table that juror can read.")
            trials += found
        if not trials:
            raise _nothing_found(intake.summary)
        complete_from_tasks(trials, intake)
        sources = {trial.path for trial in trials} | intake.logs
        sources.update(find_skills(options.skills) if options.skills else ())
        trials = intake.without_copies(trials)
        check_scale(trials, options.pass_mark, intake.summary)
        if options.skills and all(trial.condition == "none" for trial in trials):
            raise JurorError(
                "--skills: the condition none has no skills. Leave out one of the two."
            )
        planned = batches(trials, one_run=options.run is not None)
        for batch in planned:
            _check_batch(batch, options, intake.summary)
        if len({(batch[0].agent, batch[0].model) for batch in planned}) > 1 and not options.run:
            intake.summary.warn("each agent and model has a run of its own; --run NAME joins them.")
        store = Store(db, create=True)
        with importing(store) as session:
            recorder = BatchWriter(store, session, intake)
            for batch in planned:
                recorder.record(batch)
            session.add_sources(sources)
            recorder.copy_files()
    return store, intake.summary


def _check_not_in_use(own: Iterable[Path], paths: Sequence[Path]) -> None:
    """A new database must not take a folder of the input for its own, and so pass over it."""
    for folder in own:
        is_input = any(folder.is_relative_to(path.resolve()) for path in paths)
        if is_input and folder.is_dir() and not all(map(_is_copy, folder.iterdir())):
            raise JurorError(
                f"{folder}: is part of the input, but juror keeps its copies there. "
                "Put the database in another folder with --db."
            )


def _is_copy(entry: Path) -> bool:
    return entry.name.startswith(".") or bool(re.fullmatch(r"[0-9a-f]{24}", entry.name))


def _explain(change: RunChange, summary: ImportSummary) -> None:
    if change.updated or change.removed:
        summary.warn(
            f"the source has changed since it was imported, and run {change.run_id} now follows "
            f"it: {change.updated} updated, {change.removed} removed."
        )
    if change.unmatched:
        summary.warn(
            f"run {change.run_id}: {change.unmatched} of {sum(change.trials.values())} trials have "
            "no partner in another condition. Deltas leave them out."
        )


def _nothing_found(summary: ImportSummary) -> JurorError:
    problems = summary.damaged or summary.warnings
    more = [f"... and {len(problems) - 10} more."] if len(problems) > 10 else []
    return JurorError("\n".join([*problems[:10], *more]) + " Nothing was imported.")


def _check_batch(batch: Sequence[FoundTrial], options: Options, summary: ImportSummary) -> None:
    slots = {slot_of(trial) for trial in batch}
    if batch[0].origin == "table" and len(slots) < len(batch):
        raise JurorError(
            f"{batch[0].path}: has the same trial for several agents or models, which one "
            "run cannot hold. Leave out --run, and each gets a run of its own."
        )
    if options.condition or options.layout:
        return
    jobs: dict[tuple[str, str], Path] = {}
    for trial in (trial for trial in batch if trial.origin in ("harbor", "benchflow")):
        job = trial.path.parent
        if jobs.setdefault((trial.task, trial.condition), job) != job:
            summary.warn(
                f"several jobs count as repeats of the condition '{trial.condition}'. If their "
                "skills differed, import each with its own --condition."
            )
