"""``juror route eval`` and the commands around it."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from juror.routing.comparison import compare
from juror.routing.records import load_evaluation
from juror.store.database import Store
from tests.routing.making import skill, small_benchmark, task
from tests.support.cli import juror
from tests.support.studies import rows

KEYWORD = ("--router", "keyword")
HASHING = ("--embedding-model", "hashing")


@pytest.fixture
def flags():
    return small_benchmark()


def test_json_jsonl_and_the_views_tell_one_story(flags):
    found = juror("route", "eval", *flags, *KEYWORD, "--json", "--jsonl", "r.jsonl").json()
    assert found["router"] == "keyword"
    assert found["rankings"] == {
        "budget": ["xlsx"],
        "lost": ["git"],
        "scans": ["pdf", "docx"],
        "weather": [],
    }
    metrics = found["metrics"]
    assert (metrics["ndcg_at_k"], metrics["negative_hit_rate"]) == (1, 0.5)
    assert (metrics["tasks_with_gold"], metrics["right_abstentions"]) == (3, 1)
    lines = [json.loads(line) for line in Path("r.jsonl").read_text().splitlines()]
    assert {line["task_id"]: line["ranking"] for line in lines} == found["rankings"]
    (view,) = rows("SELECT * FROM route_metrics")
    shared = metrics.keys() & dict(view).keys()
    assert len(shared) == 10
    assert {key: view[key] for key in shared} == {key: metrics[key] for key in shared}
    firsts = rows("SELECT first_choice FROM route_results ORDER BY task")
    assert [row["first_choice"] for row in firsts] == ["xlsx", "git", "pdf", None]
    assert vars(load_evaluation(Store(Path("runs/juror.db"))).metrics) == metrics


def test_an_edit_that_attracts_a_negative_shows_as_a_regression(flags):
    first = juror("route", "eval", *flags, *KEYWORD, "--json").json()["run_id"]
    skill("skills/pdf", "Merge PDF files, or print a workbook.", "Join scans.")
    second = juror("route", "eval", *flags, *KEYWORD, "--against", "latest", "--json").json()
    (comparison,) = second["comparisons"]
    assert comparison["baseline"] == first
    assert comparison["effects"]["negative_hit_rate"]["delta"] == 0.5
    (diff,) = comparison["diffs"]
    assert (diff["task"], diff["change"], diff["new_negatives"]) == ("budget", "regressed", ["pdf"])
    assert juror("route", "compare", first, "--json").json()["comparisons"] == [comparison]
    shown = juror("route", "compare", first).out
    assert all(each in shown for each in ("+pdf", f"keyword ({first})", "(1/2)", "(2/2)"))


def test_against_latest_each_router_meets_its_own_last_run_of_these_tasks(flags):
    both = ("route", "eval", *flags, "--router", "keyword,hybrid", *HASHING, "--json")
    first = juror(*both).json()
    juror(*both, "--top-k", 2)
    juror("route", "eval", *KEYWORD)
    found = juror(*both, "--against", "latest").json()["comparisons"]
    assert [each["baseline"] for each in found] == [first["others"][0]["run_id"], first["run_id"]]


@pytest.mark.parametrize(("more", "message"), [([], "share no task"), (["--top-k", 2], "top 2")])
def test_a_comparison_that_cannot_be_made_is_refused_before_the_run(flags, more, message):
    juror("route", "eval", *flags, *KEYWORD)
    assert message in juror("route", "eval", *KEYWORD, *more, "--against", "latest", expect=2).err
    assert len(rows("SELECT * FROM route_metrics")) == 1


def test_a_comparison_says_what_else_changed_and_that_the_baseline_was_fitted(flags):
    task("bench/lost", "Find my lost commits.", ["git"], split="dev")
    gated = juror("route", "eval", *flags, "--router", "gated", *HASHING, "--json").json()["run_id"]
    shown = juror("route", "eval", *flags, *KEYWORD, "--against", gated, "--markdown", "-").out
    assert "router gated (hashing)" in shown
    assert "fitted on 1 of these tasks" in shown
    run = load_evaluation(Store(Path("runs/juror.db")), gated)
    for change, said in [
        ({"model": "other"}, "different models: hashing, then other"),
        ({"revision": "2"}, "different weights of hashing"),
        ({"details": run.router.details | {"keep_share": 1}}, "differ in keep_share"),
    ]:
        assert said in compare(run, replace(run, router=replace(run.router, **change))).notes[0]


def test_several_routers_are_compared_with_the_first_and_users_text_stays_text(flags):
    task("bench/odd", "Merge letters.", ["git"], id="<b>|\x1b[2J", category="[red]")
    args = ("route", "eval", *flags, "--router", "keyword,hybrid", *HASHING)
    shown, markdown = juror(*args).out, juror(*args, "--markdown", "-").out
    for text in (shown, markdown):
        assert "hybrid against keyword" in text
        assert "router hybrid (hashing)" in text
        assert "0.500 (1/2)" in text
        assert "\x1b" not in text
    assert r"\<b\>\|" in markdown


def test_the_gated_router_learns_from_dev_alone(flags):
    task("bench/scans", "Merge these scans into one PDF.", ["pdf"], ["docx"], split="dev")

    def run(split):
        args = ("--router", "gated", *HASHING, "--split", split, "--json")
        return juror("route", "eval", *flags, *args).json()

    task("bench/lost", "Find my lost commits.", ["git"], split="test")
    before = run("test")
    task("bench/lost", "Find my lost commits.", [], ["git"], split="test")
    assert run("test")["router_details"] == before["router_details"]
    assert list(before["rankings"]) == ["lost"]
    assert not any("flatters" in note for note in before["notes"])
    assert any("fitted on 1 of these tasks" in note for note in run("all")["notes"])


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--split", "test"], "no task is in the test split"),
        (["--router", "magic"], "is not one of keyword"),
        (["--tasks", "examples"], "both give the prompts"),
        (["--task", "nothing*"], "no task's id matches"),
        (["--skill-path", "absent"], "absent: no such folder"),
        (["--against", "latest"], "no database there"),
        ([*KEYWORD, *HASHING], "uses no model"),
        ([*KEYWORD, "--json", "--jsonl", "-"], "two outputs"),
    ],
)
def test_bad_input_is_refused(flags, more, message):
    assert message in juror("route", "eval", *flags, *more, expect=2).err


def test_with_no_labels_the_skills_that_collide_are_listed(flags):
    skill("skills/pdf-tools", "Split, rotate and merge PDF files quickly.")
    skill("skills/sheets", "Build Excel spreadsheets with formulas.")
    found = juror("route", "eval", "--skill-path", "skills", *HASHING, "--json").json()
    pairs = {(each["first"], each["second"]): each for each in found["collisions"]}
    assert {pair: each["kind"] for pair, each in pairs.items()} == {
        ("pdf", "pdf-tools"): "alike",
        ("sheets", "xlsx"): "same description",
    }
    assert "rotate" in pairs["pdf", "pdf-tools"]["shared_words"]
    shown = juror("route", "collisions", "--skill-path", "skills", *HASHING, "--threshold", 1).out
    assert "0 colliding pairs among 6 skills" in shown


def test_one_prompt_can_be_asked(flags):
    assert juror("route", "ask", "reflog", *flags, *KEYWORD, "--json").json()["ranking"] == ["git"]
    assert "No skill fits" in juror("route", "ask", "zebra", *flags, *KEYWORD).out
    assert "uses no model" in juror("route", "ask", "pdf", *flags, *KEYWORD, *HASHING, expect=2).err


def test_with_no_labels_the_keyword_router_loads_no_model(flags):
    assert juror("route", "eval", *flags[:2], *KEYWORD, "--json").json()["model"] is None
    assert "is not one of" in juror("route", "eval", *flags[:2], "--router", "magic", expect=2).err


def test_without_pytorch_the_default_runs_on_the_bundled_benchmark_and_says_which_it_is():
    script = (
        "import sys; sys.modules.update(torch=None, sentence_transformers=None)\n"
        "from juror.cli.app import main; main(['route', 'eval', '--json'])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    found = json.loads(done.stdout)
    assert (found["router"], found["benchmark"]) == ("keyword", "bundled")
    assert "All tasks are model-labelled." in found["notes"]
