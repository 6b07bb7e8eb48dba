"""What a new user sees first: the doctor, a plan, progress and tables."""

import io
import shlex
import time
from pathlib import Path

import pytest
from rich.console import Console

from juror import extras
from juror.cli import progress
from juror.models.hub import fetch_model
from juror.report.markdown import markdown_table
from juror.report.table import Table
from juror.report.terminal import print_table
from tests.support.cli import juror
from tests.support.needs import need


@pytest.fixture
def diagnosis(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    return lambda *flags: {f["name"]: f for f in juror("doctor", "--json", *flags, expect=1).json()}


def test_the_doctor_takes_the_flags_that_it_advises(diagnosis):
    advice = diagnosis()["agent"]["detail"]
    assert all(flag in advice for flag in ("--model", "--api-base", "--agent reader"))
    assert diagnosis("--agent", "reader")["agent"]["ok"]
    assert "OPENAI_API_KEY" in diagnosis("--model", "openai/gpt-5.5")["agent"]["detail"]
    assert diagnosis("--model", "openai/mine", "--api-base", "http://127.0.0.1:9/v1")["agent"]["ok"]


def test_the_doctor_says_if_a_budget_could_not_be_kept_for_lack_of_a_price(diagnosis):
    flags = ("--model", "openai/mine", "--api-base", "http://127.0.0.1:9/v1")
    assert '[prices."openai/mine"]' in diagnosis(*flags)["price"]["detail"]
    Path("juror.toml").write_text('[prices."openai/mine"]\ninput = 1\noutput = 2\n')
    assert "price" not in diagnosis(*flags)


@pytest.mark.parametrize("installed", [True, False])
def test_the_doctor_says_whether_the_ml_extra_is_there(diagnosis, monkeypatch, installed):
    monkeypatch.setattr(extras, "has_extra", lambda _: installed)
    finding = diagnosis()["ml extra"]
    assert finding["ok"] == installed
    assert ("'.[ml]'" in finding["detail"]) != installed


def test_a_plan_for_one_of_each_is_one_line_in_the_singular():
    study = ("--task", "cold-chain", "--trials", 1, "--conditions", "flat", "--agent", "reader")
    last = juror("run", *study, "--sandbox", "local", "--dry-run").out.splitlines()[-1]
    assert last.startswith("1 trial to run: 1 task x 1 condition (flat) x 1 repeat, by reader")


def test_a_log_shows_life_during_one_long_step(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_MOST_SILENCE_SEC", 0.01)
    log, give_up = "", time.monotonic() + 30
    with progress.display() as observer:
        observer.stage("Building images", 2)
        while "so far)\n" not in log and time.monotonic() < give_up:
            time.sleep(0.01)
            log += capsys.readouterr().err
    assert log.splitlines()[:2] == ["Building images: 0/2", "Building images: 0/2 (0 min so far)"]


def test_long_words_wrap_and_leave_the_tasks_name_whole():
    choice = "pdf-extract-tables -> write-postmortem, and a good many more words than will fit"
    table = Table(
        "Diffs", ["task", "choice", "n"], [["bank-statement-rows", choice, "3"]], text_columns=2
    )
    console = Console(file=io.StringIO(), width=80, force_terminal=True, color_system=None)
    print_table(console, table)
    assert "bank-statement-rows pdf-extract-tables" in " ".join(console.file.getvalue().split())
    assert "| --- | --- | --: |" in markdown_table(table)


def import_table(*flags):
    Path("results.csv").write_text("task,condition,reward\na,none,0\na,pd,1\n")
    return juror("import", "results.csv", *flags)


def test_each_next_step_reports_its_own_run_in_its_own_database():
    db = ("--db", "my results/juror.db")
    study = ("--task", "cold-chain", "--trials", 1, "--conditions", "none", "--agent", "nop")
    ran = juror("run", *study, "--sandbox", "local", *db)
    run_id = ran.out.split()[1]
    imported = import_table("--run", "table", *db)
    analysed = juror("analyze", "--run", run_id, *db)

    def follow(text):
        return juror(*shlex.split(text.rpartition("Next: juror ")[2])).out

    follow(ran.err)
    assert f"Run {run_id}" in Path("report.html").read_text()
    assert follow(analysed.out).startswith(f"Run {run_id}")
    assert follow(imported.out).startswith("Run table")


def test_an_unknown_baseline_names_the_run_that_lacks_it():
    assert import_table("--run", "table").out.endswith("Next: juror report --run table\n")
    assert "of run table; --run names another" in juror("gate", "--baseline", "old", expect=2).err


def test_only_a_models_first_fetch_is_announced(monkeypatch, tmp_path, capsys):
    need(extras.has_extra("ml"), "needs the ml extra")
    (tmp_path / "model.safetensors").touch()
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda _: tmp_path)
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: tmp_path)
    with progress.display():
        assert fetch_model("owner/tiny") == fetch_model("owner/tiny")
    assert capsys.readouterr().err.count("fetching the model owner/tiny") == 1
