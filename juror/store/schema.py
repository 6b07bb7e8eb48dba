"""Bring a database to the current format."""

from pathlib import Path

from sqlalchemy import Connection
from sqlmodel import SQLModel

import juror.store.tables  # noqa: F401

#: "JURO": marks a SQLite file as juror's.
APPLICATION_ID = 0x4A55524F
VERSION = "0001"


def upgrade(connection: Connection) -> None:
    SQLModel.metadata.create_all(connection)
    for view in sorted(Path(__file__).with_name("views").glob("*.sql")):
        connection.exec_driver_sql(view.read_text(encoding="utf-8"))
    connection.exec_driver_sql("CREATE TABLE alembic_version (version_num TEXT)")
    connection.exec_driver_sql(f"INSERT INTO alembic_version VALUES ('{VERSION}')")
    connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")
