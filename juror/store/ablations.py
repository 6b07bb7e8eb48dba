"""Read an ablation's trials and results."""

from dataclasses import dataclass, fields

from sqlmodel import Session, col, select

from juror.store.database import Store
from juror.store.tables.ablations import AblationDraw
from juror.store.tables.runs import Attempt, AttemptState


@dataclass(frozen=True)
class PartResult:
    skill: str
    path: str
    #: ``None`` for a whole file.
    heading: str | None
    tokens: int
    #: The gain in mean reward from keeping it.
    effect: float | None
    ci_low: float | None
    ci_high: float | None
    verdict: str
    #: The trials that had it, and those of them that opened its file.
    kept: int
    seen: int | None
    text: str


def read_parts(session: Session, run_id: str) -> list[PartResult]:
    columns = ", ".join(field.name for field in fields(PartResult))
    sql = f"SELECT {columns} FROM ablation_results WHERE run_id = ? ORDER BY number"
    return [PartResult(*row) for row in session.connection().exec_driver_sql(sql, (run_id,))]


def read_draws(store: Store, run_id: str) -> list[tuple[AblationDraw, float | None]]:
    """Each planned trial with its reward, if it has one yet."""
    with store.reading() as session:
        attempts = select(Attempt).filter_by(run_id=run_id, state=AttemptState.FINAL)
        rewards = {(each.task, each.repeat): each.reward for each in session.exec(attempts)}
        order = (col(AblationDraw.batch), col(AblationDraw.repeat), col(AblationDraw.task))
        draws = session.exec(select(AblationDraw).filter_by(run_id=run_id).order_by(*order))
        return [(each, rewards.get((each.task, each.repeat))) for each in draws]
