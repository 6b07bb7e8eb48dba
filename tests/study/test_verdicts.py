"""Verifiers that give no verdict, or one that can be read in more than one way."""

import json
import uuid
from pathlib import Path

import pytest

from tests.support.cli import juror
from tests.support.studies import HELLO, outcomes, results, rows, run, write_task

pytestmark = [pytest.mark.docker, pytest.mark.slow]
#: Gives no verdict unless the agent wrote its file.
FRAGILE = "set -e; cat /root/out.txt; echo 1 > /logs/verifier/reward.txt"


def agent(script):
    """An agent that runs this script. Python imports a module once, so each has its own name."""
    file = f"agent_{uuid.uuid4().hex}.py"
    Path(file).write_text(
        "class Scripted:\n"
        "    def run(self, assignment):\n"
        f"        return assignment.shell.run({script!r}).output\n"
    )
    return f"{file}:Scripted"


def without_solution(task):
    (task / "solution/solve.sh").unlink()
    return task


@pytest.mark.parametrize("seed", [0, 1])
def test_another_trial_shows_the_verifier_sound_whichever_ran_first(seed):
    task = without_solution(write_task("task", test=FRAGILE))
    with_skill_only = agent(f"ls ~/.agents/skills/greeting && {HELLO}")
    flags = ("--retries", 0, "--concurrency", 1, "--seed", seed)
    run(task, *flags, agent=with_skill_only, conditions="none,source")
    assert outcomes() == {"none": "failed", "source": "passed"}
    assert rows("SELECT pairs, delta FROM task_deltas WHERE baseline = 'none'") == [
        {"pairs": 1, "delta": 1}
    ]
    [failed, _] = results()
    assert (failed["reward"], failed["error_kind"]) == (0, None)
    assert json.loads(failed["flags"]) == ["broke_verifier"]


def test_with_no_sign_that_the_verifier_works_the_error_stays():
    run(without_solution(write_task("task", test=FRAGILE)), "--retries", 0, agent="nop")
    assert [(t["outcome"], t["error_kind"]) for t in results()] == [("error", "no_reward")]


def test_failures_that_crash_a_sound_verifier_do_not_stop_the_run(monkeypatch):
    monkeypatch.setattr("juror.study.streaks._MOST_UNVERIFIED", 1)
    flags = ("--retries", 0, "--concurrency", 1)
    run(write_task("task", test=FRAGILE), *flags, agent=agent("true"), trials=2)
    assert [trial["outcome"] for trial in results()] == ["failed", "failed"]


def test_an_agent_that_wrecks_its_sandbox_fails():
    run(write_task("task"), agent=agent("rm -f /bin/bash /usr/bin/bash"))
    assert outcomes() == {"source": "failed"}


def test_a_task_whose_verifier_crashes_on_no_work_passes_its_check():
    checked = juror("tasks", "check", "--tasks", write_task("task", test=FRAGILE), "--json")
    assert '"nop": "failed"' in checked.out


def test_named_rewards_are_kept_and_the_choice_is_asked_for_before_more_is_spent():
    named = """echo '{"right": 1, "fast": 0.25}' > /logs/verifier/reward.json"""
    stopped = run(write_task("task", test=named), "--concurrency", 1, trials=2, expect=2)
    assert "(right, fast)" in stopped.err and "--reward NAME" in stopped.err
    assert "--reward NAME" in juror("run", "--resume", expect=2).err
    assert "'rihgt'" in juror("run", "--resume", "--reward", "rihgt", expect=2).err
    assert len(rows("SELECT * FROM attempts")) == 1

    juror("run", "--resume", "--reward", "right")
    assert [(t["outcome"], t["attempts"]) for t in results()] == [("passed", 1)] * 2
    for attempt in rows("SELECT rewards FROM attempts"):
        assert json.loads(attempt["rewards"]) == {"right": 1, "fast": 0.25}


def test_a_pass_mark_given_late_holds_for_the_earlier_trials_too():
    scores = "if [ -e /root/out.txt ]; then echo 90; else echo 1; fi > /logs/verifier/reward.txt"
    with_skill_only = agent(f"ls ~/.agents/skills/greeting && {HELLO}")
    task = write_task("task", test=scores)
    stopped = run(task, agent=with_skill_only, conditions="none,source", expect=2)
    assert "--pass-mark" in stopped.err
    juror("run", "--resume", "--pass-mark", 50)
    assert [(t["reward"], t["outcome"]) for t in results()] == [(1, "failed"), (90, "passed")]


DOWNLOAD = """
python3 -c 'import urllib.request as u; u.urlretrieve("http://127.0.0.1:9/want.txt", "/tmp/want")'
cmp /tmp/want /root/out.txt && echo 1 > /logs/verifier/reward.txt ||
  echo 0 > /logs/verifier/reward.txt"""


@pytest.mark.parametrize("own_agent", [False, True])
def test_a_verifier_that_cannot_fetch_its_data_has_not_judged(own_agent):
    task = write_task("task", test=DOWNLOAD)
    run(task, "--retries", 0, agent=agent(HELLO) if own_agent else "oracle")
    [attempt] = rows("SELECT outcome, error_kind, error FROM attempts")
    assert (attempt["outcome"], attempt["error_kind"]) == ("error", "verifier_install")
    assert "could not fetch its own data" in attempt["error"]
