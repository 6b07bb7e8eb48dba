"""How fast trivial trials run, beside the engine's floor and, where it is installed, Harbor.

python benchmarks/throughput.py [--harbor PATH] [--scaling]
"""

import argparse
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

IMAGE = "python:3.12-slim"
TRIALS, AT_ONCE = 20, 4
JUROR = str(Path(sys.executable).with_name("juror"))
SOLVE = "echo hello > /root/out.txt"
FLOOD = f"yes 'a line of build output' | head -c 500000000; {SOLVE}"


def write_task(root: Path, solve: str) -> Path:
    files = {
        "instruction.md": "Write the word hello to /root/out.txt.",
        "task.toml": "[agent]\ntimeout_sec = 300\n[environment]\ncpus = 1\nmemory_mb = 512",
        "environment/Dockerfile": f"FROM {IMAGE}\nWORKDIR /root\nCOPY skills /root/.claude/skills",
        "environment/skills/greeting/SKILL.md": "---\nname: greeting\ndescription: Hi.\n---\nHi.",
        "solution/solve.sh": f"#!/bin/bash\n{solve}",
        "tests/test.sh": "#!/bin/bash\ngrep -c hello /root/out.txt > /logs/verifier/reward.txt",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    return root


def measure(*command: object) -> tuple[float, float]:
    """A command's wall time in seconds, start-up included, and its peak memory in MB."""
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        environment = {**os.environ, "HARBOR_TELEMETRY": "0"}
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = status
        if status:
            log.seek(0)
            sys.exit(f"{command[0]} failed:\n{log.read().decode(errors='replace')[-2000:]}")
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def juror(tasks: Path, repeats: int, trials: int) -> tuple[float, float]:
    db = Path(tempfile.mkdtemp(dir=tasks.parent)) / "juror.db"
    measured = measure(
        *(JUROR, "run", "--tasks", tasks, "--agent", "oracle", "--conditions", "source"),
        *("--trials", repeats, "--concurrency", AT_ONCE, "--db", db),
    )
    with closing(sqlite3.connect(db)) as connection:
        found = connection.execute("SELECT outcome, count(*) FROM trial_results GROUP BY 1")
        assert found.fetchall() == [("passed", trials)]
    return measured


def floor() -> float:
    start = time.perf_counter()
    command = ("docker", "run", "--rm", "--network", "none", IMAGE, "true")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(lambda _: measure(*command), range(TRIALS)))
    return time.perf_counter() - start


def harbor(program: str, task: Path, trials: int) -> float:
    jobs = Path(tempfile.mkdtemp(dir=task.parent))
    seconds, _ = measure(
        *(program, "run", "-p", task, "-a", "oracle", "-k", trials, "-n", AT_ONCE, "-o", jobs)
    )
    found = [json.loads(path.read_text()) for path in jobs.glob("*/*/result.json")]
    assert [result["verifier_result"]["rewards"]["reward"] for result in found] == [1] * trials
    return seconds


def compare(scratch: Path, harbor_program: str | None, rounds: int) -> None:
    task = write_task(scratch / "trivial", SOLVE)
    juror(task, 1, 1)  # Builds the image.
    pairs = [(juror(task, TRIALS, TRIALS)[0], floor()) for _ in range(rounds)]
    ours, bare = map(statistics.median, zip(*pairs, strict=True))
    print(f"{TRIALS} trials, {AT_ONCE} at a time (median of {rounds})")
    print(f"  floor   {bare:6.1f} s")
    print(f"  juror   {ours:6.1f} s  {ours / bare:.2f} times the floor")
    if harbor_program:
        harbor(harbor_program, task, 1)
        theirs = harbor(harbor_program, task, TRIALS)
        print(f"  Harbor  {theirs:6.1f} s  juror has {theirs / ours:.1f} times its throughput")
    start_up = statistics.median(measure(JUROR, "--help")[0] for _ in range(9))
    print(f"juror --help: {start_up:.2f} s")


def scale(scratch: Path) -> None:
    """Fifty tasks, of which one prints 500 MB in each of its trials."""
    suite = scratch / "suite"
    for number in range(50):
        write_task(suite / f"task-{number}", SOLVE if number else FLOOD)
    for trials in (100, 1000):
        seconds, megabytes = juror(suite, trials // 50, trials)
        print(f"{trials:5} trials: {seconds / trials:.2f} s a trial, peak {megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--harbor", default=shutil.which("harbor"), help="Harbor's executable")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scaling", action="store_true", help="run 100 and 1,000 trials instead")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.scaling:
            scale(Path(scratch))
        else:
            compare(Path(scratch), arguments.harbor, arguments.rounds)


if __name__ == "__main__":
    main()
