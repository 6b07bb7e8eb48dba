"""A verdict depends on the evidence alone: not on row order, other arms, or how often one looks."""

import random
from dataclasses import asdict
from pathlib import Path

import pytest

from juror.report.build import build_report
from juror.store.attempts import update_run
from tests.support.cli import juror
from tests.support.studies import rows
from tests.support.synthetic import add_trials, marked_run, synthetic_run

TABLES = Path(__file__).with_name("tables")


def report_of(table, *flags):
    db = f"{Path(table).stem}/juror.db"
    juror("import", table, "--db", db)
    return juror("report", "--json", "--db", db, *flags).json()


def test_sorted_and_shuffled_rows_give_one_result():
    one, other = (report_of(TABLES / name) for name in ("sorted.csv", "shuffled.csv"))
    for key in ("verdicts", "contrasts", "task_deltas"):
        assert one[key] == other[key]
    assert (one["verdicts"][0]["decision"], one["verdicts"][0]["matched"]) == ("undecided", False)
    views = [
        rows(
            "SELECT task, delta FROM task_deltas WHERE baseline = 'old' ORDER BY task",
            f"{name}/juror.db",
        )
        for name in ("sorted", "shuffled")
    ]
    assert views[0] == views[1]
    assert [row["delta"] for row in views[0]] == pytest.approx(
        [each["delta"] for each in one["task_deltas"]]
    )


@pytest.mark.parametrize("these_tasks", [[], ["--these-tasks"]])
def test_no_order_of_uneven_rows_changes_any_figure(these_tasks):
    rng = random.Random(0)
    lines = [
        f"t{task},{condition},{rng.choice([0, 0.5, 1])},{rng.randint(1, 99)}"
        for task in range(7)
        for condition in ("old", "new")
        for _ in range(rng.randint(1, 6))
    ]
    found = []
    for name, order in (("up", sorted(lines)), ("mixed", rng.sample(lines, len(lines)))):
        Path(f"{name}.csv").write_text("\n".join(["task,condition,reward,seconds", *order]))
        found.append(report_of(f"{name}.csv", *these_tasks)["contrasts"])
    for one, other in zip(*found, strict=True):
        assert one == pytest.approx(other)


def test_repeated_trial_ids_are_refused_by_name():
    assert "id0" in juror("import", TABLES / "repeated-ids.csv", expect=2).err


def test_the_gate_judges_every_model_that_was_imported():
    juror("import", TABLES / "two-models.csv")
    gate = juror("gate", "--json", expect=1).json()
    assert (gate["status"], len(gate["checks"])) == ("regression", 2)


def test_arms_that_differ_in_model_get_no_verdict_about_the_skill():
    juror("import", TABLES / "model-differs-by-arm.csv")
    report = juror("report", "--json").json()
    assert all(verdict["decision"] == "undecided" for verdict in report["verdicts"])
    assert "model" in juror("gate", expect=1).out


def test_scores_to_100_have_no_pass_rate_until_a_pass_mark_is_given():
    assert "--pass-mark" in juror("import", TABLES / "scores-to-100.csv", expect=2).err
    juror("import", TABLES / "scores-to-100.csv", "--pass-mark", 50)
    [verdict] = juror("report", "--json").json()["verdicts"]
    assert verdict["decision"] == "better"


def test_scores_to_100_that_were_stored_without_a_pass_mark_have_no_pass_rate():
    store = marked_run({"old": {}, "new": {}})
    scores = {"old": 20, "new": 90}
    trials = [
        {"task": "t", "condition": condition, "repeat": repeat, "reward": score + repeat}
        for condition, score in scores.items()
        for repeat in range(1, 9)
    ]
    add_trials(store, "marked", trials)
    assert {row["outcome"] for row in rows("SELECT outcome FROM trial_results")} == {None}
    assert "--pass-mark" in build_report(store).verdicts[0].withheld
    juror("gate", expect=1)
    assert build_report(store, pass_mark=50).verdicts[0].decision == "better"
    assert build_report(store, metric="mean_reward").verdicts[0].decision == "better"


def test_adding_none_does_not_change_the_primary_verdict():
    marks = {"flat": {"t": "0" * 5 + "1" * 15}, "pd": {"t": "1" * 20}}
    alone = build_report(marked_run(marks, "alone.db"))
    beside = build_report(marked_run({"none": marks["flat"]} | marks, "beside.db"))
    assert 0.025 < alone.contrast("flat", "pd").p_value < 0.05
    assert alone.verdicts[0].decision == "better"
    assert asdict(beside.verdicts[0]) == asdict(alone.verdicts[0])


def test_a_run_that_was_topped_up_must_show_more_than_one_that_was_not():
    store = marked_run({"flat": {"t": "1" * 15 + "0" * 5}, "pd": {"t": "1" * 20}})
    assert build_report(store).verdicts[0].decision == "better"
    # The baseline's 20 trials were stored first, so attempt 30 ends the tenth pair.
    update_run(store, "marked", looks=[30])
    report = build_report(store)
    assert report.top_ups.pairs == [10, 20]
    assert report.verdicts[0].decision == "undecided"
    assert report.contrast("flat", "pd").ci_low < 0
    assert "topped_up" in {note.kind for note in report.notes}


def test_every_output_marks_uptake_that_the_heuristic_counted():
    synthetic_run(tasks=3, repeats=2)
    juror("report", "--html", "page.html", "--markdown", "page.md", "--csv", "page.csv")
    texts = [Path(f"page.{kind}").read_text() for kind in ("html", "md", "csv")]
    texts += [juror("report").out, juror("report", "--json").out]
    assert all("heuristic" in text for text in texts)
    assert {row["judge"] for row in rows("SELECT judge FROM trial_results")} == {"heuristic"}
