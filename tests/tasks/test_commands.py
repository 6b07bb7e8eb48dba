from pathlib import Path

import pytest

from juror.files import list_files
from tests.support.cli import juror
from tests.tasks.folders import make_skill, make_task, write


def test_the_bundled_suite_is_listed_by_default():
    skills = {task["name"]: task["skills"] for task in juror("tasks", "list", "--json").json()}
    assert len(skills) >= 6 and all(skills.values())
    assert skills["bank-expenses"] == ["bank-statements", "expense-codes"]


def test_the_list_says_what_cannot_run_and_what_cannot_be_read():
    make_task("suite/gpu", '[environment]\ngpus = 1\n[metadata]\ncategory = "[red]\\u001b[2J"')
    make_task("suite/bad", "[")
    result = juror("tasks", "list", "--tasks", "suite")
    assert "cannot run: needs a GPU" in result.out
    assert "[red]" in result.out and "\x1b" not in result.out
    assert "bad is left out" in result.err
    assert len(juror("tasks", "list", "--tasks", "suite", "--json").json()) == 1


@pytest.mark.docker
@pytest.mark.slow
def test_a_new_task_passes_its_check_as_it_is():
    juror("tasks", "new", "mine/first")
    (check,) = juror("tasks", "check", "--tasks", "mine", "--json").json()
    assert (check["name"], check["oracle"], check["nop"]) == ("first", "passed", "failed")


def test_a_new_task_takes_a_skill_without_its_evals(monkeypatch):
    monkeypatch.setenv("JUROR_DEFAULT_IMAGE", "mine:1")
    juror("tasks", "new", "first", "--skill", make_skill("v2", evals=[]))
    assert list_files(Path("first/environment/skills")) == ["greeting/SKILL.md"]
    assert Path("first/environment/Dockerfile").read_text().startswith("FROM mine:1\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["taken"], "already exists"),
        (["first", "--skill", "taken"], "holds no SKILL.md"),
        (["greeting/first", "--skill", "greeting"], "lies inside the skill"),
    ],
)
def test_a_refused_new_task_writes_nothing(arguments, message):
    write("taken", {"notes.txt": "mine"})
    make_skill()
    assert message in juror("tasks", "new", *arguments, expect=2).err
    assert list_files(Path()) == ["greeting/SKILL.md", "taken/notes.txt"]


def test_every_bundled_oracle_passes_and_an_idle_agent_fails():
    checks = juror("tasks", "check", "--sandbox", "local", "--json").json()
    assert {(check["oracle"], check["nop"]) for check in checks} == {("passed", "failed")}


def make_objectionable_suite():
    compose = "environment/docker-compose.yaml"
    make_task("suite/fine")
    make_task("suite/privileged", files={compose: "services:\n  main:\n    privileged: true\n"})
    make_task("suite/pid", files={compose: "services:\n  main:\n    pid: host\n"})
    make_task("suite/torn", files={compose: "services: ["})
    dockerfile = "FROM python:3.12-slim\nRUN --mount=type=secret,id=key true\n"
    make_task("suite/secret", files={"environment/Dockerfile": dockerfile})


def objections():
    listed = juror("tasks", "list", "--tasks", "suite", "--json").json()
    return {task["name"]: "; ".join(task["objections"]) for task in listed if task["objections"]}


def test_the_list_foresees_refusals_without_an_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    make_objectionable_suite()
    assert set(objections()) == {"privileged", "pid", "torn", "secret"}
    result = juror("tasks", "list", "--tasks", "suite")
    assert result.out.count("would be refused") == 4
    assert "privileged would be refused: it asks for privileged mode" in result.err
    monkeypatch.setenv("JUROR_ALLOW_PRIVILEGED", "true")
    assert "privileged" not in objections()


@pytest.mark.docker
def test_the_list_and_a_run_object_to_the_same():
    make_objectionable_suite()
    plan = juror("run", "--tasks", "suite", "--agent", "nop", "--dry-run", "--json").json()
    assert objections() == plan["refused"]
