"""Whole commands on a cluster, with only the rights that the manifests give."""

import json
from pathlib import Path

import pytest

from tests.support.agents import CLI_CACHE, KEY
from tests.support.chaos import run_in_havoc
from tests.support.cli import juror
from tests.support.cluster import namespace
from tests.support.model_server import Call, ModelServer, tool_outputs
from tests.support.studies import HELLO, outcomes, results, rows, run, write_task

pytestmark = pytest.mark.cluster


def pods_of_the_run(cluster):
    return cluster.pods(f"juror.owner={rows('SELECT id FROM runs')[0]['id']}")


def test_the_bundled_study_runs_with_no_docker_engine(crowded_cluster, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    said = juror("demo", "--trials", 1).err

    assert len(results()) == 18
    assert {(it["condition"], it["outcome"]) for it in results()} == {
        ("none", "failed"),
        ("flat", "passed"),
        ("pd", "passed"),
    }
    read = rows("SELECT DISTINCT witness FROM resource_accesses WHERE kind = 'read' AND succeeded")
    assert read == [{"witness": "both"}]
    assert "only if the cluster enforces the NetworkPolicy juror-offline" in said
    assert pods_of_the_run(crowded_cluster) == []


def test_a_real_cli_reaches_the_model_through_the_gateway_and_never_has_the_key(
    crowded_cluster, monkeypatch
):
    def script(request):
        look = "cat /proc/*/environ /proc/*/cmdline 2>&- | tr '\\0' ' ' | grep -c 'sk-tes[t]-0'"
        return "Done." if tool_outputs(request) else Call("Bash", command=f"{HELLO}; {look}; :")

    monkeypatch.setenv("JUROR_CACHE_DIR", str(CLI_CACHE))
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    limits = "cpus = 1\nmemory_mb = 1024\nstorage_mb = 100\nallow_internet = false"
    task = write_task("task", agent="timeout_sec = 300", environment=limits)
    with ModelServer(script) as server:
        model = ("--model", "anthropic/claude-sonnet-4-6", "--api-base", server.url)
        run(task, *model, "--judge", "heuristic", agent="claude-code")

    assert outcomes() == {"source": "passed"}
    assert tool_outputs(server.requests[-1])[0].startswith("0")
    assert all(KEY in headers.values() for headers in server.headers)
    assert results()[0]["tokens_in"] == 100 * len(server.requests)
    assert list(Path("runs").rglob("agent/logs/**/*.jsonl"))


def test_memory_that_takes_the_whole_container_is_the_agents_flag_and_no_second_try(cluster):
    # As where the kernel kills a container's processes together: here it picks the first.
    solve = "echo 1000 > /proc/1/oom_score_adj; head -c 30000000 /dev/zero > /dev/shm/ballast\n"
    solve += "python3 -c 'x = b\"x\" * 2_000_000_000'"
    run(write_task("task", solve=solve, environment="cpus = 0.3\nmemory_mb = 64"))
    [trial] = results()
    assert (trial["outcome"], trial["error_kind"], trial["attempts"]) == (
        "error",
        "sandbox_broken",
        1,
    )
    assert json.loads(trial["flags"]) == ["out_of_memory"]


def test_removed_pods_and_a_killed_coordinator_cost_no_trial_and_leave_no_pod(shared_namespace):
    with namespace() as own:
        # So the resumed run can start nothing until it has removed the orphans.
        own.limit(pods="3")
        havoc = run_in_havoc(own, trials=8, kills=1, removals=3)
        assert own.pods() == []
    assert havoc.kills == 1
    assert havoc.removals > 0
    assert [trial["outcome"] for trial in results()] == ["passed"] * 8
    assert len({(trial["condition"], trial["repeat"]) for trial in results()}) == 8


def test_tasks_check_runs_pods_and_refuses_a_compose_task(crowded_cluster):
    write_task("suite/plain")
    write_task("suite/composed", files={"environment/docker-compose.yaml": "services: {main: {}}"})
    composed, plain = juror("tasks", "check", "--tasks", "suite", "--json", expect=1).json()
    assert (plain["ok"], plain["oracle"], plain["nop"]) == (True, "passed", "failed")
    assert "compose file" in composed["problem"]


def test_doctor_names_the_cluster_and_the_rights_that_are_missing(cluster):
    found = {it["name"]: it for it in juror("doctor", "--json").json()}
    assert f"namespace {cluster.name}, room for 64 CPUs" in found["cluster"]["detail"]
    assert found["network policy"]["ok"]
    elsewhere = juror("doctor", "--namespace", "default", "--json", expect=1).json()[0]
    assert "may not create pods" in elsewhere["detail"]
    assert "nowhere" in juror("doctor", "--kube-context", "nowhere", expect=1).out
