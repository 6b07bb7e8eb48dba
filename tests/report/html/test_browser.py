"""The page in a real browser."""

import csv
import io
import re

import pytest
from playwright.sync_api import expect
from sqlmodel import select

from juror.report.build import build_report
from juror.report.records import render_csv
from juror.store.tables.analyses import SkillFile, StoredAccess, TrialAnalysis
from juror.store.tables.runs import Attempt, RunTask, SingleTest, Variant
from tests.report.html.furnishing import furnish, step, trajectory
from tests.report.html.reading import page_of
from tests.support.studies import write_files
from tests.support.synthetic import marked_run, synthetic_run

pytestmark = pytest.mark.slow

PHONE = {"width": 360, "height": 740}
MARKS = {
    "flat": {"gain": "00", "loss": "11", "same": "10", "void": "EE"},
    "pd": {"gain": "01", "loss": "00", "same": "10", "void": "11"},
}


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    store = synthetic_run(tmp_path_factory.mktemp("run") / "juror.db", tasks=3, repeats=2)
    return page_of(furnish(store, steps=20))


def listed(page):
    return page.locator("#tasks .listing tbody th:visible")


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_tasks_are_sorted_by_any_column_with_the_unmeasured_last(visit):
    page = visit(page_of(marked_run(MARKS)))
    expect(listed(page)).to_have_text(["gain", "same", "loss", "void"])
    for column, order in [
        ("Delta", "loss same gain void"),
        ("flat", "loss same gain void"),
        ("flat", "gain same loss void"),
        ("Task", "gain loss same void"),
    ]:
        page.locator("#tasks").get_by_role("button", name=column, exact=True).press("Enter")
        expect(listed(page)).to_have_text(order.split())
    expect(page.locator("#tasks [aria-sort=ascending]")).to_have_text("Task")


def test_tasks_are_filtered_and_searched(visit):
    store = marked_run(MARKS)
    with store.writing() as session:
        session.add(RunTask(run_id="marked", task="loss", tags=["Finance"]))
    page = visit(page_of(store))
    for choice, names in [("With errors", "void"), ("The same", "same"), ("Changed", "gain loss")]:
        page.get_by_label("Filter tasks").select_option(label=choice)
        expect(listed(page)).to_have_text(names.split())
    page.get_by_label("Search tasks").fill("FIN")
    expect(listed(page)).to_have_text(["loss"])
    expect(page.locator("#tasks output")).to_have_text("1 of 4 tasks")


def test_a_long_forest_plot_shows_both_ends_and_prints_whole(visit):
    names = [f"t{number}" for number in range(40)]
    flat = dict.fromkeys(names, "0") | {"t0": "1"}
    page = visit(page_of(marked_run({"flat": flat, "pd": dict.fromkeys(names, "1") | {"t0": "0"}})))
    expect(listed(page)).to_have_count(30)
    expect(listed(page).last).to_have_text("t0")
    page.emulate_media(media="print")
    expect(listed(page)).to_have_count(40)
    page.emulate_media(media="screen")
    page.get_by_role("button", name="Show 10 more tasks").click()
    expect(listed(page)).to_have_count(40)


def test_a_dot_lies_where_the_ruler_says(visit):
    page = visit(page_of(marked_run(MARKS)))

    def middle(locator):
        box = locator.bounding_box()
        return box["x"] + box["width"] / 2

    for task, tick in [("gain", "+50"), ("same", "0"), ("loss", "-100")]:
        dot = page.locator("#tasks tr", has_text=task).locator("circle")
        label = page.locator("#tasks .ruler").get_by_text(tick, exact=True)
        assert middle(dot) == pytest.approx(middle(label), abs=1.5)


def test_the_chosen_comparison_rules_the_plots_and_the_trials(visit, rich):
    page = visit(rich)
    page.get_by_label("Compare").select_option(label="pd against none")
    for section in ("#tasks", "#dimensions"):
        expect(page.locator(f"{section} h2:visible span")).to_have_text("pd against none")
    listed(page).first.get_by_role("link").click()
    trials = page.locator(".trial:visible h4")
    expect(trials).to_contain_text(["none", "pd"])
    expect(trials).to_have_count(2)
    left, right = (each.bounding_box() for each in page.locator(".steps:visible").all())
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    page.get_by_label("flat", exact=True).check()
    expect(trials).to_have_count(3)


def test_the_keyboard_alone_leads_to_the_evidence_and_back(visit, rich):
    page = visit(rich)
    focused = page.locator(":focus")

    def tab_to(selector):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("wanted => document.activeElement.matches(wanted)", selector):
                return focused.inner_text()
        pytest.fail(f"no Tab leads to {selector}")

    task = tab_to("#tasks tbody a")
    top = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    expect(page.locator("#detail h1:focus")).to_have_text(task)
    tab_to("[data-repeat='2']")
    page.keyboard.press("Enter")
    expect(page.locator(".trial:visible h4").first).to_contain_text("repeat 2")
    number = tab_to(".accesses [data-jump] ~ [data-jump]")
    page.keyboard.press("Enter")
    expect(focused.locator(".who")).to_contain_text(f"{number.capitalize()} ")
    expect(focused.locator("mark").first).to_be_in_viewport()
    page.keyboard.press("Escape")
    expect(page.locator("#tasks a:focus")).to_have_text(task)
    assert page.evaluate("scrollY") == top


def test_a_task_opens_on_a_repeat_that_differs_and_has_an_address(visit):
    html = page_of(marked_run(MARKS))
    page = visit(html, "#task=gain")
    expect(page.locator("[aria-current]")).to_have_text("Repeat 2")
    page.get_by_role("link", name="Repeat 1").click()
    expect(page.locator("[aria-current]")).to_have_text("Repeat 1")
    assert page.url.endswith("#task=gain&repeat=1")
    page.reload()
    expect(page.locator(".trial h4").first).to_contain_text("repeat 1")
    page.go_back()
    expect(page.locator(".trial h4").first).to_contain_text("repeat 2")
    expect(visit(html, "#task=no%such").locator(".headline")).to_be_visible()


def test_a_task_leads_to_its_diff(visit, rich):
    page = visit(rich, "#task=task-000")
    page.get_by_role("button", name="Variants").click()
    expect(page.get_by_text("✓ preserved").first).to_be_in_viewport()
    page.locator(".file summary", has_text="SKILL.md").press("Enter")
    expect(page.locator(".file .removed").first).to_be_visible()


@pytest.mark.parametrize("viewport", [PHONE, {"width": 1280, "height": 720}])
def test_a_conditions_name_stands_over_its_own_columns(visit, rich, viewport):
    files = visit(rich, viewport=viewport).locator("#files")
    name = files.get_by_role("columnheader", name="pd", exact=True).bounding_box()
    assert (
        name["x"]
        == files.locator("th", has=files.page.get_by_label("Opened under pd")).bounding_box()["x"]
    )


def test_unmarked_steps_can_be_hidden(visit, rich):
    page = visit(rich, "#task=task-000")
    expect(page.locator(".step:visible")).to_have_count(40)
    page.get_by_label("Only steps with").check()
    marked = page.locator(".trial:visible .step:has(.flag)").count()
    assert 0 < marked == page.locator(".step:visible").count() < 40


def test_everyones_text_stays_text_in_the_page_and_its_csv(visit):
    odd = "=1+1 \"'></script></title><b id=odd>&amp; {{7*7}} (é)#%41+/?"
    store = synthetic_run(tasks=0, run_id=odd, lifts={"flat": 0, odd: 0}, suite=odd, model=odd)
    where = {"task": odd, "condition": odd}
    with store.writing() as session:
        session.add(RunTask(run_id=odd, task=odd, category=odd, tags=[odd], notes=[odd]))
        for name, path in [("flat", "old"), (odd, "new")]:
            arm = {"run_id": odd, "task": odd, "condition": name}
            session.add(
                Attempt(**arm, repeat=1, outcome="failed", reward=0, artifacts="t", flags=[odd])
            )
            session.add(Variant(**arm, path=path, preserved=False, findings=[odd]))
        last = session.exec(select(Attempt).filter_by(**where)).one().id
        file = {"analysis_id": 1, "skill": odd, "path": odd}
        judged = {"verdict": odd, "cited_step": 1, "quote": odd, "reason": odd, "assessable": True}
        access = {"attempt_id": last, "step": 1, "kind": odd, "succeeded": True, "witness": "both"}
        session.add(
            TrialAnalysis(
                analysis_id=1, attempt_id=last, accesses=1, measures={"resources_touched": 1}
            )
        )
        session.add(StoredAccess(**file, **access, **judged))
        session.add(SkillFile(**file, **where, role="root"))
        session.add(SingleTest(attempt_id=last, name=odd, status="failed", message=odd))
    steps = [step(1, odd, {odd: odd, "n": [1]}, f"{odd}\x1b[31m\u202e\0")]
    files = {"t/trajectory.json": trajectory(steps), "old/<i id=odd>": "", "new/<i id=odd>": odd}
    write_files(store.folder, files)

    page = visit(page_of(store))
    assert page.title() == f"juror: run {odd}"
    expect(page.locator("#files tbody th")).to_have_text(f"{odd}/{odd}")
    with page.expect_download() as download:
        page.locator("#tasks").get_by_role("button", name="Download CSV").click()
    saved = download.value.path().read_text("utf-8-sig")
    assert saved == render_csv(build_report(store), "task_deltas")
    assert next(csv.DictReader(io.StringIO(saved)))["task"] == f"'{odd}"

    listed(page).get_by_role("link").click()
    expect(page.locator("#detail h1")).to_have_text(odd)
    expect(page.locator(".trial:visible")).to_have_count(2)
    expect(page.locator(".step mark")).to_have_text(odd)
    expect(page.locator(".output").first).to_have_text(rf"{odd}\x1b[31m\u202e\x00")
    expect(page.locator(".file .added")).to_have_text(f"+{odd}")
    expect(page.locator("#odd")).to_have_count(0)


def test_the_pages_policy_stops_any_other_script_or_request(browser, rich, tmp_path):
    slip = '<img src="beside.png"><script>document.title = "ran"</script><main'
    write_files(tmp_path, {"page.html": rich.replace("<main", slip, 1), "beside.png": ""})
    page = browser.new_page(offline=True)
    refused = []
    page.on("console", lambda said: refused.append(said.text))
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.locator("html")).to_have_class("js")
    assert page.title() != "ran"
    assert all(any(kind in text for text in refused) for kind in ("img-src", "script-src"))
    page.close()


@pytest.mark.parametrize(
    ("marks", "headline"),
    [
        ({"pd": {"t": "10E"}}, "nothing to compare"),
        ({"flat": {"t": "E1"}, "pd": {"t": "1E"}}, "no matched pair"),
        ({"flat": {"t": "1"}, "pd": {"u": "1"}}, "no matched pair"),
        ({"logs": {"t": "EE"}}, "nothing to compare"),
    ],
    ids=["one condition", "no valid pair", "no task in common", "no reward"],
)
def test_a_bare_import_gives_a_page_that_says_what_it_lacks(visit, marks, headline):
    page = visit(page_of(marked_run(marks, origin="import")))
    expect(page.locator(".headline")).to_contain_text(headline)
    expect(page.locator(".bar nav a")).to_have_text(["Verdict", "Tasks", "Dimensions", "About"])
    assert not re.search(r"\b(None|nan|undefined)\b", page.locator("main").inner_text())
    page.get_by_role("link", name="t", exact=True).click()
    expect(page.locator(".trial:visible").first).to_contain_text("No trajectory was recorded")
    assert not re.search(r"\b(None|nan|undefined)\b", page.locator("main").inner_text())


@pytest.mark.parametrize("marks", [{}, {"flat": {}, "pd": {}}])
def test_a_run_with_no_trial_gives_a_page(visit, marks):
    page = visit(page_of(marked_run(marks, status="unfinished")))
    expect(page.locator(".verdict")).to_contain_text("unfinished")


def test_the_overview_needs_no_script(visit, rich):
    page = visit(rich, java_script_enabled=False)
    expect(page.locator("#tasks .forest:visible")).to_have_count(3)
    expect(page.locator("input:visible, select:visible")).to_have_count(0)


def test_nothing_is_wider_than_a_phone(visit):
    name = "a-very-long-name-" * 3 + "x" * 60
    html = page_of(marked_run({"flat": {name: "10"}, name: {name: "11"}}))
    page = visit(html, viewport=PHONE)
    assert not overflows(page)
    listed(page).get_by_role("link").click()
    expect(page.locator(".trial").first).to_be_visible()
    assert not overflows(page)


CONTRAST = """() => {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const ground = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? ground(element.parentElement) : colour;
  };
  const written = [...document.querySelectorAll("main *")].filter((element) =>
    [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim()));
  const ratios = written.map((each) => light(getComputedStyle(each).color) / light(ground(each)));
  const weakest = Math.min(...ratios.map((each) => Math.max(each, 1 / each)));
  return [light(ground(document.body)), weakest];
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_stands_out_from_its_ground(visit, rich, scheme):
    page = visit(rich, "#task=task-000", color_scheme=scheme)
    expect(page.locator(".trial:visible")).to_have_count(2)
    ground, weakest = page.evaluate(CONTRAST)
    assert (ground < 0.5) == (scheme == "dark")
    assert weakest >= 4.5
