import json
import tomllib
from pathlib import Path

import pytest

from juror.outcomes import POLICY, ErrorKind
from tests.support.needs import shared
from tests.support.studies import SAID_HELLO, SKILLS_AT_HOME, results, rows, run, write_task

CASES = tomllib.loads(Path(__file__).with_name("faults.toml").read_text())


def write_case(folder, case, **more):
    return write_task(
        folder,
        solve=case["solve"],
        test=case.get("test", SAID_HELLO),
        dockerfile=case.get("dockerfile", SKILLS_AT_HOME),
        agent=f"timeout_sec = {case.get('agent_timeout', 60)}",
        verifier=f"timeout_sec = {case.get('verifier_timeout', 60)}",
        **more,
    )


def check(trial):
    case, attempts = CASES[trial["task"]], rows("SELECT task, error, flags FROM attempts")
    said = [attempt for attempt in attempts if attempt["task"] == trial["task"]]
    assert trial["outcome"] == case["expect"], said
    assert (trial["reward"] is None) == (trial["outcome"] == "error")
    assert trial["error_kind"] == case.get("kind", trial["error_kind"]), said
    assert json.loads(trial["flags"]) == case.get("flags", json.loads(trial["flags"])), said
    assert trial["attempts"] == 1, f"the agent must not get a second try: {said}"
    assert sum(path.stat().st_size for path in Path("runs").rglob("*")) < 5 * 2**20


@pytest.mark.docker
@pytest.mark.parametrize("name", CASES)
def test_a_trial_that_goes_wrong_gets_the_right_outcome(name):
    run(write_case(name, CASES[name]), "--retries", 1)
    [trial] = results()
    check(trial)


@pytest.mark.cluster
@pytest.mark.parametrize("timed", [False, True], ids=["most", "timed"])
def test_every_case_has_the_same_outcome_in_a_pod(crowded_cluster, timed):
    """Side by side, since most of a case's time is spent waiting.

    Those with only seconds to work in run apart from those that flood the node.
    """
    names = sorted(
        name for name, case in CASES.items() if (case.get("agent_timeout", 60) < 10) == timed
    )
    for name in names:
        write_case(f"suite/{name}", CASES[name], environment="memory_mb = 512")
    run("suite", "--retries", 1, "--concurrency", 5)
    assert [trial["task"] for trial in results()] == names
    for trial in results():
        check(trial)


def test_the_reference_cases_are_all_here_unchanged():
    reference = tomllib.loads(shared("faults/cases.toml").read_text())
    assert {name: {key: CASES[name][key] for key in case} for name, case in reference.items()} == (
        reference
    )


def test_every_kind_of_fault_has_a_remedy():
    assert set(POLICY) == set(ErrorKind)
