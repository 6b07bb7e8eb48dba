import sqlite3
from contextlib import closing

import pytest

from juror import Database
from tests.support.synthetic import synthetic_run


@pytest.mark.parametrize(
    "names", [["none"], ["no-skills"], ["Without_Skill"], ["noskill", "none"], ["nonesuch"]]
)
def test_the_view_agrees_with_the_report_with_any_control_and_missing_amounts(names):
    store = synthetic_run(lifts=dict.fromkeys(names, -0.2) | {"flat": 0}, error_rate=0.15)
    with closing(sqlite3.connect(store.path)) as connection, connection:
        for column, every in (("cost_usd", 3), ("tokens_out", 4), ("seconds", 2)):
            connection.execute(f"UPDATE attempts SET {column} = NULL WHERE id % {every} = 0")
    database = Database(store.path)
    cells = {(t.task, c.condition): c.values for t in database.report().tasks for c in t.conditions}
    rows = database.query("SELECT * FROM task_dimensions")
    assert len(rows) == len(cells)
    for row in rows:
        values = cells[row["task"], row["condition"]]
        assert {name: row[name] for name in values} == pytest.approx(values)
