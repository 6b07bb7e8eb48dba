"""The viewer in a real browser."""

import json
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from juror.store.attempts import update_run
from tests.analysis.making import HOME, bash, says, trajectory
from tests.support.cli import juror
from tests.support.judging import quoting
from tests.support.model_server import Call, ModelServer, tool_outputs
from tests.support.studies import rows, write_files
from tests.support.synthetic import add_trials, synthetic_run
from tests.tasks.folders import make_skill
from tests.viewer.reading import add_expectations, ledger_run

pytestmark = pytest.mark.slow

MARKUP = "</textarea></pre><img src=x onerror=alert(1)><script>alert(2)</script>"


@pytest.fixture
def visit(browser, viewer):
    """Open a page. Any script error, dialog or breach of the policy fails the test."""
    context, problems = browser.new_context(base_url=str(viewer.base_url)), []

    def visit(path):
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("dialog", problems.append)
        page.on("console", lambda said: "Policy" in said.text and problems.append(said.text))
        page.goto(path)
        return page

    yield visit
    context.close()
    assert not problems


@contextmanager
def serving(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def total(page, name):
    return page.locator(".totals div", has_text=name).locator("dd")


def more_trials(store, *repeats):
    place = {"task": "late", "condition": "pd", "reward": None}
    add_trials(store, "synthetic", [place | {"repeat": n, "error_kind": f"k{n}"} for n in repeats])


@pytest.mark.docker
def test_a_study_is_followed_reviewed_killed_resumed_and_reported(visit):
    allowed = threading.Semaphore(2)

    def model(request):
        if not request.get("tools"):
            return quoting(step=-1)(request)
        if tool_outputs(request):
            return "I have written the note."
        skill = re.search("<location>(.*)</location>", request["messages"][0]["content"])
        allowed.acquire()
        return Call("shell", command=f"tee outputs/note.txt < {skill[1]}" if skill else "ls")

    def start(*flags):
        command = [sys.executable, "-m", "juror", "run", "--api-base", server.url, *flags]
        processes.append(subprocess.Popen(command, stdout=subprocess.DEVNULL))

    make_skill(body="Say hello.", evals=[{"prompt": "Greet.", "must_have": ["hello"]}])
    Path("juror.toml").write_text('[prices."openai/m"]\ninput = 100\noutput = 1000\n')
    page, processes = visit("/"), []
    expect(page.get_by_text("No database yet")).to_be_visible()
    with ModelServer(model) as server:
        try:
            start(
                *("--tasks", "greeting", "--conditions", "none,source", "--trials", "2"),
                *("--model", "openai/m", "--network", "none", "--concurrency", "1"),
            )
            page.locator("[data-row]", has_text="Running").get_by_role("link").click(
                timeout=180_000
            )
            expect(total(page, "Trials finished")).to_have_text("2 of 4", timeout=180_000)
            expect(total(page, "Spent")).to_have_text("$0.080")
            expect(page.locator("#status")).to_contain_text("No verdict yet")

            page.locator("[data-row]", has_text="greeting/SKILL.md").get_by_role("link").click()
            page.get_by_label("Review of this expectation").get_by_text("Agree", exact=True).click()
            expect(page.get_by_text("You agreed")).to_be_visible()
            access = page.get_by_label("Review of this access")
            access.get_by_text("Label its use").click()
            access.get_by_label("Right label").select_option("unused")
            access.get_by_text("Save").click()
            expect(access).to_contain_text("You labelled it: unused")
            page.go_back()

            processes[0].kill()
            expect(total(page, "State")).to_have_text("Interrupted")
            allowed.release(100)
            start("--resume")
            page.get_by_role("link", name="Read the report").click(timeout=180_000)
            assert processes[1].wait(120) == 0
        finally:
            allowed.release(100)
            for process in processes:
                process.kill()
        flags = ("--reviews", "--judge", "openai/m", "--api-base", server.url, "--json")
        (result,) = juror("judge", "calibrate", *flags).json()["results"]
    assert result["confusion"] == {"unused": {"implementation": 1}}

    expect(page.locator(".verdict h2")).to_contain_text("source against none")
    page.locator("#tasks tbody a").first.click()
    page.get_by_role("link", name="Repeat 1").click()
    expect(page.locator(".trial")).to_have_count(2)
    expect(page.locator(".accesses li")).to_contain_text("used for implementation")
    expect(page.locator(".accesses li")).to_contain_text("You labelled it: unused")


def test_new_trials_come_in_at_the_top_and_never_move_a_reader_in_the_list(visit):
    store = synthetic_run(tasks=8, status="unfinished")
    page = visit("/study?id=synthetic")
    page.get_by_label("Search tasks").fill("half a word")
    more_trials(store, 1)
    expect(page.locator("[data-row]").first).to_have_id("trial-121")
    expect(page.get_by_label("Search tasks")).to_have_value("half a word")

    page.locator("#trial-121").hover()
    more_trials(store, 2)
    page.get_by_text("Show the latest (1 newer)").click()
    expect(page.locator("[data-row]").first).to_have_id("trial-122")

    row = page.locator("#trial-90")
    row.evaluate("row => row.scrollIntoView({block: 'center'})")
    row.get_by_role("link").focus()
    place = row.bounding_box()["y"]
    more_trials(store, *range(3, 63))  # Their kinds of error make the table above grow.
    expect(page.get_by_text("Show the latest (60 newer)")).to_be_attached()
    assert row.bounding_box()["y"] == pytest.approx(place, abs=1)
    expect(row.get_by_role("link")).to_be_focused()

    page.keyboard.press("Enter")
    expect(page.locator(".trial")).to_be_visible()
    page.get_by_text("All trials").click()
    expect(row).to_be_in_viewport()
    page.get_by_text("Show the latest").click()
    expect(page.locator("[data-row]").first).to_have_id("trial-182")
    page.get_by_label("All conditions").select_option("flat")
    expect(page.locator("#list .paging").first).to_have_text("40 trials")


def test_a_page_says_when_it_no_longer_updates_and_a_review_when_it_is_not_saved(visit):
    run = ledger_run(status="unfinished")
    page = visit("/study?id=r")
    page.route("**/*", lambda route: route.abort())
    expect(page.locator("#connection")).to_have_text("Not updating: juror view has stopped.")
    page.unroute("**/*")
    update_run(run.store, "r", status="complete")
    expect(total(page, "State")).to_have_text("Finished")
    expect(page.locator("#connection")).to_be_empty()

    page.goto("/trial?id=1")
    juror("analyze", "--judge", "heuristic")
    form = page.get_by_label("Review of this access").first
    form.get_by_text("Label its use").click()
    form.get_by_label("Right label").select_option("unused")
    form.get_by_label("Note").fill("Kept.")
    form.get_by_text("Save").click()
    expect(form).to_contain_text("Not saved")
    expect(form.get_by_label("Note")).to_have_value("Kept.")
    assert rows("SELECT * FROM reviews") == []


def test_a_reviewer_disagrees_changes_their_mind_and_withdraws(visit):
    ledger_run()
    page = visit("/trial?id=1")
    form = page.get_by_label("Review of this grade")
    form.get_by_text("Disagree").click()
    form.get_by_label("Note").fill(MARKUP)
    form.get_by_text("Save").click()
    expect(form.locator(".note")).to_have_text(MARKUP)
    assert rows("SELECT label, agrees FROM trial_reviews") == [{"label": "failed", "agrees": 0}]

    page.reload()
    form.get_by_text("Change").click()
    expect(form.get_by_label("Note")).to_have_value(MARKUP)
    form.get_by_label("Right label").select_option("passed")
    form.get_by_text("Save").click()
    expect(form).to_contain_text("You agreed: passed")
    form.get_by_text("Withdraw").click()
    expect(form.get_by_text("Disagree")).to_be_visible()
    assert rows("SELECT * FROM reviews") == []


def test_what_an_agent_wrote_stays_text_and_downloads_whole(visit):
    run = ledger_run(trials=0, agent=MARKUP, model=MARKUP)
    log = trajectory(bash(f"cat '{HOME}/<img src=x onerror=alert(3)>.md'", MARKUP), says(MARKUP))
    folder = run.trial("pd", log, graded_by=MARKUP)
    add_expectations(run, 1, (f'"\u202e{MARKUP}', "passed"))
    svg = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(4)"/>'
    made = {"a.html": MARKUP, "b.svg": svg, "c.md": "[x](javascript:alert(5))", '"><b>.png': svg}
    write_files(folder / "verifier/files/outputs", made)

    for path in ("/", "/study?id=r", "/report?run=r#task=t", "/trial?id=1"):
        page = visit(path)
        expect(page.locator("main :is(img, script, iframe, [href^=javascript])")).to_have_count(0)
    for name, content in made.items():
        with page.expect_download() as download:
            page.locator(".outputs summary", has_text=name).get_by_text("Download").click()
        assert Path(download.value.path()).read_text() == content
    page.get_by_label("Review of this expectation").get_by_text("Agree", exact=True).click()
    expect(page.get_by_text("You agreed")).to_be_visible()


def test_a_page_of_another_site_can_neither_review_nor_frame(browser, viewer):
    ledger_run()
    answer = json.dumps({"item": '{"subject": "grade"}', "given": "passed", "label": "failed"})
    write_files("site", {"index.html": f'<iframe src="{viewer.base_url}/study?id=r"></iframe>'})
    send = "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body}).catch(() => 0)"
    with serving("site") as address, browser.new_context() as context:
        page = context.new_page()
        page.goto(address)
        page.evaluate(send, [f"{viewer.base_url}/review?id=1", answer])
        assert "Study r" not in page.frames[1].content()
    assert rows("SELECT * FROM reviews") == []
    assert viewer.post("/review?id=1", content=answer).status_code == 200


def test_the_pages_fit_a_phone(visit):
    ledger_run(status="unfinished")
    for path in ("/", "/study?id=r", "/trial?id=1"):
        page = visit(path)
        page.set_viewport_size({"width": 360, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
