"""Take the picture of the HTML report that the README shows.

juror demo --ablate && juror report --html report.html
python -m benchmarks.report_screenshot report.html docs/report.png
"""

import argparse
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.report.html.browsing import find_browser

WIDTH = 1200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("picture", type=Path)
    given = parser.parse_args()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_browser()).new_page()
        page.set_viewport_size({"width": WIDTH, "height": 800})
        page.goto(given.page.absolute().as_uri())
        plot = page.locator(".part").nth(4).bounding_box()
        assert plot, "the report is of no ablation"
        page.set_viewport_size({"width": WIDTH, "height": round(plot["y"] + plot["height"]) + 8})
        page.screenshot(path=given.picture)


if __name__ == "__main__":
    main()
