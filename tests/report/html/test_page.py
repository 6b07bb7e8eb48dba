"""What the page holds, for runs of every shape."""

import json
import re
import shutil
from pathlib import Path

import pytest
from sqlmodel import select

from juror.report.build import build_report
from juror.report.html import heat, tasks
from juror.settings import Settings
from juror.store.tables.analyses import StoredAccess
from juror.store.tables.runs import Attempt, SingleTest, Variant
from juror.variants.build import build_bundle
from juror.variants.paradigms import LAYOUTS
from tests.report.html.furnishing import furnish, step, trajectory
from tests.report.html.reading import packs, page_of, words
from tests.support.cli import juror
from tests.support.judging import quoting
from tests.support.model_server import ModelServer
from tests.support.studies import SKILL, rows, write_files
from tests.support.synthetic import marked_run, synthetic_run

FIRST = "task=t&repeat=1"


def one_trial(steps, **more):
    """A run of one trial, which had the skill ``greeting`` at /skills."""
    store = marked_run({"source": {"t": "1"}})
    extra = {"workdir": "/root", "skill_places": {"/skills": ""}}
    files = {
        "trial/trajectory.json": trajectory(steps, extra=extra, **more),
        "skills/greeting/SKILL.md": SKILL,
        "skills/greeting/scripts/greet.py": "print('hello')\n",
    }
    write_files(store.folder, files)
    with store.writing() as session:
        session.get_one(Attempt, 1).artifacts = "trial"
        session.add(Variant(run_id="marked", task="t", condition="source", path="skills"))
    return store


def test_the_verdict_comes_first_and_every_note_is_shown():
    store = synthetic_run(uses_model=False, status="unfinished")
    report, text = build_report(store), words(page_of(store))
    places = [text.index(part) for part in (report.headline, "No model was involved", "By task")]
    assert places == sorted(places)
    for note in report.notes:
        assert note.text.replace("`", "").replace(" ", "") in text.replace(" ", "")


def test_the_command_writes_the_same_page_each_time():
    furnish(synthetic_run(tasks=2, repeats=1), steps=20)
    for name in ("a.html", "b.html"):
        juror("report", "--html", name)
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()
    assert "It holds the trajectories of 6 of 6 trials" in words(Path("a.html").read_text("utf-8"))


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_several_processes_write_the_same_page_as_one(monkeypatch):
    store = furnish(synthetic_run(tasks=3, repeats=1), steps=20)
    alone = page_of(store)
    monkeypatch.setattr(tasks, "WORTH_SHARING", 1)
    assert page_of(store) == alone


def test_a_task_has_its_passes_delta_and_errors():
    text = words(page_of(marked_run({"old": {"t": "0010E"}, "new": {"t": "11101"}})))
    assert re.search(r" t 1/4 3/4 \+50\.0 \S+ to \S+ 1 Mean of 1 task 25\.0% 75\.0% \+50\.0", text)


def test_a_judges_quote_is_marked_in_the_step_that_it_cites():
    store = one_trial(
        [
            step(1, "Greet.", source="user"),
            step(2, command="cat /skills/greeting/SKILL.md", output=SKILL),
            step(3, command="python  /skills/greeting/scripts/greet.py >\n out.txt", output=""),
        ]
    )
    with ModelServer(quoting("validation", step=-1)) as server:
        juror("analyze", "--judge", "openai/a", "--judge", "openai/b", "--api-base", server.url)
    match = packs(page_of(store))[FIRST]
    assert "<mark>python  /skills/greeting/scripts/greet.py &gt;\n out.txt</mark>" in match
    text = words(match)
    assert "Step 2 · agent Read greeting/SKILL.md used for validation" in text
    assert "Step 3 · agent Executed greeting/scripts/greet.py not judged Evidence on" in text
    assert "Judge: Scripted." in text
    assert "2 votes: validation, validation" in text


def test_a_subagents_access_is_marked_in_its_own_step():
    inner = [
        step(1, "Let me look."),
        step(2, command="cat /skills/greeting/SKILL.md", output=SKILL),
    ]
    helper = json.loads(trajectory(inner, trajectory_id="scout"))
    store = one_trial([step(1, "Delegating.")], subagent_trajectories=[helper])
    juror("analyze")
    text = words(packs(page_of(store))[FIRST])
    assert "Let me look. Step 1 · agent · subagent scout Read greeting/SKILL.md" in text


@pytest.mark.parametrize(("allowance", "note"), [(16_000, "characters"), (1, "steps")])
def test_cutting_leaves_a_note_and_all_the_evidence(monkeypatch, allowance, note):
    monkeypatch.setattr(tasks, "LONGEST_TRAJECTORY", allowance)
    page = page_of(furnish(synthetic_run(tasks=1, repeats=2), steps=20))
    inside = "".join(packs(page).values())
    marked = "".join(re.findall("<mark>(.*?)</mark>", inside))
    cases = [row["access_id"] for row in rows("SELECT * FROM resource_accesses WHERE taken_up")]
    assert cases
    assert sorted(map(int, re.findall(r"--case (\d+)", marked))) == sorted(cases)
    assert f"{note} left out" in inside
    assert "are cut in 6 trials" in words(page)


def test_a_large_run_keeps_the_repeats_that_differ_and_every_quote(monkeypatch):
    monkeypatch.setattr(tasks, "MOST_TRAJECTORIES", 5)
    store = furnish(synthetic_run(tasks=2, repeats=3, lifts={"flat": 0, "pd": 0}), steps=20)
    with store.writing() as session:
        for each in session.exec(select(Attempt)):
            failed = (each.condition, each.repeat) == ("flat", 3)
            each.outcome, each.reward = ("failed", 0) if failed else ("passed", 1)
    page = page_of(store)
    inside = packs(page)
    kept = [key for key, markup in inside.items() if 'class="steps"' in markup]
    assert kept == ["task=task-000&repeat=3", "task=task-001&repeat=3"]
    assert "8 trials appear without their trajectory" in words(page)
    for row in rows("SELECT * FROM resource_accesses WHERE taken_up"):
        assert row["quote"] in inside[f"task={row['task']}&repeat={row['repeat']}"]


def test_thousands_of_unjudged_accesses_are_counted_and_not_listed():
    store = synthetic_run(tasks=1, repeats=1, lifts={"flat": 0})
    copy = {
        "analysis_id": 1,
        "attempt_id": 1,
        "step": 2,
        "skill": "s",
        "kind": "copy",
        "witness": "both",
    }
    with store.writing() as session:
        session.add_all(StoredAccess(**copy, path=f"{n}.png", succeeded=True) for n in range(1040))
    text = words(packs(page_of(store))["task=task-000&repeat=1"])
    assert "1,000 more left out, none of them judged" in text
    assert "skill-000/SKILL.md" in text


@pytest.mark.parametrize("harm", ["gone", "damaged", "link", "outside"])
def test_a_trajectory_that_cannot_be_read_is_said_to_be_so(harm):
    store = one_trial([step(1, "private words")])
    file = store.folder / "trial/trajectory.json"
    elsewhere = shutil.copytree(file.parent, store.folder.parent / "elsewhere")
    file.unlink()
    if harm == "damaged":
        file.write_text('{"steps": [')
    elif harm == "link":
        file.symlink_to(elsewhere / file.name)
    elif harm == "outside":
        with store.writing() as session:
            session.get_one(Attempt, 1).artifacts = "../elsewhere"
    page = page_of(store)
    assert "missing or cannot be read for 1 trial" in words(page)
    assert "The trajectory is missing or cannot be read." in packs(page)[FIRST]
    assert "private words" not in packs(page)[FIRST]


def test_what_was_not_measured_is_not_shown_as_nothing_found():
    store = one_trial([step(1, "Done.")])
    assert "Accesses were not measured." in packs(page_of(store))[FIRST]
    juror("analyze")
    assert "No skill file was accessed." in packs(page_of(store))[FIRST]


def test_a_file_whose_use_nobody_judged_has_no_count_of_uses():
    store = one_trial([step(1, command="cat /skills/greeting/SKILL.md", output=SKILL)])
    juror("analyze")
    text = words(page_of(store))
    assert "SKILL.md root t 1/1 - greeting/ scripts/greet.py helper t 0/1 -" in text


def test_a_long_heat_map_says_what_it_leaves_out(monkeypatch):
    monkeypatch.setattr(heat, "_MOST_ROWS", 2)
    text = words(page_of(synthetic_run(tasks=2)))
    assert "the 8 least opened files" in text
    assert "skill-001/ SKILL.md root task-001 5/5" in text


def test_a_trial_shows_its_error_flags_and_failed_tests():
    store = marked_run({"old": {"t": "E"}, "new": {"t": "0"}})
    with store.writing() as session:
        session.get_one(Attempt, 1).error = "HTTP 503"
        session.get_one(Attempt, 2).flags = ["timed_out"]
        session.add(SingleTest(attempt_id=2, name="test_sum", status="failed", message="3 != 4"))
        session.add(SingleTest(attempt_id=2, name="test_exists", status="passed"))
    text = words(packs(page_of(store))[FIRST])
    assert "old repeat 1 ! error provider HTTP 503" in text
    assert "failed Reward 0 timed out 1 test failed test_sum 3 != 4" in text


def with_variants(**variants):
    store = marked_run({name: {"t": "1"} for name in variants})
    with store.writing() as session:
        for name, fields in variants.items():
            session.add(Variant(run_id="marked", task="t", condition=name, **fields))
    return store


def test_a_users_own_versions_are_compared_line_by_line():
    store = with_variants(old={"path": "old"}, new={"path": "new"})
    same = {"s/same.md": "same\n"}
    write_files(store.folder / "old", same | {"s/SKILL.md": "a\nb\n", "s/gone.md": "x\n"})
    write_files(store.folder / "new", same | {"s/SKILL.md": "a\nc\n", "s/logo.png": b"\x89\0"})
    text = words(packs(page_of(store))["task=t"])
    assert "new against old 3 files s/SKILL.md changed +1 -1 @@ -1,2 +1,2 @@ a -b +c" in text
    assert "s/gone.md removed +0 -1" in text
    assert "s/logo.png added No lines to show" in text


def test_long_diffs_are_cut_with_a_note(monkeypatch):
    monkeypatch.setattr(tasks, "LONGEST_DIFFS", 50)
    store = with_variants(old={"path": "old"}, new={"path": "new"})
    write_files(store.folder, {"old/s/SKILL.md": "a\n", "new/s/SKILL.md": "a\n" + "b\n" * 100})
    page = page_of(store)
    assert re.search(r"\+100 -0 .* \d+ more lines left out", words(packs(page)["task=t"]))
    assert "Long diffs are cut in 1 task." in words(page)


def test_a_built_variant_shows_the_builders_diff_and_its_check():
    source = write_files(
        "source", {"s/SKILL.md": SKILL, "s/references/checks.md": "# Checks\n\nCount.\n"}
    )
    built = build_bundle(source, Path("runs/built"), LAYOUTS, settings=Settings())["flat"]
    evidence = str(built.evidence.resolve().relative_to(Path("runs").resolve()))
    store = with_variants(
        flat={"path": "built/flat", "evidence_path": evidence, "preserved": True},
        pd={"path": "missing", "preserved": False, "findings": ["lost: a table"]},
    )
    page = page_of(store)
    text = words(packs(page)["task=t"])
    assert "flat ✓ preserved pd ✕ not preserved lost: a table" in text
    assert "pd against flat The copies of these skills are missing" in text
    assert re.search(r"flat against its source 1 skill s .* @@ references/checks.md:\d", text)
    assert "1 of 2 variants passed" in words(page)


def test_another_run_s_trials_stand_beside_this_one_s():
    marked_run({"pd": {"t": "0"}}, run_id="before")
    store = marked_run({"pd": {"t": "1"}}, run_id="after")
    text = words(packs(page_of(store, run_id="after", against="before"))[FIRST])
    assert re.search("pd repeat 1 ✓ passed .* pd@before repeat 1 ✕ failed", text)
