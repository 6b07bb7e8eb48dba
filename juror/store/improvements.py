"""Read a stored search for a better version of a skill."""

from sqlmodel import Session, select

from juror.store.database import Store
from juror.store.tables.improvements import Improvement


def find_improvement(store: Store, identity: str) -> Improvement | None:
    with store.reading() as session:
        return session.get(Improvement, identity)


def confirmed_by(session: Session, run_id: str) -> Improvement | None:
    return session.exec(select(Improvement).filter_by(confirmation_run=run_id)).first()
