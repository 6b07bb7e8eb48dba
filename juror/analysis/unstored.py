"""Find one trial's accesses without storing them, and without a judge."""

from dataclasses import fields
from pathlib import Path

from juror.analysis.judge.panel import judge_trial
from juror.analysis.judged_trial import JudgedTrial
from juror.analysis.reader import TrialReader
from juror.analysis.rows import trial_rows
from juror.analysis.trial import ParsedTrial
from juror.errors import JurorError
from juror.store.database import Store
from juror.store.evidence import JudgedAccess
from juror.store.progress import trial_ref
from juror.store.tables.analyses import Analysis
from juror.store.tables.runs import Attempt
from juror.trajectories.artifacts import TrialPaths

_FIELDS = {field.name for field in fields(JudgedAccess)}


def find_accesses(store: Store, attempt: Attempt) -> tuple[ParsedTrial, list[JudgedAccess]] | None:
    """The trial, and its accesses as an analysis would store them, in the same order.

    ``None`` if it left no trajectory that can be read inside the database's folder.
    """
    if attempt.artifacts is None or not _files_are_inside(store, attempt.artifacts):
        return None
    reader, ref = TrialReader(store), trial_ref(store, attempt)
    if (trial := reader.trial(ref, reader.catalog(ref))) is None:
        return None
    unjudged = JudgedTrial(trial, judge_trial(trial, {}), has_judge=False)
    rows = trial_rows(Analysis(run_id=attempt.run_id), ref, unjudged).accesses
    return trial, [JudgedAccess(**row.model_dump(include=_FIELDS), votes=[]) for row, _ in rows]


def _files_are_inside(store: Store, artifacts: str) -> bool:
    paths = TrialPaths(Path(artifacts))
    try:
        files = [store.locate(str(each)) for each in (paths.trajectory, paths.witness)]
        return all(each.is_file() or not each.exists() for each in files)
    except (JurorError, OSError):
        return False
