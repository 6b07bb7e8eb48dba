"""Bring a database to the current format, from nothing or from any earlier one."""

from pathlib import Path

from sqlalchemy import Connection

#: "JURO": marks a SQLite file as juror's.
APPLICATION_ID = 0x4A55524F
#: The latest migration, stated here so that opening a current database need not import Alembic.
VERSION = "0005"
MIGRATIONS = Path(__file__).with_name("migrations")
_VIEWS = Path(__file__).with_name("views")


def upgrade(connection: Connection) -> None:
    """Run the missing migrations and make juror's views anew, in the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    views = sorted(_VIEWS.glob("*.sql"))
    for view in reversed(views):
        connection.exec_driver_sql(f"DROP VIEW IF EXISTS {view.stem.partition('_')[2]}")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, VERSION)
    for view in views:
        connection.exec_driver_sql(view.read_text(encoding="utf-8"))
    connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")
