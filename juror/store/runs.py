"""Find and name runs."""

import secrets
from datetime import UTC, datetime

from sqlmodel import col, select

from juror.errors import JurorError
from juror.store.database import Store
from juror.store.tables.runs import Run


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def has_runs(store: Store) -> bool:
    with store.reading() as session:
        return session.exec(select(Run.id).limit(1)).first() is not None


def find_run(store: Store, run_id: str | None = None) -> Run:
    """The run with this id, or the latest."""
    with store.reading() as session:
        if run_id is not None and (run := session.get(Run, run_id)):
            return run
        recent = session.exec(select(Run).order_by(col(Run.created_at).desc()).limit(5)).all()
    if not recent:
        raise JurorError(f"{store.path}: holds no run yet. Start one with `juror run`.")
    if run_id is not None:
        known = ", ".join(run.id for run in recent)
        raise JurorError(f"{store.path}: no run '{run_id}'. The latest are: {known}.")
    return recent[0]
