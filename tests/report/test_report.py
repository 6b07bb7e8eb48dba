"""What `juror report` says about stored runs."""

import json
import subprocess
import sys

import pytest
from sqlalchemy import func, update

from juror import Database
from juror.report.comparisons import choose_comparisons
from juror.report.terminal import print_report
from juror.store.tables.analyses import StoredAccess, TrialAnalysis
from juror.store.tables.runs import RunTask, Variant
from tests.support.cli import juror
from tests.support.synthetic import add_trials, marked_run, synthetic_run


def report(*args):
    return juror("report", "--json", *args).json()


def contrast(document, baseline, condition, metric="pass_rate"):
    key = (baseline, condition, metric)
    found = [
        c for c in document["contrasts"] if (c["baseline"], c["condition"], c["metric"]) == key
    ]
    return found[0] if found else None


def notes(document):
    return {note["kind"]: note["text"] for note in document["notes"]}


def alike(marks, tasks):
    return {f"t{number:02}": marks for number in range(tasks)}


@pytest.mark.parametrize(
    ("conditions", "baseline", "primary", "secondary"),
    [
        ("none,flat,pd", None, ["pd-flat"], ["flat-none", "pd-none"]),
        ("pd,none,flat", None, ["pd-flat"], ["pd-none", "flat-none"]),
        ("new,old", None, ["new-old"], []),
        ("v1,v2,v3", None, ["v2-v1", "v3-v1"], []),
        ("flat,source", None, ["flat-source"], []),
        ("source,flat,pd", None, ["source-flat", "pd-flat"], []),
        ("mine,No Skill", None, ["mine-No Skill"], []),
        ("none,flat,pd", "NONE", ["flat-none", "pd-none"], []),
        ("none,old,new", "old", ["new-old"], ["none-old"]),
        ("none,old", "old", ["none-old"], []),
        ("pd", None, [], []),
    ],
)
def test_the_default_comparisons_answer_the_usual_question(
    conditions, baseline, primary, secondary
):
    chosen = choose_comparisons(conditions.split(","), baseline)
    names = [(f"{each.condition}-{each.baseline}", each.primary) for each in chosen]
    assert names == [(name, True) for name in primary] + [(name, False) for name in secondary]


def test_the_json_contrast_has_the_contracts_keys_and_values():
    marked_run(
        {"flat": {"a": "0000", "b": "11", "c": "10"}, "pd": {"a": "1110", "b": "11", "c": "00"}}
    )
    found = contrast(report(), "flat", "pd")
    assert found["delta"] == pytest.approx((0.75 + 0 - 0.5) / 3)
    assert [found[key] for key in ("tasks", "pairs", "wins", "ties", "losses")] == [3, 8, 1, 1, 1]
    assert found["ci_low"] < found["delta"] < found["ci_high"]
    assert found["p_value"] > 0.05


def test_every_figure_agrees_with_the_views():
    synthetic_run(tasks=9, error_rate=0.15)
    database, document = Database(), report()
    for row in database.query("SELECT * FROM suite_deltas"):
        if found := contrast(document, row["baseline"], row["condition"]):
            keys = ("delta", "tasks", "pairs", "wins", "ties", "losses")
            assert [found[key] for key in keys] == pytest.approx([row[key] for key in keys])
            cost = contrast(document, row["baseline"], row["condition"], "cost_usd")
            assert cost["delta"] == pytest.approx(row["cost_delta"])
    deltas = {
        (r["task"], r["baseline"], r["condition"]): r
        for r in database.query("SELECT * FROM task_deltas")
    }
    assert len(document["task_deltas"]) == len(deltas) // 2
    for delta in document["task_deltas"]:
        row = deltas[delta["task"], delta["baseline"], delta["condition"]]
        shared = delta.keys() & row.keys()
        assert {key: delta[key] for key in shared} == pytest.approx(
            {key: row[key] for key in shared}
        )
    cells = {
        (t["task"], c["condition"]): c["values"] for t in document["tasks"] for c in t["conditions"]
    }
    for row in database.query("SELECT * FROM task_dimensions"):
        values = cells[row["task"], row["condition"]]
        shared = values.keys() & row.keys()
        assert len(shared) >= 22
        assert {m: values[m] for m in shared} == pytest.approx({m: row[m] for m in shared})


def test_all_four_dimensions_are_compared_and_shown_apart():
    synthetic_run()
    dimensions = {c["dimension"] for c in report()["contrasts"] if c["p_value"] is not None}
    assert dimensions == {"outcome", "efficiency", "realisation", "routing"}
    text = juror("report").out
    for part in ("Efficiency", "Paradigm realisation", "Routing quality", "task-011", "pass@"):
        assert part in text
    assert "skill-000 under pd" in text
    assert "references/checks.md" in text


def test_the_brief_report_keeps_the_verdict_and_says_where_the_rest_is(capsys):
    synthetic_run()
    found = Database().report()
    print_report(found, brief=True)
    text = capsys.readouterr().out
    for part in ("By condition", "pd against flat, by task", "`juror report` adds"):
        assert part in text
    assert "By file" not in text
    assert ", by group" not in text
    assert text.endswith(f"{found.headline}\n")


@pytest.mark.parametrize(
    ("before", "after", "tasks", "decision", "words"),
    [
        ("00000", "11111", 1, "better", "pd is better than flat on this task (+100.0 points"),
        ("11111", "01000", 8, "worse", "pd is worse than flat on tasks like these (-80.0 points"),
        ("1", "1", 70, "equivalent", "pd and flat are equivalent within 5 points"),
        ("00110", "10110", 2, "undecided", "undecided on these 2 tasks"),
    ],
)
def test_the_report_closes_with_one_plain_sentence(before, after, tasks, decision, words):
    marked_run({"flat": alike(before, tasks), "pd": alike(after, tasks)})
    assert report()["verdicts"][0]["decision"] == decision
    assert words in juror("report").out.splitlines()[-1]


def test_an_undecided_run_is_decided_by_the_trials_that_it_asks_for():
    marked_run({"old": {"a": "00110"}, "new": {"a": "11100"}})
    verdict = report()["verdicts"][0]
    needed = verdict["needed"]
    assert needed["more_trials"] == 2 * (needed["repeats"] - 5)
    assert "more trials" in verdict["sentence"]
    times = needed["repeats"] // 5
    marked_run({"old": {"a": "00110" * times}, "new": {"a": "11100" * times}}, run_id="longer")
    assert report()["verdicts"][0]["decision"] == "better"


def test_a_steady_gain_on_eight_tasks_is_decided_for_them_but_not_for_others():
    marked_run({"old": alike("00000", 8), "new": alike("10000", 8)})
    document = report()
    assert document["verdicts"][0]["decision"] == "undecided"
    assert document["verdicts"][0]["needed"]["tasks"] > 8
    assert "--these-tasks" in notes(document)["these_tasks"]
    assert "new is better than old on these 8 tasks" in report("--these-tasks")["headline"]


def test_errors_are_no_failures_and_the_report_says_when_they_could_matter():
    marked_run({"flat": {"a": "00000000E0"}, "pd": {"a": "11111EEEEE"}})
    document = report()
    assert contrast(document, "flat", "pd")["delta"] == 1
    assert document["conditions"][1]["values"]["pass_rate"] == 1
    lost = document["verdicts"][0]["lost"]
    assert (lost["baseline_errors"], lost["errors"], lost["could_change_verdict"]) == (1, 5, True)
    assert (lost["worst_delta"], lost["best_delta"]) == pytest.approx((0.4, 1))
    assert "6 trials lost to errors could change that" in document["headline"]


def test_one_error_among_many_clear_pairs_could_not_change_the_verdict():
    marked_run({"flat": {"a": "0" * 20}, "pd": {"a": "1" * 19 + "E"}})
    assert "could not have changed" in notes(report())["errors"]


def test_an_unknown_cost_is_not_zero():
    store = marked_run({"flat": {"a": "1"}, "pd": {"a": "1"}})
    assert report()["spend"]["agent_usd"] is None
    assert contrast(report(), "flat", "pd", "cost_usd") is None
    assert "$" not in juror("report").out
    trial = {"task": "a", "condition": "pd", "repeat": 2}
    add_trials(
        store,
        "marked",
        [
            trial | {"reward": None, "cost_usd": 1.0, "state": "superseded"},
            trial | {"reward": 1, "cost_usd": 9.0, "state": "replaced", "number": 2},
            trial | {"reward": 1, "cost_usd": 2.0, "number": 3},
        ],
    )
    assert [each["values"]["cost_usd"] for each in report()["conditions"]] == [None, 2.0]
    assert "the agent cost at least $3.00" in juror("report").out


@pytest.mark.parametrize(
    ("marks", "words"),
    [
        ({}, "the run has no trial"),
        ({"pd": {"a": "101"}}, "only the condition pd"),
        ({"flat": {}, "pd": {}}, "no matched pair"),
        ({"flat": {"a": "EE"}, "pd": {"a": "11"}}, "no matched pair"),
        ({"flat": {"a": "11"}, "pd": {"b": "11"}}, "no matched pair"),
        ({"flat": {"a": "1.1", "b": "0"}, "pd": {"a": "011"}}, "undecided on this task"),
    ],
)
def test_odd_runs_get_a_report_in_every_format(marks, words):
    marked_run(marks)
    assert words in report()["headline"]
    assert words in juror("report", "--full").out
    assert words in juror("report", "--markdown", "-").out
    assert juror("report", "--csv", "-").out.startswith("baseline,condition,metric,")


def test_trials_with_no_match_are_named():
    marked_run({"flat": {"a": "11", "b": "00"}, "pd": {"a": "1"}})
    assert "3 trials with no match in the other condition (a, b)" in notes(report())["unmatched"]


def test_imported_logs_with_no_reward_are_still_described():
    synthetic_run(lifts={"pd": 0}, error_rate=1, origin="import")
    document = report()
    values = document["conditions"][0]["values"]
    assert values["pass_rate"] is None
    assert values["resources_touched"] > 1
    assert "unscored" in notes(document)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"uses_model": False, "agent": "reader"}, "No model was involved"),
        ({"status": "unfinished"}, "is unfinished"),
        ({"status": "out_of_budget"}, "ran out of budget"),
        ({"judge": "heuristic"}, "by a heuristic, not by a judge"),
    ],
)
def test_what_limits_the_figures_is_said_and_only_then(fields, words):
    synthetic_run(tasks=1, run_id="plain", judge="some-model")
    assert words not in juror("report").out
    synthetic_run(tasks=1, **{"judge": "some-model"} | fields)
    assert words in juror("report").out
    assert words in juror("report", "--markdown", "-").out


def test_refused_tasks_rejected_variants_and_model_graded_rewards_are_named():
    store = marked_run({"flat": {"a": "1"}, "pd": {}})
    add_trials(
        store,
        "marked",
        [{"task": "b", "condition": "flat", "repeat": 1, "reward": 1, "graded_by": "m"}],
    )
    with store.writing() as session:
        session.add(RunTask(run_id="marked", task="c", refusal="needs a GPU"))
        session.add(
            Variant(
                run_id="marked", task="a", condition="pd", preserved=False, findings=["lost a step"]
            )
        )
        session.add(
            Variant(run_id="marked", task="b", condition="flat", notes=["too short to split"])
        )
    text = juror("report").out
    assert "c: Not run: needs a GPU." in text
    assert "a: pd failed its preservation check: lost a step." in text
    assert "b: too short to split." in text
    assert "model-graded in 1 trial, by m" in text


def test_groups_of_tasks_get_their_own_delta():
    store = marked_run({"flat": alike("0", 4), "pd": alike("0", 4) | alike("1", 2)})
    with store.writing() as session:
        for number, category in enumerate("xxyy"):
            tags = ["all", f"own{number}", *(["odd"] * (number % 2))]
            session.add(RunTask(run_id="marked", task=f"t0{number}", category=category, tags=tags))
    found = {(each["by"], each["group"]): each["delta"] for each in report()["breakdowns"]}
    assert found == {("category", "x"): 1, ("category", "y"): 0, ("tag", "odd"): 0.5}


def test_two_runs_are_compared_condition_by_condition():
    marked_run({"none": alike("000", 2), "pd": alike("000", 2)}, run_id="small")
    marked_run({"flat": alike("000", 2), "pd": alike("111", 2)}, run_id="large")
    document = report("--against", "small")
    assert [(c["baseline"], c["condition"]) for c in document["verdicts"]] == [("pd@small", "pd")]
    assert contrast(document, "pd@small", "pd")["delta"] == 1
    assert "is the run reported on" in juror("report", "--against", "large", expect=2).err


def test_each_of_two_runs_has_its_gain_measured_against_its_own_none():
    marked_run({"none": {"a": "0000"}, "pd": {"a": "1000"}}, run_id="small")
    marked_run({"none": {"a": "1100"}, "pd": {"a": "1110"}}, run_id="large")
    document = report("--against", "small")
    for summaries in (document["conditions"], document["tasks"][0]["conditions"]):
        gains = {each["condition"]: each["values"]["normalised_gain"] for each in summaries}
        assert gains == {"none": None, "pd": 0.5, "none@small": None, "pd@small": 0.25}


def test_the_only_skill_of_a_run_is_compared_across_runs_under_any_name():
    marked_run({"none": {"a": "10" * 40}, "v1": {"a": "1" * 80}}, run_id="main")
    marked_run({"none": {"a": "10" * 40}, "v2": {"a": "0" * 80}}, run_id="branch")
    assert "v2 is worse than v1@main" in juror("gate", "--against", "main", expect=1).out


def test_a_condition_with_no_namesake_is_named_and_no_warning_is_given_twice():
    marked_run({"pd": {"a": "1"}}, run_id="main", uses_model=False)
    marked_run({"flat": {"a": "1"}, "pd": {"a": "1"}}, run_id="branch", uses_model=False)
    text = juror("gate", "--against", "main", expect=1).out
    assert "for lack of a namesake in run main: flat." in text
    assert text.count("No model was involved") == 1


def test_across_runs_the_one_that_stopped_early_is_named():
    rule = {"schedule": [4, 8], "baseline": None, "margin": 0.05, "these_tasks": False}
    stopping = rule | {"looks": 1, "stopped": "decided"}
    marked_run({"pd": {"a": "1111"}}, run_id="short", status="stopped_early", stopping=stopping)
    marked_run({"pd": {"a": "1111"}}, run_id="fixed")
    assert notes(report("--against", "short"))["stopped_early"].startswith("Run short: Stopped")


def test_runs_with_other_judges_or_changed_tasks_are_compared_with_a_warning():
    for run_id in ("a", "b"):
        with synthetic_run(run_id=run_id, tasks=2, judge=f"judge-{run_id}").writing() as session:
            session.get(RunTask, (run_id, "task-000")).digest = "same"
            session.get(RunTask, (run_id, "task-001")).digest = run_id
    found = notes(report("--against", "a"))
    assert "judge-a, judge-b" in found["different_judges"]
    assert found["changed_tasks"].endswith("runs: task-001.")


def test_an_unjudged_access_is_shown_as_that_and_not_as_unused():
    with synthetic_run(tasks=1, lifts={"flat": 0}).writing() as session:
        session.exec(update(StoredAccess).values(verdict=None, taken_up=None))
        no_uptake = func.json_remove(TrialAnalysis.measures, "$.uptake_events", "$.uptake_rate")
        session.exec(update(TrialAnalysis).values(unjudged=2, measures=no_uptake))
    text = juror("report", "--markdown", "-").out
    assert "| **skill-000 under flat** |  |  |  |  |  |\n| SKILL.md | 5/5 | 0 | 0 | 0 | 5 |" in text
    assert "no valid verdict from the judge: 10" in text
    assert "Uptake events" not in text


def test_the_runs_own_baseline_and_margin_hold_until_a_flag_says_otherwise():
    marked_run({"flat": {"a": "1"}, "pd": {"a": "1"}}, settings={"baseline": "pd", "margin": 0.2})
    assert (report()["verdicts"][0]["baseline"], report()["margin"]) == ("pd", 0.2)
    chosen = report("--baseline", "flat", "--margin", "0.05")
    assert (chosen["verdicts"][0]["baseline"], chosen["margin"]) == ("flat", 0.05)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--baseline", "flot"], "no condition 'flot'. Choose one of: flat, pd"),
        (["--run", "other"], "no run 'other'"),
        (["--margin", "5"], "margin"),
        (["--csv", "-", "--table", "nope"], "no table 'nope'"),
        (["--csv", "-", "--json"], "two outputs"),
        (["--csv", "x", "--markdown", "./x"], "two outputs"),
        (["--markdown", "runs"], "a folder"),
        (["--markdown", "runs/juror.db"], "the database"),
        (["--markdown", "runs/juror.db/x"], "cannot be written"),
    ],
)
def test_bad_options_get_a_message_and_change_nothing(args, words):
    marked_run({"flat": {"a": "1"}, "pd": {"a": "1"}})
    result = juror("report", *args, expect=2)
    assert words in result.err
    assert result.out == ""
    assert report()["conditions"][0]["passed"] == 1


def test_a_report_loads_no_slow_library_and_importing_juror_loads_none():
    synthetic_run(tasks=7)
    code = """
import json, sys, juror
bare = sorted(sys.modules)
juror.Database().report()
print(json.dumps([bare, sorted(sys.modules)]))"""
    bare, used = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert not {"numpy", "pydantic", "sqlalchemy"} & set(bare)
    assert not {"scipy.stats", "scipy.optimize", "pandas", "litellm"} & set(used)


def test_an_arm_with_nothing_but_errors_is_a_warning():
    marked_run({"old": {"a": "1"}, "new": {"a": "E"}})
    [note] = (
        each for each in juror("report", "--json").json()["notes"] if each["kind"] == "errors"
    )
    assert note["warning"] and note["text"].endswith("No trial of new has a result.")


def test_a_margin_in_points_is_explained():
    marked_run({"old": {"a": "1"}, "new": {"a": "1"}})
    assert "Write 20 points as 0.2" in juror("report", "--margin", 20, expect=2).err
