"""Time the HTML report of made-up runs with trajectories of a realistic size.

    python -m benchmarks.report [--tasks 82 820] [--keep DIR]

82 tasks are the paper's 1,230 trials. It needs Chromium or Chrome, and at 820 tasks 2 GB of disk.
It prints a Markdown table and exits 1 if a target is missed.
"""

import argparse
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.report.html.browsing import find_browser
from tests.report.html.furnishing import furnish
from tests.support.synthetic import synthetic_run

PAPER_TASKS = 82
BUILD = "`juror report --html`, s"
DELTAS = "All rows of `task_deltas`, s"


def measure(folder: Path, tasks: int) -> dict[str, float]:
    database, page = folder / "juror.db", folder / "report.html"
    if not database.exists():
        furnish(synthetic_run(database, tasks=tasks, judge="made-up"))
    recorded = sum(path.stat().st_size for path in folder.glob("trials/*/trajectory.json"))
    return {
        "Trajectories on disk, MB": recorded / 1e6,
        **time_build(database, page),
        "The page, MB": page.stat().st_size / 1e6,
        **time_browser(page),
        DELTAS: time_deltas(database),
    }


def time_build(database: Path, page: Path) -> dict[str, float]:
    start = time.perf_counter()
    command = [sys.executable, "-m", "juror", "report", "--db", database, "--html", page]
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    if status:
        sys.exit("The report could not be built.")
    return {
        BUILD: time.perf_counter() - start,
        "Its CPU time, workers included, s": usage.ru_utime + usage.ru_stime,
        "Its largest process, MB": usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
    }


def time_browser(file: Path) -> dict[str, float]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_browser()).new_page()
        page.goto(file.absolute().as_uri())
        loaded = page.evaluate("performance.getEntriesByType('navigation')[0].domComplete")
        painted = page.wait_for_function("performance.getEntriesByType('paint').at(-1)?.startTime")
        first_paint = painted.json_value()
        start = time.perf_counter()
        page.locator("#tasks tbody a").first.click()
        page.locator(".step:visible").first.wait_for()
        return {
            "First paint, s": first_paint / 1000,
            "Fully loaded, s": loaded / 1000,
            "From a click on a task to its trajectories, s": time.perf_counter() - start,
        }


def time_deltas(database: Path) -> float:
    start = time.perf_counter()
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("SELECT * FROM task_deltas").fetchall()
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, nargs="+", default=[PAPER_TASKS, 10 * PAPER_TASKS])
    parser.add_argument("--keep", type=Path, help="keep the runs here, and reuse them")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        runs = {n: measure((given.keep or Path(scratch)) / str(n), n) for n in given.tasks}
    print("| |", *(f"{tasks * 15:,} trials |" for tasks in runs))
    print("| --- |", *("--: |" for _ in runs))
    for name in next(iter(runs.values())):
        decimals = 2 if name.endswith(", s") else 0
        print(f"| {name} |", *(f"{run[name]:,.{decimals}f} |" for run in runs.values()))
    slow_build = PAPER_TASKS in runs and runs[PAPER_TASKS][BUILD] >= 10
    return int(slow_build or any(run[DELTAS] >= 1 for run in runs.values()))


if __name__ == "__main__":
    sys.exit(main())
