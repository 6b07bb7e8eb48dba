from pathlib import Path

import pytest

from juror.store.attempts import save
from juror.store.database import Store
from juror.store.tables.runs import Attempt, Run
from tests.support.cli import juror
from tests.support.studies import rows

# By condition and repeat; None is an error.
REWARDS = {"flat": [1, 0, 0, None], "pd": [1, 1, None, 1], "lost": [None] * 4}


@pytest.fixture(autouse=True)
def _a_stored_run():
    attempts = [
        Attempt(
            run_id="r",
            task="=cmd [b]x[/b] \x1b[31m",
            condition=condition,
            repeat=repeat,
            reward=reward,
            outcome={None: "error", 0: "failed", 1: "passed"}[reward],
            cost_usd=repeat if condition == "pd" else 1,
        )
        for condition, rewards in REWARDS.items()
        for repeat, reward in enumerate(rewards, start=1)
    ]
    retried = attempts[0].model_dump() | {"number": 0, "state": "superseded", "outcome": "error"}
    run = Run(id="r", juror_version="0", suite="s")
    save(Store(Path("runs/juror.db"), create=True), [run, *attempts, Attempt(**retried)])


def delta(baseline, condition):
    where = f"baseline = '{baseline}' AND condition = '{condition}'"
    [row] = rows(f"SELECT * FROM task_deltas WHERE {where}")
    return row


def test_deltas_use_only_pairs_with_two_verdicts_and_count_the_rest():
    assert (
        delta("flat", "pd").items()
        >= {
            "pairs": 2,
            "baseline_pass_rate": 0.5,
            "pass_rate": 1,
            "delta": 0.5,
            "cost_delta": 0.5,
            "resources_delta": None,
            "baseline_errors": 1,
            "errors": 1,
        }.items()
    )
    assert delta("pd", "flat")["delta"] == -0.5
    assert (delta("flat", "lost")["pairs"], delta("flat", "lost")["delta"]) == (0, None)
    assert len(rows("SELECT * FROM trial_results")) == 12


def test_stored_text_stays_text_in_every_format():
    sql = "SELECT task, NULL AS task, 1e999 AS big, x'ff' AS blob FROM trial_results LIMIT 1"
    assert juror("query", sql, "--json").json() == [
        {"task": "=cmd [b]x[/b] \x1b[31m", "task:1": None, "big": "inf", "blob": "ff"}
    ]
    assert "'=cmd" in juror("query", sql, "--csv").out
    table = juror("query", sql).out
    assert "[b]x[/b]" in table
    assert "\x1b" not in table


def test_json_columns_and_the_schema_can_be_queried():
    assert juror("query", "SELECT value FROM json_each('[7]')", "--json").json() == [{"value": 7}]
    assert "pass_rate" in juror("query", "PRAGMA table_info(task_deltas)").out


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM attempts",
        "WITH x AS (SELECT 1) UPDATE attempts SET reward = 1",
        "DROP VIEW task_deltas",
        "SELECT 1; DELETE FROM attempts",
        "PRAGMA query_only = OFF",
        "PRAGMA journal_mode = DELETE",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'other.db'",
        "SELEC 1",
        "",
    ],
)
def test_a_query_changes_nothing(sql):
    before = Path("runs/juror.db").read_bytes()
    assert juror("query", sql, expect=2).err.startswith("error: ")
    assert Path("runs/juror.db").read_bytes() == before
    assert not Path("other.db").exists()
