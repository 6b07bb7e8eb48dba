import json
import tomllib
from pathlib import Path

import pytest

from juror.outcomes import POLICY, ErrorKind
from tests.support.needs import shared
from tests.support.studies import SAID_HELLO, results, rows, run, write_task

CASES = tomllib.loads(Path(__file__).with_name("faults.toml").read_text())


@pytest.mark.docker
@pytest.mark.parametrize("name", CASES)
def test_a_trial_that_goes_wrong_gets_the_right_outcome(name):
    case = CASES[name]
    task = write_task(
        name,
        solve=case["solve"],
        test=case.get("test", SAID_HELLO),
        dockerfile=case.get("dockerfile", "COPY skills /root/.claude/skills"),
        agent=f"timeout_sec = {case.get('agent_timeout', 60)}",
        verifier=f"timeout_sec = {case.get('verifier_timeout', 60)}",
    )
    run(task, "--retries", 1)

    [trial] = results()
    assert trial["outcome"] == case["expect"], rows("SELECT error, flags FROM attempts")
    assert (trial["reward"] is None) == (trial["outcome"] == "error")
    assert trial["error_kind"] == case.get("kind", trial["error_kind"])
    assert json.loads(trial["flags"]) == case.get("flags", json.loads(trial["flags"]))
    assert trial["attempts"] == 1, "the agent must not get a second try"
    assert sum(path.stat().st_size for path in Path("runs").rglob("*")) < 5 * 2**20


def test_the_reference_cases_are_all_here_unchanged():
    reference = tomllib.loads(shared("faults/cases.toml").read_text())
    assert {name: {key: CASES[name][key] for key in case} for name, case in reference.items()} == (
        reference
    )


def test_every_kind_of_fault_has_a_remedy():
    assert set(POLICY) == set(ErrorKind)
