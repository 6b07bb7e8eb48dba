"""What an import reads and writes, all in one transaction."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import ColumnElement, insert, or_
from sqlmodel import Session, SQLModel, col, select

from juror.errors import JurorError
from juror.files import file_hash
from juror.store.database import Store
from juror.store.tables.analyses import Analysis
from juror.store.tables.imports import ImportedSource
from juror.store.tables.runs import Attempt, Run, RunTask, Variant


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

    def relatives(self, families: Iterable[str]) -> Iterator[tuple[str, str | None]]:
        """The run and the key of each attempt whose key is ``FAMILY/...``."""
        key = col(Attempt.import_key)
        for family in families:
            # A range, unlike LIKE, can use the index; "0" is the character after "/".
            query = select(Attempt.run_id, key).where(key > f"{family}/", key < f"{family}0")
            yield from self._session.exec(query)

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

    def add_sources(self, paths: Iterable[Path]) -> None:
        """Record the files and folders that were read, for ``refuse_if_imported``."""
        rows = [{"path_hash": _path_hash(p), "content_hash": _content_hash(p)} for p in paths]
        if rows:
            statement = insert(ImportedSource).prefix_with("OR REPLACE")
            self._session.connection().execute(statement, rows)

    def add(self, rows: Iterable[SQLModel]) -> None:
        # A trial's old result must step down before its new one goes in.
        self._session.flush()
        self._session.add_all(rows)
        self._session.flush()


@contextmanager
def importing(store: Store) -> Iterator[ImportSession]:
    with store.writing() as session:
        yield ImportSession(session)


def refuse_if_imported(store: Store, output: Path) -> None:
    """Refuse an output that would overwrite an imported file, or a file of an imported folder."""
    if not os.path.isfile(output):  # noqa: PTH113 (it must not raise for an unreadable path)
        return
    places = [_path_hash(place) for place in (output, *output.resolve().parents)]
    matches: list[ColumnElement[bool]] = [col(ImportedSource.path_hash).in_(places)]
    if content := _content_hash(output):
        matches.append(col(ImportedSource.content_hash) == content)
    with store.reading() as session:
        if session.exec(select(ImportedSource).where(or_(*matches))).first():
            raise JurorError(
                f"{output}: was imported into {store.path}, and would be overwritten. "
                "Name another file."
            )


def _path_hash(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()


def _content_hash(path: Path) -> str | None:
    """``None`` for a folder, and for a file that is empty or cannot be read."""
    try:
        return file_hash(path).hex() if path.stat().st_size else None
    except OSError:
        return None
