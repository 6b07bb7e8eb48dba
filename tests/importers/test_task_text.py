"""The judge needs a trial's task, which a CLI's stdout does not hold."""

import json
from pathlib import Path

import pytest

from tests.importers.sources import (
    atif,
    benchflow_trial,
    claude_log,
    harbor_trial,
    imported,
    refused,
    rows,
    skills,
    task,
    write,
)
from tests.support.cli import juror


def instruction():
    ((folder,),) = rows("SELECT artifacts FROM attempts WHERE state = 'final'")
    stored = json.loads(Path("runs", folder, "trajectory.json").read_text())
    return stored["extra"].get("instruction")


@pytest.mark.parametrize("flag", ["--tasks", "--skills"])
def test_the_suite_supplies_the_text_at_once_or_later(flag):
    claude_log("logs/family/a/claude-code.txt")
    task("tasks/family/a")
    skills("tasks/family/a/environment/skills")
    imported("logs")
    assert instruction() is None
    assert imported("logs", flag, "tasks/family")["updated"] == 1
    assert imported("logs")["unchanged"] == 1
    assert instruction() == "Convert the recipe."


def test_a_wrong_suite_is_pointed_out():
    claude_log("logs/a/claude-code.txt")
    assert "holds no task" in refused("logs", "--tasks", "logs")
    task("tasks/deeper/b")
    assert "no task named a" in juror("import", "logs", "--tasks", "tasks").err


@pytest.mark.parametrize("source", ["trajectory", "task folder"])
def test_a_harbor_job_supplies_the_text(source):
    folder = harbor_trial("job", "a__1")
    claude_log(folder / "agent/claude-code.txt")
    if source == "trajectory":
        asked = {"source": "user", "message": "Convert the recipe."}
        write(folder / "agent/trajectory.json", atif(asked))
    else:
        task("suite/a")
    imported("job")
    assert instruction() == "Convert the recipe."


def test_a_benchflow_rollout_supplies_the_text():
    folder = benchflow_trial("job", "a__1", events=[{"type": "agent_message", "text": "Done."}])
    write(folder / "prompts.json", ["Convert the recipe."])
    imported("job")
    assert instruction() == "Convert the recipe."
