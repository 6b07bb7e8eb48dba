"""Store and find routing evaluations."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import col, select

from juror.errors import JurorError
from juror.store.database import Store
from juror.store.tables.routing import RouteRun, RouteSkill, RouteTask


@dataclass(frozen=True)
class RouteRecord:
    run: RouteRun
    tasks: Sequence[RouteTask]
    skills: Sequence[RouteSkill]


def save_route_record(store: Store, record: RouteRecord) -> None:
    with store.writing() as session:
        session.add(record.run)
        session.flush()
        session.add_all([*record.tasks, *record.skills])


def route_runs(store: Store) -> Sequence[RouteRun]:
    """The latest first."""
    with store.reading() as session:
        return session.exec(select(RouteRun).order_by(col(RouteRun.created_at).desc())).all()


def routed_prompts(store: Store) -> Sequence[str]:
    """Every prompt that any evaluation has put to a router."""
    with store.reading() as session:
        return session.exec(select(RouteTask.prompt).distinct()).all()


def load_route_record(store: Store, run_id: str | None = None) -> RouteRecord:
    """The evaluation with this id, or the latest."""
    runs = route_runs(store)
    if not runs:
        raise JurorError(f"{store.path}: holds no routing run yet. Start with `juror route eval`.")
    run = next((each for each in runs if run_id in (None, each.id)), None)
    if run is None:
        known = ", ".join(each.id for each in runs[:5])
        raise JurorError(f"{store.path}: no routing run '{run_id}'. The latest are: {known}.")
    tasks = select(RouteTask).where(RouteTask.run_id == run.id).order_by(RouteTask.task)
    skills = select(RouteSkill).where(RouteSkill.run_id == run.id).order_by(RouteSkill.skill)
    with store.reading() as session:
        return RouteRecord(run, session.exec(tasks).all(), session.exec(skills).all())
