"""The main job, from a suite's name to its deltas. The model is scripted: this proves plumbing."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import juror
from tests.support.judging import quoting
from tests.support.model_server import Call, ModelServer, tool_outputs
from tests.support.needs import REPO, need
from tests.support.studies import results, rows, run, write_task

TASKS = ("cold-chain", "web-captions")


def agent_and_judge(request):
    """An agent that solves a task only if it has a skill to read, and a judge that quotes it."""
    text = "\n".join(str(message["content"]) for message in request["messages"])
    if not request.get("tools"):
        return quoting()(request)
    skill, turn = re.search(r"/\S+/SKILL\.md", text), len(tool_outputs(request))
    if not skill or turn == 2:
        return "That is all that I can do."
    if turn == 0:
        return Call("read_file", path=skill[0])
    task = next(
        t for t in TASKS if (REPO / "tasks" / t / "instruction.md").read_text()[:60] in text
    )
    solution = (REPO / "tasks" / task / "solution/solve.py").read_text()
    return Call("shell", command=f"python3 - <<'END'\n{solution}\nEND")


def git_mirror(tasks):
    for task in tasks:
        shutil.copytree(REPO / "tasks" / task, f"mirror/tasks/{task}")
    git = ["git", "-C", "mirror", "-c", "user.name=t", "-c", "user.email=t@example.test"]
    for command in ("init -q", "add .", "commit -qm tasks"):
        subprocess.run([*git, *command.split()], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


@pytest.mark.docker
@pytest.mark.slow
def test_a_study_of_a_mirrored_suite_ends_in_deltas_that_plain_sqlite_shows(monkeypatch):
    need(shutil.which("sqlite3"), "needs the sqlite3 command")
    commit = git_mirror(TASKS)
    monkeypatch.setenv("JUROR_SKILLSBENCH_URL", Path("mirror").resolve().as_uri())
    Path("juror.toml").write_text('[prices."openai/scripted"]\ninput = 1\noutput = 10\n')
    with ModelServer(agent_and_judge) as server:
        report = juror(
            *("run", "--tasks", "skillsbench", "--trials", 5, "--concurrency", 4, "--json"),
            *("--model", "openai/scripted", "--api-base", server.url),
        ).json()

    sql = (
        "SELECT task, condition, pairs, delta, resources_delta, uptake_delta, round(cost_delta, 6) "
        "FROM task_deltas WHERE baseline = 'none' ORDER BY 1, 2"
    )
    shown = subprocess.check_output(["sqlite3", "runs/juror.db", sql], text=True)
    assert shown.split() == [
        f"{task}|{condition}|5|1.0|1.0|1.0|0.0004" for task in TASKS for condition in ("flat", "pd")
    ]
    assert {trial["judge"] for trial in results()} == {"openai/scripted"}
    assert rows("SELECT suite_commit, status FROM runs") == [
        {"suite_commit": commit, "status": "complete"}
    ]
    assert rows("SELECT count(*) AS n FROM variants WHERE preserved") == [{"n": 4}]
    deltas = {
        (contrast["baseline"], contrast["condition"]): contrast["delta"]
        for contrast in report["contrasts"]
        if contrast["metric"] == "pass_rate"
    }
    assert (deltas["none", "pd"], deltas["flat", "pd"]) == (1, 0)
    assert len({(r["task"], r["repeat"], r["seed"]) for r in rows("SELECT * FROM attempts")}) == 10


def assert_demo_results():
    assert len({trial["task"] for trial in results()}) >= 6
    assert {(t["condition"], t["outcome"], t["judge"], t["cost_usd"]) for t in results()} == {
        ("none", "failed", "heuristic", None),
        ("flat", "passed", "heuristic", None),
        ("pd", "passed", "heuristic", None),
    }


@pytest.mark.docker
@pytest.mark.slow
def test_the_demo_runs_in_docker_and_calls_no_configured_model():
    Path("juror.toml").write_text('model = "openai/x"\njudge = "openai/x"\nagent = "codex"\n')
    shown = juror("demo", "--trials", 1)
    assert_demo_results()
    assert rows("SELECT sandbox FROM runs") == [{"sandbox": "docker"}]
    assert "no model" in shown.out.lower()


def test_without_an_engine_the_demo_runs_locally_and_says_so(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    assert "local sandbox" in juror("demo", "--trials", 1).err
    assert_demo_results()

    shutil.move("runs", "moved")
    assert juror("report", "--db", "moved/juror.db", "--json").json()["contrasts"]
    for trial in results("moved/juror.db"):
        assert Path("moved", trial["artifacts"], "trajectory.json").is_file()


@pytest.mark.docker
@pytest.mark.slow
def test_tasks_check_finds_tasks_that_cannot_tell_good_work_from_none():
    write_task("suite/sound")
    write_task("suite/bad-oracle", solve="true")
    write_task("suite/always-passes", test="echo 1 > /logs/verifier/reward.txt")
    checks = juror("tasks", "check", "--tasks", "suite", "--json", expect=1).json()
    assert {c["name"]: (c["ok"], c["oracle"], c["nop"]) for c in checks} == {
        "sound": (True, "passed", "failed"),
        "bad-oracle": (False, "failed", "failed"),
        "always-passes": (False, "passed", "passed"),
    }
    assert not Path("runs").exists()


def test_every_bundled_task_is_sound():
    checks = juror("tasks", "check", "--sandbox", "local", "--json").json()
    assert len(checks) >= 6
    assert all(check["ok"] for check in checks)


def test_a_dry_run_shows_the_plan_and_makes_nothing():
    write_task("suite/fine")
    write_task("suite/gpu", environment="gpus = 1")
    plan = run("suite", "--dry-run", "--json", conditions="none,flat,pd", trials=5).json()
    assert (plan["trials"], list(plan["refused"])) == (15, ["gpu"])
    assert "15 trials" in run("suite", "--dry-run", conditions="none,flat,pd", trials=5).out
    assert sorted(path.name for path in Path().iterdir()) == ["suite"]


def test_a_variant_that_lost_something_is_stored_as_rejected_and_not_run():
    juror("build-variants", "--task", "web-captions")
    [entry] = Path("variants/web-captions/flat").glob("*/SKILL.md")
    entry.write_text("\n".join(entry.read_text().splitlines()[:20]))
    flags = ("--task", "web-captions", "--sandbox", "local")
    assert "rejected" in run("examples", *flags, agent="reader", conditions="flat,pd").err
    assert [trial["condition"] for trial in results()] == ["pd"]
    assert rows("SELECT condition FROM variants WHERE NOT preserved") == [{"condition": "flat"}]
