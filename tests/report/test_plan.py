from pathlib import Path

import pytest

from tests.support.cli import juror
from tests.support.synthetic import marked_run, synthetic_run


def plan(*args):
    document = juror("plan", "--json", *args).json()
    return document | {design["varies"]: design for design in document["designs"]}


def test_stated_assumptions_give_trials_dollars_and_hours_with_no_database():
    found = plan(
        "--effect", 0.041, "--cost-per-trial", 0.5, "--minutes-per-trial", 6, "--concurrency", 10
    )
    given = found["given"]
    assert (given["trials"], given["cost_usd"], given["hours"]) == pytest.approx((1230, 615, 12.3))
    # By the defaults, the standard error is sqrt((0.22**2 + 0.15 / 5) / 82), or 3.1 points.
    assert given["power"] == pytest.approx(0.255, abs=0.01)
    assert found["tasks"]["power"] == pytest.approx(0.8, abs=0.01)
    assert "add tasks" in found["sentence"]
    assert not Path("runs").exists()


def test_an_unknown_price_or_time_stays_unknown():
    assert (plan()["given"]["cost_usd"], plan()["given"]["hours"]) == (None, None)
    assert "$" not in juror("plan").out


def test_a_few_tasks_are_helped_by_repeats():
    found = plan("--tasks", 3, "--effect", 0.2, "--conditions", "old=v1,new=v2")
    assert found["conditions"] == ["old", "new"]
    assert found["repeats"]["covers"] == "these_tasks"
    assert "More repeats help most" in found["sentence"]


def test_the_detectable_effect_has_the_target_power():
    effect = plan("--power", 0.9)["detectable_effect"]
    assert plan("--effect", effect)["given"]["power"] == pytest.approx(0.9)


def test_looking_early_and_further_comparisons_cost_power():
    plain = plan("--conditions", "a,b")["given"]["power"]
    assert plan("--conditions", "a,b", "--until-decided")["given"]["power"] < plain
    assert plan("--conditions", "a,b,c")["given"]["power"] < plain


def test_a_suite_can_be_named_in_place_of_a_number():
    tasks = len(juror("tasks", "list", "--tasks", "examples", "--json").json())
    assert plan("--tasks", "examples")["given"]["tasks"] == tasks


def test_a_pilot_supplies_what_is_not_stated():
    synthetic_run(tasks=30)
    found = plan("--spread", 0.1)
    assert found["pilot"] == "synthetic"
    assert (found["sources"]["noise"], found["sources"]["spread"]) == ("pilot", "stated")
    spent = juror("report", "--json").json()["spend"]["agent_usd"]
    assert found["given"]["trials"] == 450
    assert found["given"]["cost_usd"] == pytest.approx(spent, rel=0.03)
    assert plan("--no-pilot")["pilot"] is None


@pytest.mark.parametrize("settings", [{"judge_uptake": False}, {"trigger": "skill"}])
def test_a_stage_of_a_search_or_a_trigger_test_is_passed_over_as_a_pilot(settings):
    synthetic_run(tasks=3)
    synthetic_run(tasks=3, run_id="later", settings=settings)
    assert plan()["pilot"] == "synthetic"


def test_a_pilot_brings_its_metric_and_steady_rewards_promise_no_world_without_noise():
    marked_run({"old": {"a": "000"}, "new": {"a": "111"}}, settings={"metric": "mean_reward"})
    found = plan()
    assert (found["metric"], found["assumptions"]["noise"]) == ("mean_reward", 0.25)
    assert plan("--metric", "pass_rate")["metric"] == "pass_rate"


def test_a_run_without_a_model_is_a_pilot_only_when_named_and_then_says_so():
    synthetic_run(tasks=3, uses_model=False)
    assert plan()["pilot"] is None
    assert "No model was involved" in juror("plan", "--run", "synthetic").out


def test_a_small_pilot_that_never_varied_does_not_promise_a_world_without_noise():
    marked_run({"old": {"a": "111"}, "new": {"a": "111"}})
    found = plan()
    assert found["assumptions"]["noise"] >= 0.2
    assert "rough" in found["notes"][0]


def test_nor_does_a_pilot_of_one_repeat_that_never_varied():
    marked_run({name: dict.fromkeys("abcdefgh", "1") for name in ("old", "new")})
    assumed = plan()["assumptions"]
    assert assumed["noise"] + assumed["spread"] ** 2 == pytest.approx(1 / 9)


def test_a_pilot_of_one_condition_gives_the_noise():
    marked_run({"old": {"a": "1000" * 50}})
    found = plan()
    assert found["assumptions"]["noise"] == pytest.approx(2 * 0.25 * 0.75, abs=0.005)
    assert found["sources"]["spread"] == "default"


def test_a_pilot_of_one_repeat_keeps_the_variance_that_it_saw():
    old, new = ({f"t{n}": mark for n, mark in enumerate(marks * 10)} for marks in ("1000", "0100"))
    marked_run({"old": old, "new": new})
    assumed = plan()["assumptions"]
    assert assumed["noise"] + assumed["spread"] ** 2 == pytest.approx(20 / 39)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--effect", "5"], "Write 10 points as 0.1"),
        (["--effect", "nan"], "--effect"),
        (["--power", "80"], "Write 80% as 0.8"),
        (["--tasks", "0"], "tasks"),
        (["--noise", "0.9"], "noise"),
        (["--cost-per-trial", "-1"], "cost_per_trial"),
        (["--conditions", "pd"], "two conditions"),
        (["--run", "x"], "no database"),
    ],
)
def test_bad_assumptions_get_a_message(args, words):
    assert words in juror("plan", *args, expect=2).err


def test_an_advised_design_has_the_power_that_it_gets_when_given():
    args = ("plan", "--json", "--tasks", "3", "--effect", "0.2", "--until-decided", "--trials")
    advised = juror(*args, 1).json()["designs"][1]
    given = juror(*args, advised["repeats"]).json()["designs"][0]
    assert advised["varies"] == "repeats"
    assert advised["power"] == given["power"] >= 0.8


def test_advice_that_narrows_the_claim_says_so():
    assert "for a verdict on those tasks alone" in juror("plan", "--effect", "0.9").out
