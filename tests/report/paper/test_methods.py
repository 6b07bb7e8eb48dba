"""The methods say what is true of the run, and nothing that is private."""

import pytest

from juror import __version__
from juror.report.paper.study import last_part, public_name
from juror.store.attempts import save
from juror.store.tables.improvements import Improvement
from juror.store.tables.runs import SingleTest
from tests.report.paper.studies import (
    ablation_run,
    execute,
    judged_run,
    rewarded_run,
    study_of,
    text_of,
    trigger_run,
    two_arms,
)
from tests.support.synthetic import synthetic_run

RULE = {"schedule": [1, 2, 3, 4, 5], "shape": 0.25, "baseline": None, "margin": 0.05}
RULE |= {"these_tasks": False, "looks": 4}


def check(text, *, says=(), never=()):
    assert [each for each in says if each not in text] == [], text
    assert [each for each in (*never, "`", "--", "None") if each in text] == [], text


def test_a_study_is_described_from_its_settings():
    store = judged_run(
        error_rate=0.2,
        suite="skillsbench@1.1",
        suite_commit="0123456789abcdef",
        agent="codex",
        agent_version="@openai/codex==0.9.1",
        model="openai/gpt",
        sandbox="docker",
        settings={"seed": 7, "reasoning_effort": "high", "margin": 0.1},
    )
    [[errors]] = execute("SELECT count(*) FROM attempts WHERE outcome = 'error'")
    says = [
        f"72 trials of 8 tasks from skillsbench@1.1 (commit 0123456789ab) with juror {__version__}",
        "the agent codex (version 0.9.1) with openai/gpt at high reasoning effort",
        *("none (no skills)", "by rule", "Docker", "3 repeats", "(seed 7)"),
        f"left out {errors} trials that ended in an error",
        *("judged by openai/judge", "tasks like these", "pd against flat, on pass rate"),
        *("within 10 points", "secondary comparisons", "No stopping rule"),
    ]
    never = ["Tango", "heuristic", "among themselves", "No model", "chosen after"]
    check(text_of(store), says=says, never=never)


def test_a_script_and_a_heuristic_are_owned_up_to():
    store = synthetic_run(tasks=2, agent="reader", model=None, uses_model=False)
    says = ["No model was involved", "guessed by a heuristic", "no better than chance", "Tango"]
    check(text_of(store), says=says, never=["judged by", "tasks like these"])


@pytest.mark.parametrize(
    ("fields", "says", "never"),
    [
        ({"status": "unfinished"}, ["is unfinished"], ["budget"]),
        ({"status": "out_of_budget"}, ["budget ran out"], ["unfinished"]),
        (
            {"status": "stopped_early", "repeats": 5, "stopping": RULE | {"stopped": "decided"}},
            ["up to 5 repeats", "stopped after repeat 4", "level of 0.024", "overstated"],
            ["No stopping rule"],
        ),
        (
            {"status": "stopped_early", "stopping": RULE | {"stopped": "futile"}},
            ["a decision was unlikely"],
            ["overstated"],
        ),
        ({"looks": [48]}, ["Trials were added after 1 earlier report"], ["No stopping rule"]),
        ({"settings": {"these_tasks": True}}, ["were run alone"], ["like these", "chosen after"]),
        (
            {"origin": "import", "suite": "results.csv"},
            ["We analysed 64 trials", "juror did not run these trials", "an unnamed model"],
            ["We ran", "random order", "verifier", "stopping rule", "custom", "planned"],
        ),
        (
            {"settings": {"judge_uptake": False, "these_tasks": True}},
            ["one stage of a search"],
            ["confirms"],
        ),
    ],
)
def test_how_a_run_came_about_and_ended_is_said(fields, says, never):
    check(text_of(two_arms(**fields)), says=says, never=never)


def test_choices_that_differ_from_the_stored_ones_are_said_to_be_later():
    store = synthetic_run(tasks=6, repeats=1)
    says = [
        "The metric, margin, baseline and scope of the intervals were chosen after",
        "on cost per trial, where lower is better",
        "20% of the baseline's mean",
        "primary comparisons among themselves",
    ]
    check(text_of(store, metric="cost", margin=0.2, baseline="none", these_tasks=True), says=says)
    check(text_of(store, metric="pass_rate", baseline="flat"), never=["chosen after"])


def test_what_holds_for_one_run_of_a_study_names_it():
    two_arms(run_id="a", model="small", study_id="s", status="out_of_budget")
    text = text_of(two_arms(run_id="b", model="large", study_id="s"))
    check(
        text, says=["128 trials", "small and large", "For small: The budget", "Holm's correction"]
    )
    assert text.count("The conditions were") == 1


def test_a_sibling_without_the_baseline_is_left_out_and_counted():
    rewarded_run({"x": 1, "y": 0}, model="other", study_id="s", origin="import")
    store = two_arms(model="m", study_id="s", origin="import")
    assert study_of(store, baseline="old").without_baseline == ["rewarded"]
    check(text_of(store, baseline="old"), says=["left out 1 run"], never=["with other"])


def test_a_comparison_with_another_model_is_not_passed_off_as_one_of_skills():
    two_arms(run_id="before", model="small")
    text = text_of(two_arms(run_id="after", model="large"), against="before")
    check(text, says=["run before", "with small", "not run side by side", "models, not skills"])


def test_evals_name_their_grader_and_their_skill():
    store = rewarded_run(
        {"old": 0.5, "new": 1},
        {"graded_by": "openai/grader"},
        suite="/home/ann/minutes/evals/evals.json",
        settings={"metric": "mean_reward"},
    )
    save(store, [SingleTest(attempt_id=1, name="Is short", status="passed")])
    says = [
        "the evals of minutes",
        "graded by the model openai/grader",
        "share of expectations met",
    ]
    check(text_of(store), says=says, never=["verifier", "ann"])


@pytest.mark.parametrize(("held_out", "says"), [(["t000"], "held out"), ([], "the same tasks")])
def test_a_confirmation_says_whether_its_tasks_were_held_out(held_out, says):
    store = two_arms(settings={"judge_uptake": False, "these_tasks": True})
    found = {"held_out": held_out, "confirmation_run": "marked", "sentence": "See /home/ann."}
    save(store, [Improvement(id="i", skill="/home/ann/s", goal="outcome", **found)])
    check(text_of(store), says=["confirms the one candidate", says], never=["stage", "/home"])


def test_triggering_has_its_own_methods():
    check(text_of(trigger_run()), says=["of 2 queries", "loaded the skill"], never=["verifier"])


def test_an_ablation_has_its_own_methods():
    says = ["random subset of 2 parts", "Benjamini-Hochberg", "below 15 points"]
    check(text_of(ablation_run()), says=says, never=["Holm", "matched", "conditions were"])


@pytest.mark.parametrize(
    ("place", "name"),
    [
        ("/home/ann/suite/", "suite"),
        (r"C:\Users\ann\suite", "suite"),
        ("https://ann:key@git.example/team/suite.git@v1?token=a/b", "suite.git@v1"),
        ("git@git.example:suite.git", "suite.git"),
        ("https://git.example", "unnamed"),
        ("skillsbench@1.1", "skillsbench@1.1"),
    ],
)
def test_a_place_is_named_without_the_way_to_it(place, name):
    assert last_part(place) == name


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("openrouter/meta/llama-4", "openrouter/meta/llama-4"),
        ("hosted_vllm//home/ann/llama", "llama"),
        ("bedrock/arn:aws:bedrock:us-east-1:123456789012:inference-profile/claude", "claude"),
        ("agents/ann/mine.py:Agent", "mine.py:Agent"),
    ],
)
def test_a_models_name_is_whole_unless_it_is_a_place(given, shown):
    assert public_name(given) == shown
