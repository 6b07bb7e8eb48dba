"""Reviews are kept apart from results, and label cases for `juror judge calibrate`."""

import json
from pathlib import Path

import pytest

from juror.analysis import analyze
from juror.store.tables.runs import Attempt
from tests.analysis.making import HOME, bash, trajectory
from tests.store.test_format import change
from tests.support.cli import juror
from tests.support.judging import UNUSED, always, quoting
from tests.support.model_server import ModelServer
from tests.support.needs import REPO
from tests.support.studies import rows
from tests.support.synthetic import new_run
from tests.viewer.reading import (
    add_expectations,
    add_ledger_trial,
    cells,
    forms,
    ledger_run,
    read,
    review,
    text,
)

CALIBRATE = ("judge", "calibrate", "--reviews")


def stored(columns):
    return [tuple(row.values()) for row in rows(f"SELECT {columns} FROM trial_reviews ORDER BY 1")]


def analyse(script, name="openai/judge"):
    with ModelServer(script) as server:
        juror("analyze", "--judge", name, "--api-base", server.url)


def test_a_grade_is_reviewed_changed_and_withdrawn_and_no_result_moves(viewer):
    run = ledger_run(trials=1)
    add_ledger_trial(run, reward=None, error_kind="provider")
    before = juror("report", "--json").json()
    (form,) = forms(viewer, 1, "grade")
    assert forms(viewer, 2, "grade") == []

    assert "You agreed: passed" in review(viewer, form, "passed")
    assert "You disagreed, and labelled it: failed It is empty." in review(
        viewer, form, "failed", " It is empty. "
    )
    assert stored("subject, given, given_by, label, agrees, note, reviewer") == [
        ("grade", "passed", "verifier", "failed", 0, "It is empty.", "ada")
    ]
    assert juror("report", "--json").json() == before
    reviewed = cells(read(viewer, "/study", id="r", show="reviewed"), "#list tbody tr")
    assert [row[3] for row in reviewed] == ["✓ passed 1 review, 1 against"]

    assert "You" not in review(viewer, form, None)
    assert stored("label") == []


def test_a_database_that_the_release_made_can_be_read_and_reviewed(viewer):
    Path("runs").mkdir()
    change((REPO / "tests/store/released/0003.sql").read_text())
    for study in read(viewer, "/").select("tbody a"):
        for report in read(viewer, study["href"]).select("a.button"):
            read(viewer, report["href"])
    review(viewer, forms(viewer, 1, "grade")[0], "passed")
    assert stored("attempt_id, label") == [(1, "passed")]


def test_expectations_of_the_same_text_are_reviewed_apart(viewer):
    run = ledger_run(trials=0)
    add_ledger_trial(run, reward=0.5, graded_by="grader")
    add_expectations(run, 1, ("It is polite", "passed"), ("It is polite", "failed"))
    for form in forms(viewer, 1, "expectation"):
        review(viewer, form, "met")
    assert stored("given, expectation, agrees") == [
        ("met", "It is polite", 1),
        ("not met", "It is polite", 0),
    ]
    result = juror(*CALIBRATE, "--json").json()
    assert result["results"] == []
    assert result["grades"] == [
        {"subject": "expectation", "graded_by": "grader", "reviews": 2, "agreed": 1}
    ]
    assert "Nothing was graded again" in juror(*CALIBRATE).out


def test_a_review_stays_with_its_access_through_every_later_analysis(viewer, monkeypatch):
    ledger_run(trials=1)
    rounding, _ = forms(viewer, 1, "access")
    assert "You labelled it: implementation" in review(viewer, rounding, "implementation")
    analyse(quoting("validation", step=-1))
    review(viewer, rounding, "unused", expect=409)
    review(viewer, forms(viewer, 1, "access")[1], "unused")

    monkeypatch.setattr(analyze, "DETECTOR_VERSION", "later")
    analyse(always(UNUSED), "openai/other")
    assert stored("path, step, given, given_by, label, agrees") == [
        ("references/audit.md", 3, "validation", "openai/judge", "unused", 0),
        ("references/rounding.md", 2, None, None, "implementation", None),
    ]
    rounding, audit = map(text, forms(viewer, 1, "access"))
    assert "You labelled it: implementation" in rounding
    assert "You disagreed, and labelled it: unused (openai/judge had said validation)" in audit


def test_any_kind_of_use_agrees_with_the_heuristic(viewer):
    ledger_run(trials=1)
    juror("analyze", "--judge", "heuristic")
    used, unused = forms(viewer, 1, "access")
    assert "You agreed" in review(viewer, used, "reused")
    assert "You agreed" in review(viewer, used, "validation")
    assert "You disagreed" in review(viewer, used, "unused")
    assert "must be one of" in review(viewer, unused, "reused", expect=400)


@pytest.mark.parametrize(
    ("mistake", "status"),
    [
        ({"label": "maybe"}, 400),
        ({"label": ""}, 400),
        ({"note": "x" * 5000}, 400),
        ({"item": '{"subject": "other"}'}, 409),
        ({"given": "failed"}, 409),
    ],
)
def test_a_bad_review_is_refused(viewer, mistake, status):
    ledger_run(trials=1)
    answer = {"item": forms(viewer, 1, "grade")[0]["data-item"], "given": "passed"}
    response = viewer.post("/review?id=1", json=answer | {"label": "passed"} | mistake)
    assert (response.status_code, stored("label")) == (status, [])


def test_calibrating_takes_its_labels_from_the_reviews_and_says_so(viewer):
    ledger_run(trials=2)
    assert "Review some trials in `juror view`" in juror(*CALIBRATE, expect=2).err
    for trial in (1, 2):
        for form, label in zip(
            forms(viewer, trial, "access"), ["validation", "unused"], strict=True
        ):
            review(viewer, form, label, "a secret note")
    assert "name the judge" in juror(*CALIBRATE, expect=2).err
    with ModelServer(quoting("validation", step=-1)) as server:
        flags = ("--judge", "openai/eager", "--api-base", server.url)
        result = juror(*CALIBRATE, *flags, "--json").json()
        shown = juror(*CALIBRATE, *flags, "--run", "r").out

    assert result["results"][0]["confusion"] == {
        "validation": {"validation": 2},
        "unused": {"validation": 2},
    }
    assert (result["file"], result["source"]) == (None, "the reviews in runs/juror.db")
    assert "4 cases from the reviews of run r in runs/juror.db. Labels: ada." in shown
    assert shown.count("Reviewers chose these cases") == 1
    assert not any(word in json.dumps(server.requests) for word in ("secret", "rounding.md"))


def test_each_case_is_the_access_that_was_reviewed(viewer):
    run = ledger_run(trials=0)
    missing = bash(f"cat {HOME}/references/gone.md", "No such file or directory", failed=True)
    script = bash(f"python {HOME}/scripts/total.py")
    run.trial(
        "pd", trajectory(missing, bash(f"cat {HOME}/references/audit.md"), script, bash("ls"))
    )
    review(viewer, forms(viewer, 1, "access")[1], "implementation")
    (result,) = juror(*CALIBRATE, "--judge", "heuristic", "--json").json()["results"]
    assert stored("path") == [("scripts/total.py",)]
    assert result["confusion"] == {"implementation": {"reused": 1}}


def test_an_access_counts_once_and_not_at_all_if_its_reviewers_differ(start_viewer):
    run, ada, bob = ledger_run(trials=2), start_viewer("ada"), start_viewer("bob")
    new_run(run.store, "later", ["pd"])
    with run.store.writing() as session:
        copy = session.get(Attempt, 1).model_dump(exclude={"id"})
        session.add(Attempt(**copy | {"run_id": "later", "reused_from": "r", "state": "final"}))
    rounding, audit = forms(ada, 1, "access")
    review(ada, rounding, "implementation")
    assert "ada labelled it: implementation You labelled" in review(bob, rounding, "validation")
    review(ada, audit, "unused")
    review(bob, audit, "diagnosis")
    review(ada, forms(ada, 2, "access")[0], "implementation")
    Path("runs/r/pd-2/trajectory.json").unlink()
    with run.store.writing() as session:
        session.connection().exec_driver_sql(
            "INSERT INTO reviews (attempt_id, item, reviewer, reviewed_at, label) "
            "SELECT 3, item, reviewer, reviewed_at, label FROM reviews WHERE attempt_id = 1"
        )

    result = juror(*CALIBRATE, "--judge", "heuristic", "--json")
    assert (result.json()["results"][0]["cases"], result.json()["labelled_by"]) == (
        1,
        ["ada and bob"],
    )
    assert "their reviews disagree: 1" in result.err
    assert "no longer shows them: 1" in result.err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("cases.jsonl", "--reviews"), "only one of them"),
        (("--run", "r"), "Add --reviews"),
        (("--reviews",), "no database there"),
    ],
)
def test_calibrating_names_what_is_wrong_with_its_source(words, cause):
    assert cause in juror("judge", "calibrate", *words, expect=2).err
    assert not Path("runs").exists()
