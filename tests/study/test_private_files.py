"""A skill's private files reach no agent, no copy and no page."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from juror.settings import load_settings
from juror.study import arms
from juror.tasks.suites import resolve_suite
from tests.support.cli import juror
from tests.support.studies import (
    SKILL,
    SKILLS_AT_HOME,
    outcomes,
    passes_if,
    run,
    write_files,
    write_task,
)

SECRET = "made-up-secret"
PRIVATE = {".env": SECRET, "scripts/my.key": SECRET, "references/draft.md": f"# Draft\n\n{SECRET}"}


@pytest.fixture(autouse=True)
def repository(_own_folder_and_settings):
    subprocess.run(["git", "init", "-q"], check=True)
    write_files(".", {".gitignore": "*.key\ndraft.md\nruns/\nvariants/\n"})


def leaks(*places):
    places = (*places, "runs", "variants", os.environ["JUROR_CACHE_DIR"])
    files = (file for place in map(Path, places) for file in (place, *place.rglob("*")))
    return [file for file in files if file.is_file() and SECRET.encode() in file.read_bytes()]


@pytest.mark.docker
@pytest.mark.slow
def test_no_condition_and_no_image_holds_them():
    look = (
        "grep -rlE 'made.up.secret' /root /opt > /root/found; find /root -name kept.key >/root/kept"
    )
    task = write_task(
        "task",
        solve=look,
        test=passes_if("test ! -s /root/found && test -s /root/kept"),
        dockerfile=f"{SKILLS_AT_HOME}\nRUN cat /root/.claude/skills/*/.env >/opt/x; :",
    )
    skill = write_files(task / "environment/skills/greeting", PRIVATE | {"kept.key": "public"})
    subprocess.run(["git", "add", "-f", skill / "kept.key"], check=True)
    said = run(task, conditions=f"source,flat,pd,mine={skill}").err
    juror("report", "--html", "page.html")

    assert outcomes() == dict.fromkeys(["source", "flat", "pd", "mine"], "passed")
    assert leaks("page.html") == []
    assert "greeting/.env, greeting/references/draft.md, greeting/scripts/my.key" in said


def test_evals_get_neither_the_skills_nor_their_inputs_private_files():
    cases = [
        {"id": number, "prompt": "Greet.", "expectations": ["It greets."], "files": [name]}
        for number, name in enumerate(["evals/files", "scripts/my.key"])
    ]
    files = {"SKILL.md": SKILL, "evals/evals.json": json.dumps(cases), "evals/files/a.txt": ""}
    # Evals that are kept out of git still have their inputs.
    write_files("s", PRIVATE | files | {"evals/files/b.key": SECRET, ".gitignore": "evals/"})
    suite = resolve_suite(load_settings(tasks="s"))

    assert (suite.tasks[0].context / "inputs/files/a.txt").exists()
    assert "'scripts/my.key' is ignored by git" in suite.broken["eval-1"]
    assert leaks() == []
    assert juror("run", "--tasks", "s", "--dry-run").err.count("left out") == 2


def test_built_variants_new_tasks_and_imports_leave_them_out_and_say_so():
    write_files("skills/greeting", PRIVATE | {"SKILL.md": SKILL})
    step = {"step_id": 1, "source": "agent", "message": "Done."}
    log = {"schema_version": "ATIF-v1.6", "agent": {"name": "a", "version": "1"}, "steps": [step]}
    write_files("logs", {"trajectory.json": json.dumps(log | {"session_id": "1"})})
    for command in [
        ("build-variants", "--skills", "skills"),
        ("tasks", "new", "task", "--skill", "skills/greeting"),
        ("import", "logs", "--skills", "skills", "--run", "many"),
        ("import", "logs", "--skills", "skills/greeting", "--run", "one"),
    ]:
        assert ".env" in juror(*command).err, command
        assert leaks("task") == [], command


@pytest.mark.docker
def test_a_run_that_kept_them_hides_them_in_its_page_and_does_not_resume(monkeypatch):
    task = write_task("task")
    write_files(task / "environment/skills/greeting", PRIVATE)
    with monkeypatch.context() as as_released:
        as_released.setattr(arms, "private_paths", lambda folder: set())
        run(task, conditions="source,flat")
    juror("report", "--html", "page.html")

    assert {file.parts[:2] for file in leaks("page.html")} == {("runs", "bundles")}
    assert "its trials were given" in juror("run", "--resume", expect=2).err
