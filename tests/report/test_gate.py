from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.cli import juror
from tests.support.synthetic import marked_run


def run(old, new, **fields):
    marked_run({"old": {"a": old}, "new": {"a": new}}, **fields)


@pytest.mark.parametrize(
    ("old", "new", "status", "words"),
    [
        ("0" * 10, "1" * 10, "passed", "is ruled out"),
        ("1" * 80, "1" * 80, "passed", "is ruled out"),
        ("1" * 400, "1" * 394 + "0" * 6, "passed", "is ruled out"),
        ("1" * 10, "0" * 10, "regression", "new is worse than old"),
        ("1" * 5, "1" * 5, "too_little_evidence", "cannot be ruled out"),
        (
            "1" * 90,
            "1" * 80 + "E" * 10,
            "too_little_evidence",
            "10 trials lost to errors could hide",
        ),
        ("111", "EEE", "too_little_evidence", "no matched pair"),
    ],
    ids=["gain", "same", "loss within margin", "loss", "few", "errors", "no pair"],
)
def test_the_gate_passes_only_when_a_loss_beyond_the_margin_is_ruled_out(old, new, status, words):
    run(old, new)
    code = int(status != "passed")
    document = juror("gate", "--json", expect=code).json()
    assert (document["status"], document["passed"]) == (status, not code)
    assert words in juror("gate", expect=code).out


def test_a_wider_margin_needs_less_evidence():
    run("1" * 20, "1" * 20)
    juror("gate", expect=1)
    assert "Gate passed." in juror("gate", "--margin", "0.2").out


@pytest.mark.parametrize("status", ["unfinished", "out_of_budget"])
def test_a_run_that_did_not_reach_its_end_does_not_pass(status):
    run("0" * 10, "1" * 10, status=status)
    assert "did not reach its end" in juror("gate", expect=1).out


def test_a_task_that_only_the_baseline_ran_keeps_the_gate_shut():
    marked_run({"old": {"a": "0" * 10, "b": "1" * 10}, "new": {"a": "1" * 10}})
    assert "no trial of b" in juror("gate", expect=1).out


def test_one_condition_is_too_little_evidence():
    marked_run({"new": {"a": "1"}})
    assert "nothing to compare" in juror("gate", expect=1).out


def test_the_gate_asks_the_reports_question():
    marked_run({"none": {"a": "0" * 30}, "flat": {"a": "1" * 30}, "pd": {"a": "10" * 15}})
    assert "pd is worse than flat" in juror("gate", expect=1).out
    assert len(juror("gate", "--baseline", "none", "--json").json()["checks"]) == 2


def test_doing_worse_with_no_skills_is_no_regression():
    marked_run({"none": {"a": "0" * 80}, "old": {"a": "1" * 80}, "new": {"a": "1" * 80}})
    assert "none" not in juror("gate", "--baseline", "old").out


def test_a_run_can_be_gated_against_an_earlier_one():
    marked_run({"source": {"a": "1" * 10}}, run_id="main")
    marked_run({"source": {"a": "0" * 10}}, run_id="branch")
    assert "source is worse than source@main" in juror("gate", "--against", "main", expect=1).out


def test_a_failing_gate_still_writes_its_summary_and_junit():
    marked_run({"old": {"a": "1" * 10}, "<new>\x07": {"a": "0" * 10}, "fine": {"a": "1" * 10}})
    juror("gate", "--margin", "0.3", "--markdown", "gate.md", "--junit", "gate.xml", expect=1)
    summary = Path("gate.md").read_text()
    assert summary.startswith("# Gate failed: regression")
    assert "| a | 10/10 | 0/10 | -100.0 |" in summary
    suite = ElementTree.parse("gate.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert suite[0].get("name") == "<new>\\x07 against old"
    assert suite[0].find("failure").get("type") == "regression"
    assert suite[1].find("failure") is None


def import_rewards(rewards, repeats=80):
    rows = [f"a,{name},{n},{reward}" for name, reward in rewards.items() for n in range(repeats)]
    Path("results.csv").write_text("\n".join(["task,condition,repeat,reward", *rows]))
    juror("import", "results.csv")


def test_a_fall_in_partial_credit_is_a_regression_though_the_pass_rate_holds():
    import_rewards({"old": 0.9, "new": 0.1})
    document = juror("gate", "--json", expect=1).json()
    assert document["status"] == "regression"
    assert "new has a lower mean reward than old (-0.800" in document["checks"][0]["message"]
    assert "The verdict ignores partial credit" in juror("report").out


@pytest.mark.parametrize("new", [0.48, 0.9])
def test_a_rise_or_a_small_fall_in_partial_credit_passes(new):
    import_rewards({"old": 0.5, "new": new})
    assert ("higher mean reward" in juror("gate").out) == (new == 0.9)


def test_the_gate_warns_if_nothing_passed_or_trials_have_no_match():
    run("0" * 200, "0" * 100)
    text = juror("gate").out
    assert "No matched trial of new or old passed" in text
    assert "leaves out 100 trials with no match" in text


def test_main_is_the_baseline_wherever_it_stands_in_a_table():
    import_rewards({"candidate": 0, "main": 1})
    text = juror("gate", expect=1).out
    assert "candidate is worse than main" in text
    assert "Warning" not in text


def test_a_baseline_that_only_comes_first_in_a_table_is_pointed_out():
    import_rewards({"long": 0, "short": 1})
    assert "long is the baseline only because it comes first" in juror("gate").out
    assert "comes first" not in juror("gate", "--baseline", "long").out
