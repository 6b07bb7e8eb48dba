"""What an import reads and writes, all in one transaction."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from sqlmodel import Session, SQLModel, col, select

from juror.store.database import Store
from juror.store.tables.analyses import Analysis
from juror.store.tables.runs import Attempt, Run, RunTask, Variant

REPLACED = "replaced"
#: Well under SQLite's limit on the parameters of one statement.
_KEYS_AT_ONCE = 500


class ImportSession:
    """Changes to the rows that it returns are stored with the rest."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def run(self, run_id: str) -> Run | None:
        return self._session.get(Run, run_id)

    def imported_runs(self) -> Sequence[Run]:
        """Newest first."""
        query = select(Run).where(Run.origin == "import").order_by(col(Run.created_at).desc())
        return self._session.exec(query).all()

    def runs_holding(self, keys: Sequence[str]) -> Counter[str]:
        """How many of these trials each run has."""
        counts: Counter[str] = Counter()
        for start in range(0, len(keys), _KEYS_AT_ONCE):
            wanted = col(Attempt.import_key).in_(keys[start : start + _KEYS_AT_ONCE])
            query = select(Attempt.run_id).where(wanted, Attempt.state != REPLACED)
            counts.update(self._session.exec(query))
        return counts

    def attempts(self, run_id: str) -> Sequence[Attempt]:
        query = select(Attempt).where(Attempt.run_id == run_id).order_by(col(Attempt.id))
        return self._session.exec(query).all()

    def tasks(self, run_id: str) -> Sequence[RunTask]:
        return self._session.exec(select(RunTask).where(RunTask.run_id == run_id)).all()

    def variants(self, run_id: str) -> Sequence[Variant]:
        return self._session.exec(select(Variant).where(Variant.run_id == run_id)).all()

    def outdate_analysis(self, run_id: str) -> None:
        """Put an empty analysis in front of the run's latest, so that the next begins afresh."""
        query = select(Analysis).where(Analysis.run_id == run_id).order_by(col(Analysis.id).desc())
        if latest := self._session.exec(query).first():
            self.add([Analysis(run_id=run_id, judge=latest.judge)])

    def add(self, rows: Iterable[SQLModel]) -> None:
        # A trial's old result must step down before its new one goes in.
        self._session.flush()
        self._session.add_all(rows)
        self._session.flush()


@contextmanager
def importing(store: Store) -> Iterator[ImportSession]:
    with store.writing() as session:
        yield ImportSession(session)


def latest_judge(store: Store, run_id: str) -> str | None:
    query = select(Analysis.judge).where(Analysis.run_id == run_id)
    with store.reading() as session:
        return session.exec(query.order_by(col(Analysis.id).desc())).first()
