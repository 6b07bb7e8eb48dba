"""Import real Claude Code logs, and report counts, time and memory.

python benchmarks/import_logs.py many --repo PATH/TO/SkillLearnBench   # 100 logs, then 1,000
python benchmarks/import_logs.py long --repo PATH/TO/SkillLearnBench   # one of 5, 15 and 50 MB
python benchmarks/import_logs.py usage --repo PATH/TO/SkillLearnBench  # `juror usage`, as `many`
"""

import argparse
import itertools
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

ACTIVATIONS = """
    SELECT count(*) FROM (SELECT DISTINCT task, repeat, skill FROM resource_accesses
                          WHERE kind = 'activate' AND succeeded)"""


def multiply(logs: Path, target: Path, times: int) -> None:
    """Copies with session ids of their own, as juror counts plain copies once."""
    for log in logs.rglob("claude-code.txt"):
        text = log.read_text(encoding="utf-8")
        session = re.search(r'"session_id":"([^"]+)"', text)[1]
        for number in range(times):
            copy = target / log.parent.name / f"run-{number}" / log.name
            copy.parent.mkdir(parents=True)
            copy.write_text(text.replace(session, str(uuid.uuid4())), encoding="utf-8")


def join(logs: Path, target: Path, size: int) -> None:
    """One session of about ``size`` bytes: the logs end to end, and again under new ids."""
    target.parent.mkdir(parents=True)
    session = f'"session_id":"{uuid.uuid4()}"'
    with target.open("w", encoding="utf-8") as file:
        for number, log in enumerate(itertools.cycle(sorted(logs.rglob("claude-code.txt")))):
            text = re.sub(r'"session_id":"[^"]+"', session, log.read_text(encoding="utf-8"))
            for line in re.sub(r'"(toolu_|msg_|uuid":")', rf'"\g<1>{number}-', text).split("\n"):
                file.write(f"{line}\n")
                if file.tell() > size:
                    return


def cost_of(*arguments: str) -> str:
    """The time and memory of one juror command."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "juror", *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"juror {arguments[0]} failed")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return (
        f"{time.perf_counter() - start:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of CPU, "
        f"{peak:.0f} MiB at the peak"
    )


def measure(label: str, logs: Path, db: Path, *options: str) -> None:
    cost = cost_of("import", str(logs), "--db", str(db), *options)
    with closing(sqlite3.connect(db)) as connection:
        (trials,) = connection.execute("SELECT count(*) FROM trial_results").fetchone()
        (accesses,) = connection.execute("SELECT sum(accesses) FROM trial_metrics").fetchone()
        (activations,) = connection.execute(ACTIVATIONS).fetchone()
    print(f"{label}: {trials} trials, {activations} activations, {accesses} accesses, {cost}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repo", type=Path, required=True, help="a checkout of SkillLearnBench")
    parser.add_argument("what", choices=["many", "long", "usage"])
    arguments = parser.parse_args()
    logs = arguments.repo / "eval_keypoints"
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if arguments.what == "long":
            skills = "--skills", str(arguments.repo / "skills/human_authored")
            for size in (5, 15, 50):
                join(logs, log := scratch / f"{size}/log.jsonl", size * 10**6)
                measure(f"{size} MB", log, scratch / f"{size}/juror.db")
                measure(f"{size} MB, with skills", log, scratch / f"{size}/skills.db", *skills)
            return
        if arguments.what == "usage":
            multiply(logs, scratch / "logs", 10)
            print("the logs:", cost_of("usage", str(logs)))
            print("ten times as many:", cost_of("usage", str(scratch / "logs")))
            return
        measure("the logs", logs, scratch / "one/juror.db")
        measure("again", logs, scratch / "one/juror.db")
        multiply(logs, scratch / "logs", 10)
        measure("ten times as many", scratch / "logs", scratch / "ten/juror.db")


if __name__ == "__main__":
    main()
