"""What users have stored must open in every later release."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlmodel import SQLModel

from juror.errors import JurorError
from juror.store import schema, tables
from juror.store.database import Store, stored_version
from tests.support.cli import juror
from tests.support.studies import rows

CONTRACT = {
    "trial_results": "run_id task condition repeat outcome reward timed_out error_kind tokens_in "
    "tokens_out cost_usd seconds resources_touched uptake_events judge",
    "task_deltas": "run_id task baseline condition pairs baseline_pass_rate pass_rate delta "
    "resources_delta uptake_delta cost_delta",
    "resource_accesses": "run_id task condition repeat step skill path kind succeeded witness",
}


@pytest.fixture
def store():
    return Store(Path("runs/juror.db"), create=True)


def change(sql):
    with closing(sqlite3.connect("runs/juror.db")) as connection:
        connection.executescript(sql)


def test_the_migrations_build_exactly_the_tables_that_the_code_uses(store):
    assert tables.runs.Run.__table__ in SQLModel.metadata.sorted_tables
    with store.reading() as session:
        context = MigrationContext.configure(session.connection())
        assert compare_metadata(context, SQLModel.metadata) == []
    assert ScriptDirectory(str(schema.MIGRATIONS)).get_heads() == [schema.VERSION]


@pytest.mark.parametrize("view", CONTRACT)
def test_a_view_starts_with_its_promised_columns(store, view):
    columns = [column["name"] for column in rows(f"PRAGMA table_info({view})")]
    assert columns[: len(CONTRACT[view].split())] == CONTRACT[view].split()


def test_upgrading_remakes_jurors_views_and_keeps_the_users(store):
    change("CREATE VIEW mine AS SELECT task FROM task_deltas")
    with store.writing() as session:
        schema.upgrade(session.connection())
    assert rows("SELECT * FROM mine") == []


def test_a_database_from_a_newer_juror_is_left_alone(store):
    change("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(JurorError, match="newer juror"):
        Store(store.path)


def test_a_recorded_path_cannot_leave_the_databases_folder(store):
    for path in ("../secret", "/etc/passwd"):
        with pytest.raises(JurorError, match="leaves its folder"):
            store.locate(path)


@pytest.mark.parametrize("old", ["0001", "0002", "0003", "0004"])
def test_a_database_of_an_earlier_format_opens_whole(old, tmp_path, monkeypatch):
    with monkeypatch.context() as then:
        then.setattr(schema, "VERSION", old)
        then.setattr(schema, "_VIEWS", tmp_path / "none")
        store = Store(Path("runs/juror.db"), create=True)
    change("""
        INSERT INTO runs (id, created_at, status, origin, juror_version, suite, conditions,
                          settings, stopping)
        VALUES ('earlier', '2026-01-01', 'complete', 'run', '0.1', 's', '["flat"]', '{}', '{}');
        INSERT INTO attempts (run_id, task, condition, repeat, number, state, outcome, reward,
                              flags)
        VALUES ('earlier', 'a', 'flat', 1, 1, 'final', 'passed', 1, '[]');
    """)
    assert stored_version(store.path) == old

    Store(store.path)
    assert stored_version(store.path) == schema.VERSION
    assert rows("SELECT run_id, outcome FROM trial_results") == [
        {"run_id": "earlier", "outcome": "passed"}
    ]
    assert rows("SELECT * FROM skill_scores") == rows("SELECT * FROM route_results") == []
    assert rows("SELECT * FROM trial_reviews") == []


def test_measures_that_had_columns_of_their_own_keep_their_values(tmp_path, monkeypatch):
    with monkeypatch.context() as then:
        then.setattr(schema, "VERSION", "0003")
        then.setattr(schema, "_VIEWS", tmp_path / "none")
        store = Store(Path("runs/juror.db"), create=True)
    change("""
        INSERT INTO runs (id, created_at, status, origin, juror_version, suite, conditions,
                          settings, stopping)
        VALUES ('r', '2026-01-01', 'complete', 'run', '0.1', 's', '["pd"]', '{}', '{}');
        INSERT INTO attempts (run_id, task, condition, repeat, number, state, outcome, flags)
        VALUES ('r', 'a', 'pd', 1, 1, 'final', 'error', '[]'),
               ('r', 'a', 'pd', 2, 1, 'final', 'error', '[]');
        INSERT INTO analyses (run_id, created_at, judge) VALUES ('r', '2026-01-01', 'a');
        INSERT INTO trial_analyses (analysis_id, attempt_id, accesses, steps, skill_steps,
                                    early_steps, assessable, uptake_events, sections, root_first)
        VALUES (1, 1, 4, 9, 3, 1, 4, 0, 5, 1);
        INSERT INTO trial_analyses (analysis_id, attempt_id) VALUES (1, 2);
    """)
    Store(store.path)
    columns = "accesses, steps, skill_step_share, early_share, uptake_rate, root_first, routed"
    assert [[*row.values()] for row in rows(f"SELECT {columns} FROM trial_metrics")] == [
        [4, 9, 1 / 3, 1 / 3, 0, 1, None],
        [None] * 7,
    ]


def test_a_database_that_the_release_made_shows_all_that_it_showed_then():
    released = Path(__file__).with_name("released")
    Path("runs").mkdir()
    change((released / "0003.sql").read_text())
    assert stored_version(Path("runs/juror.db")) == "0003"

    study = juror("report", "--json").json()["study"]
    assert [(each["name"], each["delta"]) for each in study["effects"]] == [("m1", 1), ("m2", 0)]
    for view, (columns, *before) in json.loads((released / "0003-views.json").read_text()).items():
        now = [[row[column] for column in columns] for row in rows(f"SELECT * FROM {view}")]
        assert sorted(now, key=repr) == sorted(before, key=repr), view
    run_id = rows("SELECT id FROM runs WHERE origin = 'run'")[0]["id"]
    assert "pd against flat" in juror("report", "--run", run_id).out
