"""Bad input gets a short message and exit 2, and changes nothing stored."""

import sqlite3
from pathlib import Path

import pytest

from juror.errors import JurorError
from juror.settings import load_settings
from tests.support.cli import juror
from tests.support.studies import write_files, write_task

LOCAL = ("--agent", "nop", "--sandbox", "local")


def stored():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(*args, saying):
    before = stored()
    result = juror(*args, expect=2)
    assert saying in result.err
    assert len(result.err) < 600
    assert (result.out, stored()) == ("", before)


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        (("--tasks", "nowhere", *LOCAL), "nowhere: no such folder"),
        (("--conditions", "flta", *LOCAL), "Did you mean 'flat'"),
        (("--task", "nothing-*", *LOCAL), "nothing-*"),
        (("--trials", 0, *LOCAL), "trials"),
        (("--budget", "nan", *LOCAL), "budget"),
        (("--network", "wifi", *LOCAL), "network"),
        (("--baseline", "old", *LOCAL), "old"),
        (("--agent", "nop", "--sandbox", "vm"), "unknown sandbox 'vm'"),
        (("--agent", "nobody"), "nobody"),
        ((), "--model"),
        (("--resume",), "no database"),
        (("--retry-errors", *LOCAL), "--resume"),
        (
            ("--sandbox", "local", "--model", "openai/x", "--api-base", "http://127.0.0.1:9"),
            "isolates",
        ),
    ],
)
def test_a_run_with_bad_flags(flags, saying):
    assert_refused("run", *flags, saying=saying)


def test_the_local_sandbox_runs_nothing_from_outside():
    assert_refused("run", "--tasks", write_task("task"), *LOCAL, saying="only the bundled tasks")
    own = "mine=task/environment/skills"
    assert_refused("run", "--conditions", own, *LOCAL, saying="does not ship")


def test_no_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    assert_refused("run", "--agent", "nop", saying="no Docker engine")
    findings = juror("doctor", "--json", expect=1).json()
    assert {"engine", "agent"} <= {finding["name"] for finding in findings if not finding["ok"]}


def test_a_broken_task():
    task = write_task("task", files={"task.toml": "[agent"})
    assert_refused("run", "--tasks", task, *LOCAL, saying="task.toml")


@pytest.mark.parametrize(
    ("text", "saying"),
    [("trials = ", "not valid TOML"), ("trails = 3", "'trials'"), ("trials = 'x'", "trials")],
)
def test_broken_settings(text, saying):
    Path("juror.toml").write_text(text)
    assert_refused("run", *LOCAL, saying=saying)


@pytest.mark.parametrize("command", [("run", *LOCAL), ("report",), ("query", "SELECT 1")])
@pytest.mark.parametrize("kind", ["text", "one-byte", "sqlite", "folder"])
def test_a_file_that_is_not_a_juror_database(command, kind):
    if kind == "sqlite":
        connection = sqlite3.connect("other")
        connection.execute("CREATE TABLE runs (id)")
        connection.close()
    elif kind == "folder":
        Path("other").mkdir()
    else:
        Path("other").write_text("notes\n" * 50 if kind == "text" else "x")
    assert_refused(*command, "--db", "other", saying="not a juror database")


def test_flags_outrank_variables_which_outrank_the_file(monkeypatch):
    saved_on_windows = (
        '\ufeffTrials = 2\r\nseed = 2\r\nmax-steps = 2\r\nconditions = "none, pd"\r\n'
    )
    write_files(".", {"juror.toml": saved_on_windows})
    monkeypatch.setenv("JUROR_SEED", "3")
    monkeypatch.setenv("JUROR_MAX_STEPS", "3")
    settings = load_settings(max_steps=4, trials=None)
    assert (settings.trials, settings.seed, settings.max_steps) == (2, 3, 4)
    assert settings.conditions == ("none", "pd")


def test_a_bad_variable_is_named_as_one(monkeypatch):
    monkeypatch.setenv("JUROR_TRIALS", "many")
    with pytest.raises(JurorError, match=r"JUROR_\* variables: trials"):
        load_settings()
