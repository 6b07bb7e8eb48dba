"""Find what can be imported in a file or a folder tree."""

import os
from collections.abc import Collection
from pathlib import Path

from juror.errors import JurorError
from juror.files import LITTER
from juror.importers.jobs.benchflow import (
    EVENTS,
    is_benchflow,
    link_retries,
    name_temporary_conditions,
    read_benchflow,
)
from juror.importers.jobs.harbor import is_harbor, read_harbor
from juror.importers.logs import read_logs
from juror.importers.model import FoundTrial
from juror.importers.staging import LOG_SUFFIXES, Intake
from juror.importers.tables.results import read_table
from juror.trajectories.logs.atif import read_document
from juror.trajectories.logs.events import Event
from juror.trajectories.logs.sessions import LogRole, recognise

_NOT_SEARCHED = LITTER | {"node_modules", ".venv", "__MACOSX"}
_TABLES = {".csv", ".tsv"}
_PACKED = {".zip", ".tar", ".gz", ".tgz", ".zst", ".xz", ".bz2"}
_WORKBOOKS = {".xlsx", ".xls", ".ods", ".numbers", ".parquet"}


def discover(path: Path, intake: Intake, own: Collection[Path]) -> list[FoundTrial]:
    """The trials at ``path``. ``own`` are the database's folders, which are not input."""
    if path.is_dir():
        return _in_tree(path, intake, own)
    if not path.exists():
        raise JurorError(f"{path}: no such file or folder.")
    if not path.is_file():
        raise JurorError(f"{path}: not a regular file. Save it as one first.")
    suffix = path.suffix.lower()
    if suffix in _PACKED:
        raise JurorError(f"{path}: an archive. Unpack it, and import the result.")
    if suffix in _WORKBOOKS:
        raise JurorError(f"{path}: cannot be read as it is. Save it as CSV, and import that.")
    if path.name == "result.json" and (trials := _in_tree(path.parent, intake, own)):
        return trials
    if suffix in _TABLES:
        return read_table(path, intake)
    with intake.tolerating():
        if log := recognise(path):
            subagents = path.with_suffix("") / "subagents"
            others = sorted(subagents.glob("*.jsonl")) if log.role is LogRole.SAVED else []
            return read_logs(path.parent, [path, *others], intake)
        if suffix in (".json", ".jsonl"):
            raise JurorError(
                f"{path}: not an ATIF file, nor a log of Claude Code, Codex or Terminus."
            )
        return read_table(path, intake)
    return []


def _in_tree(root: Path, intake: Intake, own: Collection[Path]) -> list[FoundTrial]:
    trials: list[FoundTrial] = []
    files: list[Path] = []
    pending, seen = [root], set(own)
    while pending:
        folder = pending.pop()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        try:
            with os.scandir(folder) as listing:
                names = sorted(e.name for e in listing if e.name not in _NOT_SEARCHED)
        except OSError as error:
            intake.summary.damaged.append(f"{folder}: cannot be read: {error.strerror}.")
            continue
        if (found := _in_trial_folder(folder, names, intake)) is not None:
            trials += found
            continue
        children = [folder / name for name in names if not name.startswith("._")]
        pending += [child for child in reversed(children) if os.path.isdir(child)]  # noqa: PTH112
        files += [child for child in children if os.path.isfile(child)]  # noqa: PTH113
    rollouts = [trial for trial in trials if trial.origin == "benchflow"]
    name_temporary_conditions(rollouts)
    link_retries(rollouts)
    trials += read_logs(root, (f for f in files if f.suffix.lower() in LOG_SUFFIXES), intake)
    # A table beside jobs or logs is most likely a summary of them, and would count them twice.
    for table in (file for file in files if file.suffix.lower() in _TABLES):
        if any(trial.origin != "table" for trial in trials[:1]):
            intake.summary.warn(f"{table}: passed over. To import a table, name it.")
            continue
        with intake.tolerating():
            trials += read_table(table, intake)
    return trials


def _in_trial_folder(folder: Path, names: list[str], intake: Intake) -> list[FoundTrial] | None:
    """The trial of a job that this folder holds; ``None`` if it is some other folder."""
    record, problem = _document(folder / "result.json", names)
    config, _ = _document(folder / "config.json", names)
    if is_harbor(record, config):
        if not is_harbor(record, {}):
            problem = problem or f"{folder}: has no result."
            intake.summary.damaged.append(f"{problem} The trial is kept, as an error.")
            record = {}
        return [read_harbor(folder, record, config, intake)]
    if is_benchflow(record):
        # BenchFlow's reviewers are rollouts too.
        is_trial = record.get("purpose", "task") == "task"
        return [read_benchflow(folder, record, intake)] if is_trial else []
    if "trajectory" in names and (folder / EVENTS).exists():
        problem = problem or f"{folder}: has no result."
        intake.summary.damaged.append(f"{problem} The trial is left out.")
        return []
    if problem:
        intake.summary.damaged.append(problem)
    return [] if problem and {"agent", "verifier"} & set(names) else None


def _document(path: Path, names: list[str]) -> tuple[Event, str | None]:
    if path.name not in names or not path.is_file():
        return {}, None
    try:
        return read_document(path), None
    except JurorError as error:
        return {}, str(error)
