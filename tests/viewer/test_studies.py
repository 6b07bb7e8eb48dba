"""The list of studies, and one study's progress."""

import shutil
from pathlib import Path

import pytest

from juror.store.attempts import save, update_run
from juror.store.database import Store
from juror.store.locks import is_running, only_process
from juror.store.tables.improvements import Improvement
from juror.store.tables.runs import Attempt, RunTask, Variant
from juror.viewer import app
from tests.report.html.reading import packs
from tests.support.cli import juror
from tests.support.studies import rows, write_files
from tests.support.synthetic import add_trials, marked_run, new_run, synthetic_run
from tests.viewer.reading import add_ledger_trial, cells, ledger_run, read, text, totals

MARKS = {"flat": {"a": "10", "b": "E."}, "pd": {"a": "11", "b": "1."}}
#: What only a report may show.
FINAL = ("interval", "p =", "better", "undecided", "Read the report")


def listed(viewer):
    return cells(read(viewer, "/"), "tbody tr")


def test_an_empty_folder_says_what_to_do_and_stays_empty(viewer):
    assert "No database yet" in text(read(viewer, "/"))
    assert "juror demo" in text(read(viewer, "/"))
    assert viewer.get("/study?id=a").status_code == 404
    assert not Path("runs").exists()

    marked_run(MARKS)
    assert len(listed(viewer)) == 1
    shutil.rmtree("runs")
    assert listed(viewer) == [] and not Path("runs").exists()


def test_a_study_is_running_only_while_a_process_holds_its_lock(viewer):
    store = marked_run(MARKS, status="unfinished")
    assert totals(page := read(viewer, "/study", id="marked"))["State"] == "Interrupted"
    assert "juror run --resume --run marked" in text(page)
    assert not Path("runs/marked").exists()
    with only_process(store, "marked"):
        assert listed(viewer)[0][1] == "Running"
        update_run(store, "marked", status="complete")
        assert "reading trajectories" in text(read(viewer, "/study", id="marked"))
    assert not is_running(store, "marked")
    assert listed(viewer)[0][1] == "Finished"


@pytest.mark.parametrize(
    ("own", "sibling", "locked"),
    [
        ("unfinished", "unfinished", True),
        ("unfinished", "unfinished", False),
        ("out_of_budget", "complete", False),
        ("complete", "unfinished", False),
        ("complete", "complete", True),
    ],
)
def test_nothing_is_concluded_until_the_whole_study_has_ended(viewer, own, sibling, locked):
    store = synthetic_run(run_id="a", tasks=3, status=own, study_id="a")
    synthetic_run(run_id="b", tasks=3, status=sibling, study_id="a", model="other")
    with only_process(store, "a" if locked else "another"):
        for run in "ab":
            response = viewer.get("/report", params={"run": run})
            assert (response.status_code, response.headers["location"]) == (303, f"/study?id={run}")
        for path in ("/", "/study?id=a", "/trial?id=1", "/trial?id=1&matched=1"):
            page = read(viewer, path)
            assert [word for word in FINAL if word in text(page.main)] == []
            assert not page.select('[href^="/report"], [data-pack]')
        assert "No verdict" in text(read(viewer, "/study", id="b"))


def test_a_study_that_resumes_while_its_report_is_made_shows_none(viewer, monkeypatch):
    store, render = marked_run(MARKS), app.render_html

    def resume_meanwhile(*arguments):
        update_run(store, "marked", status="unfinished")
        return render(*arguments)

    monkeypatch.setattr(app, "render_html", resume_meanwhile)
    assert viewer.get("/report?run=marked").status_code == 303


def test_a_finished_study_has_the_report_whose_repeats_lead_to_its_trials(viewer):
    synthetic_run(tasks=3, repeats=2)
    (button,) = read(viewer, "/study", id="synthetic").select("a.button")
    page = viewer.get(button["href"]).text
    assert juror("report", "--json").json()["headline"] in text(read(viewer, button["href"]))
    assert 'href="/trial?id=1&amp;matched=1"' in packs(page)["task=task-000"]
    columns = read(viewer, "/trial", id=1, matched=1).select(".trial")
    assert [each["data-condition"] for each in columns] == ["none", "flat", "pd"]


def test_progress_errors_and_retries_are_counted_by_arm(viewer):
    store = marked_run(MARKS, status="unfinished", repeats=2)
    save(store, [RunTask(run_id="marked", task=name) for name in "abc"])
    save(store, [RunTask(run_id="marked", task="refused", refusal="needs a GPU")])
    save(store, [Variant(run_id="marked", task="c", condition="pd", path="x", preserved=False)])
    place = {"task": "b", "condition": "pd", "repeat": 2}
    faulty = {"reward": None, "state": "superseded", "error_kind": "setup"}
    add_trials(
        store, "marked", [place | faulty, place | {"reward": 0, "state": "held", "number": 2}]
    )

    page = read(viewer, "/study", id="marked")
    assert cells(page, "#arms tbody tr") == [
        ["flat", "3 of 6", "", "1", "1", "1 provider", "0", "unknown"],
        ["pd", "4 of 4", "", "3", "1", "0", "1 setup", "unknown"],
    ]
    assert totals(page)["Trials finished"] == "7 of 10"
    assert totals(page)["Errors"] == "1 and 1 retried"
    errors, retried = (link["href"] for link in page.select("#arms .faults a"))
    assert [row[:4] for row in cells(read(viewer, errors), "#list tbody tr")] == [
        ["b", "flat", "1", "! error provider"]
    ]
    (attempt,) = read(viewer, retried).select("#list tbody a")
    assert "counts in no result" in text(read(viewer, attempt["href"]))


@pytest.mark.parametrize(
    ("fields", "costs", "spent"),
    [
        ({}, [None, None], "unknown"),
        ({"spent_usd": 1.5}, [1, None], "at least $1.50"),
        ({"spent_usd": 2.5, "settings": {"budget": 10}}, [1, 1], "$2.50 of $10.00"),
        ({}, [0, 0], "$0.00"),
        ({}, [0, None], "unknown"),
        ({}, [], "nothing yet"),
        ({"uses_model": False}, [None], "no model"),
        ({"uses_model": False, "spent_usd": 3}, [None], "$3.00"),
        ({"origin": "import", "uses_model": None}, [2, 3], "$5.00"),
    ],
)
def test_spending_that_is_not_known_is_never_shown_as_nothing(viewer, fields, costs, spent):
    store = Store(Path("runs/juror.db"), create=True)
    new_run(store, "r", ["pd"], **fields)
    trial = {"task": "a", "condition": "pd", "reward": 1}
    add_trials(store, "r", [trial | {"repeat": n, "cost_usd": c} for n, c in enumerate(costs)])
    if costs:
        add_trials(store, "r", [trial | {"repeat": 9, "cost_usd": 99, "reused_from": "earlier"}])
    assert totals(read(viewer, "/study", id="r"))["Spent"] == spent


def test_sibling_runs_are_one_study(viewer):
    marked_run(MARKS, run_id="a", study_id="a", model="small")
    marked_run(MARKS, run_id="b", study_id="a", model="large")
    assert [row[3] for row in listed(viewer)] == ["12"]
    page = read(viewer, "/study", id="b")
    assert [text(each) for each in page.select("#arms .group")] == ["small", "large"]
    assert len(page.select("a.button")) == 2
    assert len(read(viewer, "/study", id="a", run="b", condition="pd").select("[data-row]")) == 3


def test_the_stages_of_a_search_are_one_study_and_only_its_confirmation_is_reported(viewer):
    name = "improve-0123456789ab"
    settings = {"conditions": [f"v=/w/runs/{name}/arms/v"], "judge_uptake": False}
    store = marked_run(MARKS, run_id="search", settings=settings, spent_usd=1)
    assert listed(viewer)[0][1] == "Interrupted"
    with only_process(store, name):
        assert listed(viewer)[0][1] == "Running"
    marked_run(MARKS, run_id="last", settings=settings, spent_usd=2)
    ended = {"decision": "not_shown", "confirmation_run": "last", "sentence": "v was not shown."}
    save(store, [Improvement(id=name, skill="s", goal="outcome", proposer_usd=4, **ended)])

    assert [(row[1], row[-1]) for row in listed(viewer)] == [("Finished", "at least $7.00")]
    assert "v was not shown." in text(read(viewer, "/study", id="search"))
    assert [viewer.get(f"/report?run={run}").status_code for run in ("search", "last")] == [
        303,
        200,
    ]


def test_an_import_with_any_name_and_no_pass_mark_has_no_passes(viewer):
    name = "../a b/?#&"
    store = marked_run({"flat": {"a": "5"}, "pd": {"a": "0"}}, run_id=name, origin="import")
    assert not is_running(store, name)
    page = read(viewer, read(viewer, "/").select_one("tbody a")["href"])
    assert [row[1:5] for row in cells(page, "#arms tbody tr")] == [["1", "", "-", "-"]] * 2
    assert [row[3] for row in cells(page, "#list tbody tr")] == ["# scored 0", "# scored 5"]
    assert not read(viewer, "/study", id=name, show="passed").select("[data-row]")
    assert viewer.get(page.select_one("a.button")["href"]).status_code == 200


def test_accesses_show_before_the_run_has_analysed_anything(viewer):
    run = ledger_run(trials=1, status="unfinished")
    add_ledger_trial(run, state="held")
    run.trial("pd", None)
    shown = [row[4] for row in cells(read(viewer, "/study", id="r"), "#list tbody tr")]
    assert shown == ["not measured", *["references/rounding.md references/audit.md"] * 2]
    trial = read(viewer, "/trial", id=1)
    assert [text(each) for each in trial.select(".accesses .chip")] == ["not judged"] * 2
    assert len(trial.select(".step.access")) == 2
    assert rows("SELECT * FROM analyses") == []


def test_a_trial_shows_the_end_of_its_verifiers_last_output(viewer):
    folder = add_ledger_trial(ledger_run(trials=0), reward=0, verifier_runs=2)
    write_files(
        folder, {"verifier/output.txt": "early", "verifier-2/output.txt": "x" * 9000 + "late"}
    )
    shown = text(read(viewer, "/trial", id=1).select_one(".outputs"))
    assert "left out" in shown and shown.endswith("late") and "early" not in shown


def test_trajectories_that_take_too_long_to_read_are_left_for_the_next_request(viewer, monkeypatch):
    ledger_run(trials=2, status="unfinished")
    monkeypatch.setattr(app, "_READING_SEC", -1)
    read(viewer, "/trial", id=1)
    shown = [row[4] for row in cells(read(viewer, "/study", id="r"), "#list tbody tr")]
    assert shown == ["reading…", "references/rounding.md references/audit.md"]


def test_pages_of_trials_hold_each_once_however_many_come_in(viewer):
    store = synthetic_run(tasks=8, repeats=5)
    page, seen = read(viewer, "/study", id="synthetic"), []
    for repeat in (6, 7, 8):
        seen += [row["id"] for row in page.select("[data-row]")]
        add_trials(
            store, "synthetic", [{"task": "t", "condition": "pd", "repeat": repeat, "reward": 1}]
        )
        if older := page.find("a", string=lambda words: words and "Older trials" in words):
            page = read(viewer, older["href"])
    assert seen == [f"trial-{number}" for number in range(120, 0, -1)] and not older
    assert len(read(viewer, "/study", id="synthetic", task="K-003").select("[data-row]")) == 15


def test_every_page_answers_while_a_run_is_in_the_middle_of_a_write(viewer):
    store = marked_run(MARKS)
    with store.writing() as session:
        session.add(Attempt(run_id="marked", task="c", condition="pd", repeat=1, outcome="failed"))
        session.flush()
        for path in ("/", "/report?run=marked", "/trial?id=1"):
            read(viewer, path)
        assert totals(read(viewer, "/study", id="marked"))["Trials finished"] == "6"
    assert totals(read(viewer, "/study", id="marked"))["Trials finished"] == "7"


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/study?id=gone", 404, "has no run 'gone'"),
        ("/trial?id=99", 404, "no such trial"),
        ("/trial?id=x", 400, "needs a number"),
        (f"/study?id=marked&newest={2**70}", 400, "needs a number"),
    ],
)
def test_a_bad_address_is_explained(viewer, path, status, cause):
    marked_run(MARKS)
    response = viewer.get(path)
    assert response.status_code == status
    assert cause in response.text.replace("&#39;", "'")
