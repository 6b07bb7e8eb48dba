"""Whatever stops a run costs only the trials in flight."""

import errno
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import docker
import pytest

from juror.sandboxes.local import LocalBackend
from juror.trajectories.atif import Trajectory
from tests.support.cli import juror
from tests.support.engine_proxy import EngineProxy
from tests.support.needs import BASE_IMAGE
from tests.support.studies import (
    HELLO,
    containers_of,
    results,
    rows,
    run,
    write_files,
    write_task,
)

pytestmark = pytest.mark.slow

LOCAL = ("--sandbox", "local", "--task", "web-captions")


def start(*args):
    command = [sys.executable, "-m", "juror", "run", *map(str, args)]
    # A shell starts background jobs with Ctrl-C ignored, and children would inherit that.
    return subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def wait_for(condition):
    for _ in range(3000):
        with suppress(sqlite3.Error, IndexError, docker.errors.APIError):
            if found := condition():
                return found
        time.sleep(0.05)
    raise AssertionError("waited in vain")


def run_id():
    return Path("runs/juror.db").exists() and rows("SELECT id FROM runs")[0]["id"]


def agent_at_work():
    """The container in which a solution sleeps."""
    api = docker.from_env().api
    for container in containers_of(run_id()):
        if "sleep 4" in str(api.top(container["Id"])["Processes"]):
            return container["Id"]
    return None


def assert_each_trial_passed_once(count):
    trials = results()
    assert len({(t["task"], t["condition"], t["repeat"]) for t in trials}) == len(trials) == count
    assert {trial["outcome"] for trial in trials} == {"passed"}
    assert all(Path("runs", t["artifacts"], "verifier/logs/reward.txt").exists() for t in trials)
    assert rows("SELECT status FROM runs") == [{"status": "complete"}]


@pytest.fixture
def bystander():
    """Another run's container."""
    container = docker.from_env().containers.create(BASE_IMAGE, labels={"juror.owner": "another"})
    yield container
    container.remove(force=True)


@pytest.mark.docker
def test_a_run_killed_at_twenty_moments_ends_with_every_trial_once(bystander):
    moments = random.Random(0)
    flags = ("--agent", "oracle", "--conditions", "none,source", "--concurrency", 4)
    process = start("--tasks", write_task("task"), "--trials", 20, *flags)
    wait_for(run_id)
    for kill in range(20):
        # Most kills wait for new work, so that a slow machine does not spend them all on start-up.
        before = {container["Id"] for container in containers_of(run_id())}
        while kill % 5 and process.poll() is None:
            if {container["Id"] for container in containers_of(run_id())} - before:
                break
            time.sleep(0.05)
        time.sleep(moments.uniform(0, 2))
        process.kill()
        process.communicate()
        process = start("--resume")
    assert (process.communicate()[1], process.returncode)[1] == 0

    assert_each_trial_passed_once(40)
    assert containers_of(run_id()) == []
    bystander.reload()


@pytest.mark.docker
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_cleans_up_and_can_be_read_and_resumed(stop):
    task = write_task("task", solve=f"sleep 4; {HELLO}")
    process = start("--tasks", task, "--agent", "oracle", "--conditions", "source", "--trials", 1)
    wait_for(agent_at_work)
    assert juror("query", "SELECT status FROM runs", "--json").json() == [{"status": "unfinished"}]
    process.send_signal(stop)

    assert "--resume" in process.communicate()[1]
    assert (process.returncode, results(), containers_of(run_id())) == (130, [], [])
    juror("run", "--resume")
    assert_each_trial_passed_once(1)


def when_the_agent_works(act):
    thread = threading.Thread(target=lambda: act(wait_for(agent_at_work)), daemon=True)
    thread.start()


@pytest.mark.docker
@pytest.mark.parametrize("fault", ["container killed", "connection cut"])
def test_an_engine_fault_is_retried_and_never_a_failure(fault, monkeypatch):
    api = docker.from_env().api
    with EngineProxy() as proxy:
        monkeypatch.setenv("DOCKER_HOST", proxy.url)
        when_the_agent_works(api.kill if fault == "container killed" else lambda _: proxy.cut())
        run(write_task("task", solve=f"sleep 4; sleep 7; {HELLO}"))
    assert rows("SELECT outcome, error_kind FROM attempts ORDER BY number") == [
        {"outcome": "error", "error_kind": "engine"},
        {"outcome": "passed", "error_kind": None},
    ]


@pytest.mark.docker
def test_a_lost_engine_stops_the_run_and_records_no_result(monkeypatch):
    def lose(_):
        proxy.down = True
        proxy.cut()

    with EngineProxy() as proxy:
        monkeypatch.setenv("DOCKER_HOST", proxy.url)
        when_the_agent_works(lose)
        task = write_task("task", solve=f"sleep 4; {HELLO}")
        assert "--resume" in run(task, "--concurrency", 1, trials=2, expect=2).err
        assert results() == []
        proxy.down = False
        juror("run", "--resume", "--concurrency", 2)
        assert_each_trial_passed_once(2)
        assert containers_of(run_id()) == []


def test_a_full_disk_stops_the_run_and_keeps_what_was_done(monkeypatch):
    write, written = Trajectory.write, []

    def write_until_full(trajectory, path):
        written.append(path)
        if len(written) > 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(trajectory, path)

    with monkeypatch.context() as patch:
        patch.setattr(Trajectory, "write", write_until_full)
        assert "disk is full" in run("examples", *LOCAL, "--concurrency", 1, trials=4, expect=2).err
    assert len(results()) == 2
    juror("run", "--resume")
    assert_each_trial_passed_once(4)


def test_two_runs_can_share_a_database():
    flags = ("--agent", "oracle", "--trials", 3, *LOCAL)
    processes = [start(*flags), start(*flags)]
    assert [(p.communicate()[1], p.returncode)[1] for p in processes] == [0, 0]
    counts = rows(
        "SELECT count(*) AS n FROM trial_results WHERE outcome = 'passed' GROUP BY run_id"
    )
    assert counts == [{"n": 9}, {"n": 9}]


def test_a_run_that_is_still_going_cannot_be_resumed():
    process = start("--agent", "oracle", "--trials", 1000, "--concurrency", 1, *LOCAL)
    try:
        wait_for(run_id)
        assert "still going" in juror("run", "--resume", expect=2).err
    finally:
        process.terminate()
        process.communicate()


def test_resuming_from_elsewhere_can_add_repeats_and_redoes_nothing(monkeypatch):
    run("examples", *LOCAL, conditions="none,pd")
    first = results()
    shutil.copytree("runs", "elsewhere/runs")
    monkeypatch.chdir("elsewhere")
    juror("run", "--resume", "--trials", 2)
    assert_each_trial_passed_once(4)
    assert [trial for trial in results() if trial["repeat"] == 1] == first


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        (("--agent", "nop"), "agent was 'oracle'"),
        (("--model", "openai/other"), "model was None"),
        (("--seed", 7), "seed was 0"),
        (("--conditions", "none"), "the conditions were source"),
        (("--task", "cold-chain"), "web-captions is gone"),
        (("--trials", 1), "can only grow"),
    ],
)
def test_resuming_as_another_study_is_refused(flags, saying):
    run("examples", *LOCAL, trials=2)
    assert saying in juror("run", "--resume", *flags, expect=2).err
    assert_each_trial_passed_once(2)


@pytest.mark.docker
def test_resuming_after_a_task_or_a_skill_changed_is_refused():
    task = write_task("task")
    shutil.copytree(task / "environment/skills", "mine")
    run(task, conditions="mine=mine")
    for name in (
        "task/instruction.md",
        "task/task.toml",
        "task/tests/test.sh",
        "task/environment/skills/greeting/SKILL.md",
        "mine/greeting/SKILL.md",
        next(Path("runs/bundles").glob("*/greeting/SKILL.md")),
    ):
        before = Path(name).read_text()
        write_files(".", {name: before + "# More.\n"})
        assert "changed" in juror("run", "--resume", expect=2).err
        write_files(".", {name: before})
    juror("run", "--resume")
    assert_each_trial_passed_once(1)


def test_the_settings_file_does_not_outrank_the_stored_flags():
    Path("juror.toml").write_text('trials = 50\nconditions = "none,pd"\n')
    run("examples", *LOCAL)
    juror("run", "--resume")
    assert_each_trial_passed_once(1)


@pytest.mark.docker
def test_a_task_that_is_edited_during_the_run_stops_it():
    task = write_task("task", solve=f"sleep 4; {HELLO}")
    when_the_agent_works(lambda _: write_files(task, {"tests/test.sh": "exit"}))
    assert "edited during the run" in run(task, "--retries", 0, expect=2).err
    assert results() == []


def test_a_variant_that_changes_after_its_check_is_not_run(monkeypatch):
    build = LocalBackend.build

    def build_while_another_process_writes(backend, task):
        write_files("variants/web-captions/flat/captions", {"SKILL.md": "Another skill."})
        return build(backend, task)

    monkeypatch.setattr(LocalBackend, "build", build_while_another_process_writes)
    assert "changed while" in run("examples", *LOCAL, conditions="flat", expect=2).err
    assert rows("SELECT * FROM runs") == []
