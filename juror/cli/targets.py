"""Keep an output flag from overwriting what juror reads or has stored."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from juror.errors import JurorError

_SQLITE = b"SQLite format 3\0"
#: What defines a skill or a task, with the folders beside it that belong to it.
_DEFINITIONS = {
    "skill.md": ("references", "scripts", "assets", "evals"),
    "task.toml": ("environment", "tests", "verifier", "solution", "oracle"),
    "task.md": ("environment", "tests", "verifier", "solution", "oracle"),
}
_INPUT_NAMES = {
    *_DEFINITIONS,
    *("instruction.md", "evals.json", "task.yaml", "task.yml", "prompt.md"),
    *("juror.toml", "routing-ledger.jsonl"),
}
#: From the database's folder: kept skills, imported logs, and the files of an attempt.
_STORED = re.compile(r"(bundles|imported)/[0-9a-f]{24}/|([^/]+/){3}\d+/attempt-\d+/")


def refuse_to_overwrite(target: Path | None, db: Path, inputs: Iterable[str | Path] = ()) -> None:
    """``inputs`` are the files that the command was given by name."""
    if target is None or target == Path("-"):
        return
    if what := _what_is(Path(os.path.realpath(target)), db.resolve(), inputs):
        raise JurorError(f"{target}: that is {what}, and would be overwritten. Name another file.")
    if os.path.isfile(target) and db.is_file():  # noqa: PTH113 (false if we may not look)
        from juror.store.database import Store
        from juror.store.imports import refuse_if_imported

        refuse_if_imported(Store(db), target)


def _what_is(file: Path, db: Path, inputs: Iterable[str | Path]) -> str | None:
    if str(file) in (f"{db}{ending}" for ending in ("", "-wal", "-shm", "-journal")):
        return "the database"
    if not os.path.isfile(file):  # noqa: PTH113
        return None
    with suppress(OSError), file.open("rb") as opened:
        if opened.read(len(_SQLITE)) == _SQLITE:
            return "a database"
    if file.is_relative_to(db.parent) and _STORED.match(file.relative_to(db.parent).as_posix()):
        return "a stored part of a run"
    if file.name.lower() in _INPUT_NAMES or file in (Path(path).resolve() for path in inputs):
        return "one of juror's inputs"
    for folder in file.parents:
        names = {name for name, parts in _DEFINITIONS.items() if folder.name in parts}
        if names and any(path.name.lower() in names for path in folder.parent.glob("*")):
            return "part of a skill or a task"
    return None
