"""The routing section, in a browser."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from juror.report.html import routing
from tests.routing.release.world import INPUTS, write_skill, write_task
from tests.support.cli import juror
from tests.support.synthetic import synthetic_run

MARKUP = '<img src=x onerror="alert(1)">'


@pytest.fixture
def runs():
    """An embedding run, then a keyword run with one failure of each of two kinds."""
    write_skill("skills", "pdf", "Merge scans")
    write_skill("skills", "docx", f"Edit letters {MARKUP}")
    write_task("tasks", "right", "Merge the scans", ["pdf"], ["docx"])
    write_task("tasks", "mixed", f"Merge letters {MARKUP}", ["pdf"], ["docx"], id=MARKUP)
    write_task("tasks", "lost", "Unrelated", ["pdf"], robustness_tags=["paraphrase"])
    routers = ("--router", "embedding,keyword", "--embedding-model", "hashing")
    return juror("route", "eval", *INPUTS, *routers, "--json", "--html", "eval.html").json()


def report():
    juror("report", "--html", "report.html")
    return Path("report.html").read_text()


def test_without_any_trial_the_page_filters_runs_and_inspects_failures(runs, visit):
    assert report() == Path("eval.html").read_text()
    page = visit(report())
    listed, tasks = (page.locator(f".route-{part} tbody tr:visible") for part in ("runs", "tasks"))
    figures = [f"{runs['metrics'][m]:.3f}" for m in ("hit_at_1", "recall_at_k", "mrr", "ndcg_at_k")]
    assert listed.first.locator("td").all_inner_texts()[2:8] == [*figures, "1/2", "1/3"]
    expect(tasks.locator("summary")).to_contain_text(["lost", MARKUP, "right"])

    page.get_by_label("Filter tasks").select_option("negative_selected")
    expect(tasks).to_have_count(1)
    tasks.locator("summary").click()
    expect(tasks.locator("blockquote")).to_have_text(f"Merge letters {MARKUP}")
    expect(tasks.locator("dt .skill")).to_have_text(["✗ docx", "✓ pdf"])
    expect(tasks.locator("dd").first).to_have_text(f"Edit letters {MARKUP}")
    page.get_by_label("Filter tasks").select_option("")
    page.get_by_label("Search tasks").fill("paraphrase")
    expect(tasks).to_contain_text(["Abstained wrongly"])

    page.get_by_label("Filter runs").select_option("embedding")
    listed.get_by_role("link").click()
    expect(page.locator("#route-run h3")).to_have_text("embedding hashing")
    page.reload()
    expect(page.locator("#route-run h3")).to_have_text("embedding hashing")


def test_beside_trials_it_is_a_section_that_says_what_it_leaves_out(runs, visit, monkeypatch):
    synthetic_run(tasks=2, repeats=1)
    monkeypatch.setattr(routing, "_TASKS_OF_A_RUN", 2)
    monkeypatch.setattr(routing, "_TASKS_IN_ALL", 2)
    page = visit(report())
    expect(page.locator("nav").first).to_contain_text("Verdict")
    expect(page.locator("#routing")).to_contain_text("The worst 2 are shown.")
    expect(page.locator("#routing")).to_contain_text("older runs appear without their tasks")
    expect(page.locator(".route-runs a")).to_have_count(1)


def test_the_terminal_report_of_such_a_database_points_to_the_page(runs):
    assert "juror report --html FILE" in juror("report", expect=2).err
