"""Run a user's SQL without letting it change anything."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from juror.errors import JurorError
from juror.store.database import Store

_READS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_DESCRIBING_PRAGMAS = {"table_info", "table_xinfo", "table_list", "index_list", "foreign_key_list"}


@dataclass(frozen=True)
class QueryResult:
    columns: list[str]
    rows: Iterator[tuple[object, ...]]


@contextmanager
def query(store: Store, sql: str) -> Iterator[QueryResult]:
    """The rows of one read-only statement, fetched as they are consumed."""
    with closing(store.connect()) as connection:
        connection.execute("PRAGMA query_only = ON")
        connection.set_authorizer(_authorize)
        # Returning to Python now and then lets Ctrl-C end a long query.
        connection.set_progress_handler(lambda: 0, 100_000)
        try:
            cursor = connection.execute(sql)
            if cursor.description is None:
                raise JurorError("the query is empty. Try: SELECT * FROM task_deltas")
            yield QueryResult([column[0] for column in cursor.description], cursor)
        except (sqlite3.Error, sqlite3.Warning) as error:
            raise _explain(error) from error


def _authorize(action: int, subject: str | None, *_: str | None) -> int:
    describes = action == sqlite3.SQLITE_PRAGMA and str(subject).lower() in _DESCRIBING_PRAGMAS
    # SQLite asks this when it sets up json_each and its kin; query_only stops a real update.
    sets_up = action == sqlite3.SQLITE_UPDATE and subject == "sqlite_master"
    return sqlite3.SQLITE_OK if action in _READS or describes or sets_up else sqlite3.SQLITE_DENY


def _explain(error: Exception) -> JurorError:
    said = str(error).rstrip(".")
    if said in ("not authorized", "authorization denied") or "cannot modify" in said:
        return JurorError("queries are read-only: only SELECT is allowed.")
    hint = " Try the views trial_results, task_deltas and resource_accesses."
    return JurorError(f"the query failed: {said}.{hint if 'no such table' in said else ''}")
