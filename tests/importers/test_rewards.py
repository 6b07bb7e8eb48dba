"""Named rewards, and rewards on other scales than 0 to 1."""

import json

import pytest

from tests.importers.sources import (
    benchflow_trial,
    harbor_trial,
    imported,
    refused,
    rows,
    trials,
    write,
)
from tests.support.cli import juror


def scores_to_100():
    scores = {"flat": 20, "pd": 90}
    lines = [f"t{n},{arm},1,{score}\n" for n in range(8) for arm, score in scores.items()]
    return write("scores.csv", "task,condition,repeat,score\n" + "".join(lines))


def test_scores_to_100_need_a_pass_mark_and_are_then_told_apart():
    assert "--pass-mark X" in refused(scores_to_100())
    imported("scores.csv", "--pass-mark", "60")
    assert set(trials("condition, reward, outcome")) == {
        ("flat", 20, "failed"),
        ("pd", 90, "passed"),
    }
    assert rows("SELECT DISTINCT delta FROM task_deltas WHERE baseline = 'flat'") == [(1,)]
    assert rows("SELECT settings ->> 'pass_mark' FROM runs") == [(60,)]


@pytest.mark.parametrize("make", [harbor_trial, benchflow_trial])
@pytest.mark.parametrize(("reward", "outcome"), [(7, "passed"), (2, "failed"), (-1, "failed")])
def test_a_jobs_reward_outside_0_to_1_needs_a_pass_mark(make, reward, outcome):
    make("job", "a__1", reward)
    assert "--pass-mark X" in refused("job")
    imported("job", "--pass-mark", "5")
    assert trials("reward, outcome") == [(reward, outcome)]


def test_a_run_has_one_pass_mark():
    imported(harbor_trial("flat", "a__1", 80), "--pass-mark", "60")
    harbor_trial("pd", "a__2", 1)
    assert "whose pass mark is 60" in refused("pd", "--pass-mark", "1")
    imported("pd")
    assert trials("condition, outcome") == [("flat", "passed"), ("pd", "failed")]


def test_a_pass_mark_off_the_scale_is_pointed_out():
    write("t.csv", "task,condition,reward\na,pd,90%\n")
    assert "give a number" in refused("t.csv", "--pass-mark", "nan")
    assert "every trial fails" in juror("import", "t.csv", "--pass-mark", "60").err


def test_all_named_rewards_are_stored():
    named = {"style": 80, "accuracy": 0.5}
    harbor_trial("job", "a__1", verifier_result={"rewards": named | {"notes": "fine"}})
    benchflow_trial("job", "b__1", rewards=named, agent="claude-code", model="anthropic/claude-x")
    imported("job", "--reward", "accuracy")
    stored = rows("SELECT reward, rewards FROM attempts")
    assert [(reward, json.loads(rewards)) for reward, rewards in stored] == [(0.5, named)] * 2
    assert imported("job", "--reward", "accuracy")["unchanged"] == 2
