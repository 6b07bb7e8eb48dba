"""Keep scorings, and read them back."""

from dataclasses import asdict

from pydantic import TypeAdapter
from sqlmodel import Session, col, func, select

from juror import __version__
from juror.store.database import Store
from juror.store.scored import ScoredSet
from juror.store.tables.scores import StoredScoring, StoredSkill, StoredUplift


def save_scoring(store: Store, scoring: ScoredSet) -> None:
    fields = asdict(scoring)
    skills, correlations = fields.pop("skills"), fields.pop("correlations")
    with store.writing() as session:
        session.add(row := StoredScoring(juror_version=__version__, **fields))
        session.flush()
        assert row.id is not None
        session.add_all(StoredSkill(scoring_id=row.id, **each) for each in skills)
        session.add_all(StoredUplift(scoring_id=row.id, **each) for each in correlations)


def latest_scorings(store: Store, most: int) -> list[tuple[str, ScoredSet]]:
    """The last scoring of each folder or run, with its time; the newest first."""
    last = select(func.max(StoredScoring.id)).group_by(col(StoredScoring.source))
    newest = select(StoredScoring).where(col(StoredScoring.id).in_(last))
    with store.reading() as session:
        rows = session.exec(newest.order_by(col(StoredScoring.id).desc()).limit(most)).all()
        return [(row.created_at, _read(session, row)) for row in rows]


def _read(session: Session, row: StoredScoring) -> ScoredSet:
    fields = row.model_dump()
    for name, table in (("skills", StoredSkill), ("correlations", StoredUplift)):
        parts = session.exec(select(table).where(table.scoring_id == row.id).order_by("id"))
        fields[name] = [part.model_dump() for part in parts]
    return TypeAdapter(ScoredSet).validate_python(fields)
