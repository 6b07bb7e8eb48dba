import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from juror.store.database import Store
from juror.store.tables.runs import Run
from tests.importers.sources import (
    atif,
    benchflow_trial,
    claude_log,
    harbor_trial,
    imported,
    refused,
    rows,
    skills,
    trials,
    write,
)
from tests.support.cli import juror
from tests.support.needs import need, shared


@pytest.mark.parametrize(
    ("reward", "changes", "expected"),
    [
        (1, {}, ("passed", 1, 0, None)),
        (0.25, {}, ("failed", 0.25, 0, None)),
        (1, {"error": "AgentTimeoutError"}, ("passed", 1, 1, None)),
        (None, {"error": "AgentTimeoutError"}, ("error", None, 1, "no_reward")),
        (0, {"error": "NonZeroAgentExitCodeError"}, ("failed", 0, 0, None)),
        (None, {"error": "VerifierTimeoutError"}, ("error", None, 0, "verifier_timeout")),
        (0, {"error": "ApiRateLimitError", "reward_valid": False}, ("error", None, 0, "provider")),
        (0, {"error": "ApiRateLimitError"}, ("error", None, 0, "provider")),
        (0, {"error": "ApiRateLimitError", "reward_valid": True}, ("failed", 0, 0, None)),
        (None, {"error": "SomethingNew"}, ("error", None, 0, "internal")),
        (float("nan"), {}, ("error", None, 0, "bad_reward")),
        (None, {}, ("error", None, 0, "no_reward")),
    ],
)
def test_a_harbor_trial_keeps_its_verdict(reward, changes, expected):
    harbor_trial("job", "a__1", reward, **changes)
    imported("job")
    assert trials("outcome, reward, timed_out, error_kind") == [expected]


def test_one_of_several_rewards_must_be_chosen():
    harbor_trial("job", "a__1", verifier_result={"rewards": {"style": 1, "accuracy": 0.5}})
    assert "--reward NAME" in refused("job")
    imported("job", "--reward", "accuracy")
    assert trials("reward") == [(0.5,)]


def test_jobs_imported_in_turn_are_compared_with_repeats_in_starting_order():
    harbor_trial("j1", "a__z", 0, minute=1)
    harbor_trial("j1", "a__b", 1, minute=2)
    harbor_trial("j2", "a__c", 1, minute=3)
    harbor_trial("j2", "a__d", 1, minute=4)
    imported("j1", "--condition", "none")
    assert not imported("j2", "--condition", "pd")["new"]
    assert [row[2:] for row in trials()] == [(1, 0), (2, 1), (1, 1), (2, 1)]
    assert rows("SELECT pairs, delta FROM task_deltas WHERE baseline = 'none'") == [(2, 0.5)]


def test_a_folder_of_jobs_takes_conditions_from_their_names_and_warns_of_unpaired_trials():
    for job, name in [("none", "a__1"), ("pd", "a__2"), ("pd", "b__3")]:
        harbor_trial(f"jobs/{job}", name)
    write("jobs/summary.csv", "task,condition,reward\na,pd,1\n")
    assert "1 of 3 trials have no partner" in juror("import", "jobs").err
    assert trials("condition, repeat") == [("none", 1), ("pd", 1), ("pd", 1)]


def test_a_second_job_of_one_condition_is_pooled_only_on_request():
    harbor_trial("j1", "a__1")
    harbor_trial("j2", "a__2")
    run = imported("j1", "--condition", "pd")["run_id"]
    assert f"--run {run}" in juror("import", "j2", "--condition", "pd").err
    assert imported("j2", "--condition", "pd", "--run", run)["trials"] == {"pd": 2}


def test_models_are_not_pooled_as_repeats():
    for job in ("none", "pd"):
        harbor_trial(job, "a__1", model="small")
        harbor_trial(job, "a__2", model="large")
        juror("import", job)
    assert sorted(rows("SELECT model, conditions FROM runs")) == [
        ("anthropic/large", '["none", "pd"]'),
        ("anthropic/small", '["none", "pd"]'),
    ]
    assert "mixes" in juror("import", "pd", "--run", "both").err


def test_a_run_that_juror_ran_takes_no_imports():
    with Store(Path("runs/juror.db"), create=True).writing() as session:
        session.add(Run(id="own", juror_version="0", suite="suite"))
    assert "takes no imports" in refused(harbor_trial("job", "a__1"), "--run", "own")


def test_a_job_that_was_moved_and_has_grown_adds_only_its_new_trials():
    harbor_trial("job", "a__1")
    imported("job")
    harbor_trial("job", "a__2", 0, minute=1)
    shutil.move("job", "elsewhere")
    change = imported("elsewhere")
    assert (change["added"], change["unchanged"]) == (1, 1)
    assert trials() == [("a", "job", 1, 1), ("a", "job", 2, 0)]


def test_a_known_trial_under_another_condition_is_not_counted_again():
    imported(harbor_trial("job", "a__1"), "--condition", "flat")
    assert "already in run" in juror("import", "job", "--condition", "pd").err
    assert trials("condition") == [("flat",)]


@pytest.mark.parametrize("damage", [None, "", '{"task_name": "a", ', "[]", "{}"])
def test_a_trial_without_a_readable_result_is_named_and_is_an_error_until_it_has_one(damage):
    harbor_trial("job", "b__1", 0)
    result = harbor_trial("job", "a__1") / "result.json"
    good = result.read_text()
    result.unlink() if damage is None else result.write_text(damage)
    assert "a__1" in juror("import", "job").err
    assert trials("task, reward, error_kind") == [("a", None, "interrupted"), ("b", 0, None)]
    result.write_text(good)
    assert imported("job")["updated"] == 1
    result.unlink()
    assert imported("job")["unchanged"] == 2
    assert trials("task, repeat, reward") == [("a", 1, 1), ("b", 1, 0)]


def test_a_resumed_job_fills_the_place_of_the_trial_that_it_abandoned():
    (harbor_trial("job", "a__1") / "result.json").unlink()
    imported("job")
    shutil.rmtree("job/a__1")
    harbor_trial("job", "a__2")
    imported("job")
    assert trials("repeat, reward, attempts") == [(1, 1, 2)]


def test_a_harbor_trial_is_analysed_from_the_native_log_with_the_skills_it_kept():
    folder = harbor_trial("job", "a__1", agent_result={"cost_usd": 0.5})
    claude_log(folder / "agent/claude-code.txt")
    write(folder / "agent/trajectory.json", atif())
    skills(folder / "agent/sessions/skills")
    imported("job")
    assert trials("resources_touched, cost_usd, tokens_in, seconds") == [(2, 0.5, 100, 30)]
    assert rows("SELECT path FROM file_usage WHERE opened = 0") == [("references/unused.md",)]


def test_a_damaged_trajectory_is_named_and_the_reward_is_kept():
    write(harbor_trial("job", "a__1") / "agent/trajectory.json", '{"steps": [')
    assert "trajectory.json: not valid JSON" in juror("import", "job").err
    assert trials("reward, resources_touched") == [(1, None)]


def test_the_steps_of_a_task_make_one_trial():
    steps = [
        {"step_name": name, "agent_result": {"cost_usd": cost}}
        for name, cost in [("one", 1), ("two", 2)]
    ]
    folder = harbor_trial("job", "a__1", step_results=steps, agent_execution=None)
    write(folder / "steps/one/agent/trajectory.json", atif())
    claude_log(folder / "steps/two/agent/claude-code.txt")
    imported("job")
    assert trials("cost_usd, resources_touched") == [(3, 2)]


def test_benchflow_retries_are_told_from_repeats_also_across_imports():
    benchflow_trial("job", "a__x", None, minute=0, error="boom", error_category="pipe_closed")
    imported("job")
    benchflow_trial("job", "a__c", 0, minute=1, error="timed out", error_category="timeout")
    benchflow_trial("job", "a__a", 1, minute=2)
    imported("job")
    assert trials("repeat, reward, timed_out, attempts") == [(1, 0, 1, 2), (2, 1, 0, 1)]
    assert imported("job")["added"] == 0


def test_rollouts_that_ran_side_by_side_are_repeats_even_if_one_failed():
    benchflow_trial(
        "job", "a__1", None, verifier_error="x", verifier_error_category="verifier_timeout"
    )
    benchflow_trial("job", "a__2", 1, started_at="2026-01-01 10:00:02")
    imported("job")
    assert trials("repeat, error_kind") == [(1, "verifier_timeout"), (2, None)]


def test_benchflow_names_its_conditions_and_its_calls_are_analysed():
    call = {
        "type": "tool_call",
        "tool_call_id": "c1",
        "kind": "read",
        "status": "completed",
        "raw_input": {"command": "cat /root/.agents/skills/units/SKILL.md"},
        "raw_output": {"formatted_output": "Use metres.", "exit_code": 0},
    }
    benchflow_trial("jobs/1", "a__1", 0, skill_mode="no-skill")
    benchflow_trial("jobs/2", "a__1", 1, events=[call])
    benchflow_trial("jobs/3", "a__1", 1, requested_skills_dir="/variants/pd/a/skills")
    benchflow_trial("jobs/3", "a__review", 0, purpose="review")
    imported("jobs")
    assert trials("condition, resources_touched") == [("none", None), ("pd", None), ("source", 1)]
    assert "would merge" in refused("jobs", "--condition", "x")


def test_a_reward_after_a_provider_outage_is_no_failure():
    benchflow_trial("job", "a__1", 0, error="429", error_category="provider_rate_limit")
    write(benchflow_trial("job", "b__1") / "result.json", "")
    assert "b__1" in juror("import", "job").err
    assert trials("task, reward, error_kind") == [("a", None, "provider")]


REAL_CASES = """
[partial]
solve = "true"
test = "echo 0.25 > /logs/verifier/reward.txt"
[silent]
solve = "true"
test = "true"
[late]
solve = "echo hello > /root/out.txt; sleep 30"
agent_timeout = 3
"""


@pytest.mark.docker
@pytest.mark.slow
def test_a_job_made_by_harbor_imports_with_the_same_rewards():
    python = os.environ.get("HARBOR_PYTHON")
    need(python, "needs $HARBOR_PYTHON, a Python that has Harbor")
    compose = subprocess.run(["docker", "compose", "version"], capture_output=True)
    need(compose.returncode == 0, "needs Docker's Compose plugin")
    maker = shared("faults/make_tasks.py")
    subprocess.run([sys.executable, maker, write("cases.toml", REAL_CASES), "suite"], check=True)
    harbor = [Path(python).with_name("harbor"), "run", "-p", "suite", "-a", "oracle", "-o", "jobs"]
    env = os.environ | {"HARBOR_TELEMETRY": "0"}
    subprocess.run([*harbor, "-n", "3", "-y"], env=env, check=True, timeout=600)
    imported("jobs")
    assert trials("task, reward, timed_out, error_kind") == [
        ("late", 1, 1, None),
        ("partial", 0.25, 0, None),
        ("silent", None, 0, "no_reward"),
    ]
    assert rows("SELECT agent, uses_model FROM runs") == [("oracle", 0)]
