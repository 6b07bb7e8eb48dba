"""Tell what this user chose from what a database says.

A database can come from anyone. So each choice is also recorded in the user's state folder, as an
empty file named by the choice's hash. A database cannot bring such a file, and an edit to what it
stores changes the hash.
"""

import hashlib
import json
import os
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from juror.settings import POLICIES, SETTINGS_FILE, Settings
from juror.store.attempts import stored_variants
from juror.store.database import Store
from juror.store.tables.runs import Run, Variant


def remember(*choice: object) -> None:
    """Record that this user made a choice, which is any JSON."""
    # With no folder to write to, the user only has to repeat the choice.
    with suppress(OSError):
        record = _record_of(choice)
        record.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        record.touch()


def remembers(*choice: object) -> bool:
    return os.path.exists(_record_of(choice))  # noqa: PTH110 (false for a folder we cannot read)


def remember_run(run: Run, variants: Iterable[Variant]) -> None:
    """Call this before the run is saved, so that a kill between the two cannot disown it."""
    remember(*_choices_in(run, variants))


def is_own(store: Store, run: Run) -> bool:
    """Whether this user chose the run's settings, model and skills, exactly as they are stored."""
    return remembers(*_choices_in(run, stored_variants(store, run.id)))


def needing_choice(stored: Settings) -> list[str]:
    """The names of the settings that must not be taken from another's run."""
    rules = ((name, POLICIES[name].safe_if_untrusted, value) for name, value in stored)
    return [name for name, safe, value in rules if not (safe(value) if callable(safe) else safe)]


def how_to_choose(name: str, value: object) -> str:
    """What to type to give a setting this value."""
    if isinstance(value, dict):
        return f"a [{name}] table in {SETTINGS_FILE}, which was {json.dumps(value)}"
    text = shlex.quote(",".join(value) if isinstance(value, tuple) else str(value))
    if not POLICIES[name].has_flag:
        return f"JUROR_{name.upper()}={text}"
    return f"--{name.replace('_', '-')} {text}"


def _choices_in(run: Run, variants: Iterable[Variant]) -> tuple[object, ...]:
    safe = {name for name, policy in POLICIES.items() if policy.safe_if_untrusted is True}
    settings = {name: value for name, value in run.settings.items() if name not in safe}
    skills = sorted({json.dumps([v.task, v.condition, v.path, v.digest]) for v in variants})
    return ("run", run.id, run.agent, run.model, run.suite_commit, settings, skills)


def _record_of(choice: object) -> Path:
    # Not a setting, or a juror.toml that came with the database could name a folder of records.
    folder = Path(os.environ.get("JUROR_STATE_DIR") or user_state_path("juror")).expanduser()
    digest = hashlib.sha256(json.dumps(choice, sort_keys=True).encode()).hexdigest()
    return folder / "chosen" / digest
