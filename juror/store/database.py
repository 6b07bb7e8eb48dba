"""Open a juror database, and nothing that only looks like one."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Engine, NullPool, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlmodel import Session

from juror.errors import JurorError
from juror.store import schema

_BUSY_TIMEOUT_SEC = 60


class Store:
    """A database and the folder of artifacts around it. Threads and processes can share one."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
        self.folder = path.absolute().parent
        self._file = path.absolute()
        self._engine: Engine = create_engine("sqlite://", creator=self.connect, poolclass=NullPool)
        version = stored_version(path)
        if version is None and not create:
            raise JurorError(
                f"{path}: no database there. Make one with `juror demo`, `juror run` or "
                "`juror import`, or name another with --db."
            )
        if version != schema.VERSION:
            self._upgrade()

    def connect(self) -> sqlite3.Connection:
        """A plain connection, on which each transaction is begun explicitly."""
        connection = _connect(self._file, "rwc")
        connection.execute("PRAGMA foreign_keys = ON")
        return connection

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """A session that sees one state of the database, even while a run writes to it."""
        with self._session("BEGIN") as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A session that is stored whole or not at all."""
        with self._session("BEGIN IMMEDIATE") as session:
            yield session
            session.commit()

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """Reuse connections meanwhile: to open and close one costs more than to store a trial."""
        before = self._engine
        self._engine = create_engine(
            "sqlite://", creator=self.connect, poolclass=QueuePool, max_overflow=-1
        )
        try:
            yield
        finally:
            pooled, self._engine = self._engine, before
            pooled.dispose()

    def locate(self, relative: str) -> Path:
        """The place of a recorded artifact. A shared database cannot point outside its folder."""
        path = self.folder / relative
        if not path.resolve().is_relative_to(self.folder.resolve()):
            raise JurorError(f"{self.path}: the recorded path '{relative}' leaves its folder.")
        return path

    @contextmanager
    def _session(self, begin: str) -> Iterator[Session]:
        try:
            with Session(self._engine, expire_on_commit=False) as session:
                session.connection().exec_driver_sql(begin)
                yield session
        except IntegrityError:
            raise
        except DBAPIError as error:
            raise JurorError(f"{self.path}: {error.orig}.") from error

    def _upgrade(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / f".{self.path.name}.lock"):
            if stored_version(self.path) == schema.VERSION:
                return
            with self.writing() as session:
                schema.upgrade(session.connection())
            with closing(self.connect()) as connection:
                connection.execute("PRAGMA journal_mode = WAL")


def stored_version(path: Path) -> str | None:
    """The format of the database at ``path``; ``None`` if there is none yet."""
    if not path.exists():
        return None
    foreign = JurorError(f"{path}: not a juror database. Name another file with --db.")
    if not path.is_file():
        raise foreign
    try:
        with closing(_connect(path.absolute(), "rw")) as connection:
            if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                if path.stat().st_size == 1:  # SQLite takes any one-byte file for an empty one.
                    raise foreign
                return None
            if connection.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID:
                raise foreign
            version: str = connection.execute("SELECT * FROM alembic_version").fetchone()[0]
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
            raise foreign from error
        raise JurorError(f"{path}: cannot be opened: {error}.") from error
    if version > schema.VERSION:
        raise JurorError(f"{path}: written by a newer juror (format {version}). Upgrade juror.")
    return version


def _connect(file: Path, mode: str) -> sqlite3.Connection:
    # In a read-only folder SQLite cannot make its lock files, and needs none.
    frozen = not os.access(file.parent, os.W_OK) and not Path(f"{file}-wal").exists()
    return sqlite3.connect(
        f"{file.as_uri()}?{'immutable=1' if frozen else f'mode={mode}'}",
        uri=True,
        timeout=_BUSY_TIMEOUT_SEC,
        isolation_level=None,
        check_same_thread=False,  # A pool lends each connection to one thread at a time.
    )
