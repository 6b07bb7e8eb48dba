import pytest
from playwright.sync_api import expect, sync_playwright

from tests.report.html.browsing import find_browser
from tests.support.needs import need


@pytest.fixture(scope="module")
def browser():
    need(find_browser(), "needs Chromium or Chrome, on PATH or in $CHROME_PATH")
    expect.set_options(timeout=30_000)  # A busy machine must not fail a test.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser())


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page from a file, offline. Any error, policy breach or request fails the test."""
    contexts, problems = [], []

    def visit(html, address="", **options):
        file = tmp_path / f"page-{len(contexts)}.html"
        file.write_text(html, encoding="utf-8")
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", problems.append)
        page.on("dialog", problems.append)
        page.on("console", lambda said: said.type == "error" and problems.append(said.text))
        page.on("request", lambda asked: asked.url == file.as_uri() or problems.append(asked.url))
        page.goto(file.as_uri() + address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not problems
