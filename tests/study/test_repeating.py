"""``--like``, ``juror.run`` and what each setting declares about resuming."""

import shutil
from pathlib import Path

import pytest

import juror as package
from juror.settings import POLICIES, Settings
from juror.study.design import repeated_study
from tests.study.test_trust import store_settings
from tests.support.cli import juror
from tests.support.needs import REPO
from tests.support.studies import results, rows, run
from tests.support.synthetic import marked_run

LOCAL = ("--sandbox", "local", "--task", "web-captions")


def ids():
    return [row["id"] for row in rows("SELECT id FROM runs ORDER BY created_at")]


def test_like_repeats_every_run_of_a_study_and_only_flags_change_it():
    run("examples", *LOCAL, "--agent", "nop", "--seed", 7, conditions="none,pd")
    Path("juror.toml").write_text('seed = 1\nconditions = "flat"\nmodel = "openai/x"\n')
    juror("run", "--like", ids()[0], "--trials", 2)
    sql = "SELECT agent, model, conditions, repeats, settings ->> 'seed' AS seed FROM runs"
    assert rows(f"{sql} ORDER BY created_at")[2:] == [
        {"agent": agent, "model": None, "conditions": '["none", "pd"]', "repeats": 2, "seed": 7}
        for agent in ("oracle", "nop")
    ]
    assert len(rows("SELECT DISTINCT study_id FROM runs")) == 2
    assert len(results()) == 4 + 8


@pytest.mark.docker
def test_like_says_when_a_task_has_changed_since():
    shutil.copytree(REPO / "tasks/web-captions", "task")
    run("task", agent="nop")
    Path("task/instruction.md").write_text("Something else.")
    assert "the task task changed" in juror("run", "--like", ids()[0], "--dry-run").err


def test_like_takes_nothing_from_another_that_the_user_did_not_choose():
    run("examples", *LOCAL)
    store_settings(api_base="http://127.0.0.1:9/v1", allow_privileged=True)
    assert "--api-base http://127.0.0.1:9/v1" in juror("run", "--like", ids()[0], expect=2).err
    flags = {"sandbox": "local", "api_base": "http://127.0.0.1:9/v1"}
    assert not repeated_study(flags, ids()[0]).settings.allow_privileged


def test_like_sends_no_other_providers_key_to_the_stored_address():
    run("examples", *LOCAL, "--model", "openai/a", "--api-base", "http://127.0.0.1:9/v1")
    assert repeated_study({"model": "openai/b"}, ids()[0]).settings.api_base
    assert not repeated_study({"model": "anthropic/b"}, ids()[0]).settings.api_base


def test_an_import_cannot_be_repeated():
    marked_run({"a": {"t": "1"}}, origin="import")
    assert "was imported" in juror("run", "--like", "marked", expect=2).err


def test_python_runs_a_study_by_the_settings_names_and_returns_its_report():
    settings = {"sandbox": "local", "task": ["web-captions"], "agent": "reader"}
    report = package.run(**settings, conditions=["none", "source"], trials=1, db=Path("my.db"))
    assert report.contrast("none", "source").delta == 1
    assert package.run(resume=True, trials=2, db="my.db").contrast("none", "source").pairs == 2
    assert package.run(like=report.run.id, db="my.db").run.id != report.run.id
    with pytest.raises(package.JurorError, match="Did you mean 'trials'"):
        package.run(trails=3)


def test_every_setting_declares_what_a_resume_may_do_with_it():
    assert POLICIES.keys() == Settings.model_fields.keys()
