"""The threshold gate, with Hermes's flags, verdict words and files."""

import json
import shutil
from pathlib import Path

import pytest

from tests.routing.release.world import INPUTS, rows, write_skill, write_task
from tests.support.cli import juror


@pytest.fixture(autouse=True)
def _benchmark():
    """Recall is 3/4. One task of four selects a negative, and two label one."""
    for name, about in {"pdf": "Merge scans", "docx": "Edit letters", "csv": "Sum rows"}.items():
        write_skill("skills", name, about)
    write_task("tasks", "merge", "Merge the scans", ["pdf"], ["docx"])
    write_task("tasks", "both", "Merge scans of letters", ["pdf"], ["docx"])
    write_task("tasks", "sum", "Sum the rows", ["csv"])
    write_task("tasks", "lost", "Total this", ["csv"])


def gate(*flags, expect=0):
    return juror("route", "gate", *INPUTS, "--router", "keyword", *flags, expect=expect)


@pytest.mark.parametrize(
    ("recall", "rate", "decision"),
    [(0.75, 0.25, "ALLOW_MERGE"), (0.76, 0.25, "BLOCK_MERGE"), (0.75, 0.24, "BLOCK_MERGE")],
)
def test_the_verdict_is_in_the_output_the_files_and_the_step_summary(
    recall, rate, decision, monkeypatch
):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    Path("summary.md").write_text("Earlier.\n")
    limits = ("--min-recall-at-k", recall, "--max-negative-hit-rate", rate)
    shown = gate(*limits, "--output-dir", "out", expect=int(decision == "BLOCK_MERGE")).out
    assert shown.splitlines()[-1] == decision
    assert "0.250: 1 of all 4 tasks, 2 of which label a negative" in shown
    report = json.loads(Path("out/gate-report.json").read_text())
    assert (report["decision"], report["metrics"]["negative_hit_rate"]) == (decision, 0.5)
    assert [row["task_id"] for row in rows("out/results.jsonl")] == ["both", "lost", "merge", "sum"]
    markdown = Path("out/gate-report.md").read_text()
    assert markdown.startswith(f"# {decision}\n")
    assert Path("summary.md").read_text() == f"Earlier.\n\n{markdown}"


def test_an_edit_that_keeps_recall_but_newly_selects_a_negative_is_blocked():
    shutil.copytree("skills", "before")
    flags = ("--baseline-skill-path", "before", "--min-recall-at-k", 0.75, "--json")
    assert gate(*flags).json()["regressions"] == []
    write_skill("skills", "docx", "Edit letters and scans")
    report = gate(*flags, expect=1).json()
    assert [check["name"] for check in report["checks"] if not check["passed"]] == ["new_negatives"]
    assert [(each["task"], each["new_negatives"]) for each in report["regressions"]] == [
        ("merge", ["docx"])
    ]
    write_skill("skills", "csv", "Spreadsheets")
    assert "1 task lost a gold skill (at most 0): sum." in gate(*flags[:2], expect=1).out


def test_a_rate_that_no_label_measures_is_reported_as_skipped_and_cannot_pass_alone():
    shutil.rmtree("tasks/merge"), shutil.rmtree("tasks/both")
    report = gate("--min-recall-at-k", 0.5, "--max-negative-hit-rate", 0, "--json").json()
    assert [(each["passed"], each["value"]) for each in report["checks"]] == [
        (True, 0.5),
        (None, None),
    ]
    assert report["reason"].endswith("passed 1 check, and 1 more could not be made.")
    assert "allow none of the checks" in gate("--max-negative-hit-rate", 0, expect=2).err
    shutil.copytree("skills", "before")
    report = gate("--baseline-skill-path", "before", "--json").json()
    assert [each["passed"] for each in report["checks"]] == [None, True]


def test_a_recall_that_no_label_measures_is_never_passed_over():
    write_task("tasks", "none", "Unrelated", [], ["pdf"])
    flags = ("--task", "none", "--min-recall-at-k", 1, "--max-negative-hit-rate", 0)
    assert "--min-recall-at-k cannot be checked" in gate(*flags, expect=2).err


def test_the_bundled_benchmark_never_stands_in_for_inputs_that_were_left_out():
    for flags in [("--min-recall-at-k", 0), ("--baseline-skill-path", "skills")]:
        assert "no skills to judge" in juror("route", "gate", *flags, expect=2).err


def test_a_baseline_against_which_nothing_could_regress_is_refused():
    write_skill("other", "zip")
    write_skill("skills/old", "pdf", "Merge scans")
    for baseline, message in {
        "./skills/": "the same as --skill-path",
        "": "lies inside",
        "skills/old": "lies inside",
        "other": "none of the gold skills",
    }.items():
        assert message in gate("--baseline-skill-path", baseline, expect=2).err
    write_skill("other", "pdf", "Merge scans")
    shown = gate("--baseline-skill-path", "other", expect=1).out
    assert "Baseline: It lacks 1 gold skill, which cannot count as lost: csv." in shown


def test_a_figure_is_never_rounded_onto_the_threshold_that_it_missed():
    shutil.rmtree("tasks/both")
    shown = gate("--min-recall-at-k", 0.667, expect=1).out
    assert "FAILED: Recall@5 is 0.6667 over the 3 tasks" in shown


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "nothing to check"),
        (("--min-recall-at-k", 0, "--task", "slip"), "no task's id matches"),
        (("--min-recall-at-k", 0, "--router", "keyword,hybrid"), "judges one router"),
        (("--min-recall-at-k", 90), "a fraction from 0 to 1"),
        (("--max-negative-hit-rate", "nan"), "a fraction from 0 to 1"),
        (("--min-recall-at-k", 0, "--output-dir", "results.jsonl"), "cannot be made a folder"),
        (("--min-recall-at-k", 0, "--output-dir", "."), "no gate wrote it"),
    ],
)
def test_bad_input_is_no_verdict_and_overwrites_nothing(flags, message):
    Path("results.jsonl").write_text("mine")
    assert message in gate(*flags, expect=2).err
    assert Path("results.jsonl").read_text() == "mine"


def test_a_tasks_name_stays_text_in_the_markdown():
    write_task("tasks", "odd", "Unrelated", ["csv"], id="<img src=x>|[a](b)")
    gate("--min-recall-at-k", 0)
    assert r"\<img src=x\>\|\[a\](b)" in Path("runs/route-gate/gate-report.md").read_text()
