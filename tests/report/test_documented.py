"""The queries, the Python example and the tables in the docs hold for a real database."""

import re
import sqlite3
from contextlib import closing
from dataclasses import asdict

import pytest

import juror
from juror.report.metrics import METRICS
from juror.stats.boundary import Look
from tests.support.needs import REPO
from tests.support.synthetic import synthetic_run


def page(name):
    return (REPO / "docs" / f"{name}.md").read_text(encoding="utf-8")


@pytest.fixture
def database():
    synthetic_run(run_id="earlier", tasks=2, seed=1)
    synthetic_run(tasks=20, repeats=2, error_rate=0.1)
    return juror.Database()


def test_each_query_runs_in_plain_sqlite_and_agrees_with_the_report(database):
    queries = re.findall(r"### (.*)\n\n```sql\n([^`]*)```", page("database"))
    assert len(queries) == page("database").count("```sql")
    with closing(sqlite3.connect("runs/juror.db")) as connection:
        rows = {title: connection.execute(sql).fetchall() for title, sql in queries}
    report = database.report()

    def by_condition(metric):
        return pytest.approx({each.condition: each.values[metric] for each in report.conditions})

    assert {row[0]: row[2] for row in rows.pop("Pass rate by condition")} == by_condition(
        "pass_rate"
    )
    rate = report.contrast("flat", "pd")
    assert len(rows.pop("Where pd helped and hurt")) == rate.wins + rate.losses
    assert not rows


def test_each_view_is_listed_and_has_the_columns_named(database):
    listed = dict(re.findall(r"^\| `(\w+)` \|[^|]*\|(.*)\|$", page("database"), re.MULTILINE))
    views = database.query("SELECT name FROM sqlite_master WHERE type = 'view'")
    tables = {"runs", "tasks", "variants", "attempts", "test_results"}
    assert listed.keys() - tables == {view["name"] for view in views}
    for view, text in listed.items():
        columns = {column["name"] for column in database.query(f"PRAGMA table_info({view})")}
        assert set(re.findall(r"`(\w+)`", text)) <= columns
        assert view in tables or "run_id" in columns


def test_each_metric_and_json_key_is_defined(database):
    document = asdict(database.report())
    names = {*METRICS, *document, *document["contrasts"][0], *document["verdicts"][0]}
    assert names <= set(re.findall(r"`(\w+)`", page("reports")))


def test_the_levels_of_the_looks_are_as_documented():
    levels = [f"{Look((1, 2, 3, 4, 5), index).alpha:.4f}" for index in range(5)]
    assert " | ".join(levels) in page("statistics")


def test_the_python_example_runs(database, capsys):
    names = {}
    exec(re.search(r"```python\n([^`]*)```", page("database"))[1], names)
    assert "pd against flat" in capsys.readouterr().out
    assert {(row["baseline"], row["condition"]) for row in names["deltas"]} == {
        ("flat", "none"),
        ("flat", "pd"),
    }


def test_the_api_reads_any_run_and_changes_nothing(database):
    assert database.runs() == ["earlier", "synthetic"]
    assert database.contrasts("earlier")[0]["tasks"] == 2
    assert isinstance(database.report(against="earlier"), juror.Report)
    for mistake in (
        lambda: database.query("DELETE FROM attempts"),
        lambda: database.query("SELECT 1 AS a, 2 AS a"),
        lambda: database.report(margin=5),
        lambda: juror.Database("missing.db"),
    ):
        with pytest.raises(juror.JurorError):
            mistake()
