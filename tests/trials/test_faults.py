import json
import tomllib
from pathlib import Path

import pytest

from juror.outcomes import POLICY, ErrorKind
from tests.support.cases import SCRIPT_AGENT, read_cases, write_case
from tests.support.cluster import load
from tests.support.needs import shared
from tests.support.studies import results, rows, run

pytestmark = pytest.mark.slow

FAULTS, AGENT_CASES = read_cases("faults.toml"), read_cases("agent-cases.toml")
CASES = FAULTS | AGENT_CASES | read_cases("tool-cases.toml")
#: These need a second sandbox for other ends than the reference cases do.
ALSO_IN_A_POD = ("the-guards-own-programs-replaced", "hook-planted-while-the-verifier-runs")


@pytest.fixture(autouse=True)
def _surveys_are_shared(_own_folder_and_settings, tmp_path_factory, monkeypatch):
    """Most cases have the same image and verifier, and a survey takes longer than a trial."""
    monkeypatch.setenv("JUROR_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cases-cache"))


def run_cases(tasks, case, *flags):
    """``case`` stands for all of the tasks in who plays the agent, and under which condition."""
    agent = SCRIPT_AGENT if "agent" in case else "oracle"
    run(tasks, "--retries", 1, *flags, agent=agent, conditions=case.get("condition", "source"))


def check(trial, flags_key="flags"):
    case, attempts = CASES[trial["task"]], rows("SELECT task, error, flags FROM attempts")
    said = [attempt for attempt in attempts if attempt["task"] == trial["task"]]
    assert trial["outcome"] == case["expect"].replace("not passed", "failed"), said
    assert (trial["reward"] is None) == (trial["outcome"] == "error")
    assert trial["error_kind"] == case.get("kind"), said
    assert json.loads(trial["flags"]) == case.get(flags_key, case.get("flags", [])), said
    assert trial["attempts"] == 1, f"the agent must not get a second try: {said}"
    assert sum(path.stat().st_size for path in Path("runs").rglob("*")) < 5 * 2**20


@pytest.mark.docker
@pytest.mark.parametrize("name", CASES)
def test_a_trial_that_goes_wrong_gets_the_right_outcome(name):
    run_cases(write_case(name, CASES[name]), CASES[name])
    [trial] = results()
    check(trial)


def has_seconds_only(case):
    return min(case.get("agent_timeout", 60), case.get("verifier_timeout", 60)) < 10


IN_PODS = {
    "most": [name for name, case in FAULTS.items() if not has_seconds_only(case)],
    "timed": [name for name, case in FAULTS.items() if has_seconds_only(case)],
    "agents": [*(n for n, case in AGENT_CASES.items() if "condition" not in case), *ALSO_IN_A_POD],
    "none": [name for name, case in AGENT_CASES.items() if "condition" in case],
}


@pytest.mark.cluster
@pytest.mark.parametrize("group", IN_PODS)
def test_every_case_has_the_same_outcome_in_a_pod(crowded_cluster, group):
    """Side by side, since most of a case's time is spent waiting.

    Those with only seconds to work in run apart from those that flood the node.
    """
    names = sorted(IN_PODS[group])
    for name in names:
        write_case(f"suite/{name}", CASES[name], environment="memory_mb = 512")
    if "agent" in CASES[names[0]]:
        load("suite")
    run_cases("suite", CASES[names[0]], "--concurrency", 2 if group == "agents" else 5)
    assert [trial["task"] for trial in results()] == names
    for trial in results():
        check(trial, "flags_in_a_pod")


@pytest.mark.parametrize("file", ["cases.toml", "agent-cases.toml"])
def test_the_reference_cases_are_all_here_unchanged(file):
    reference = tomllib.loads(shared(f"faults/{file}").read_text())
    assert {name: {key: CASES[name][key] for key in case} for name, case in reference.items()} == (
        reference
    )


def test_every_kind_of_fault_has_a_remedy():
    assert set(POLICY) == set(ErrorKind)
