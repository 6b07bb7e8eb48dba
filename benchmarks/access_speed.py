"""Time and memory of analysing SkillLearnBench's 100 logs, and ten times as many.

    python benchmarks/access_speed.py --logs PATH/TO/SkillLearnBench

Each size runs in a process of its own. "detect" reads each raw log and finds its accesses.
"analyze" is `juror analyze` on stored trajectories: accesses, the heuristic and the database.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from juror.analysis.analyze import analyze_run
from juror.analysis.trial import examine
from juror.files import read_text
from juror.store.database import Store
from juror.store.tables.runs import Attempt, Run, Variant
from juror.trajectories.artifacts import TrialPaths
from juror.trajectories.logs.claude_code import read_claude_code

LOGS = "eval_keypoints/*/*/claude-code.txt"


def store_runs(root: Path, folder: Path) -> None:
    """Two runs: "1" has each log once, and "10" has each ten times."""
    logs = sorted(root.glob(LOGS))
    shutil.copytree(root / "skills/human_authored", folder / "skills")
    for log in logs:
        read_claude_code(read_text(log)).write(TrialPaths(folder / log.parent.name).trajectory)
    with Store(folder / "juror.db", create=True).writing() as session:
        for copies in (1, 10):
            session.add(Run(id=str(copies), juror_version="", suite="", origin="import"))
            session.flush()
            for log in logs:
                arm = {"run_id": str(copies), "task": log.parent.name, "condition": "source"}
                session.add(Variant(**arm, path=f"skills/{log.parent.parent.name}"))
                session.add_all(
                    Attempt(**arm, repeat=repeat, outcome="error", artifacts=log.parent.name)
                    for repeat in range(1, copies + 1)
                )


def measure(root: Path, folder: Path, job: str, copies: int) -> None:
    logs = sorted(root.glob(LOGS)) * copies
    began, cpu = time.perf_counter(), time.process_time()
    if job == "detect":
        trials = (examine(read_claude_code(read_text(log)), None, None) for log in logs)
        accesses = sum(access.succeeded for trial in trials for access in trial.accesses)
    else:
        accesses = analyze_run(Store(folder / "juror.db"), str(copies), []).accesses
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{job:8}{len(logs):5} logs: {time.perf_counter() - began:5.1f} s, "
        f"{time.process_time() - cpu:5.1f} s of CPU, {peak:.0f} MB at most, {accesses} accesses"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--logs", type=Path, required=True, help="a checkout of SkillLearnBench")
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.one and given.one[1] == "store":
        store_runs(given.logs, Path(given.one[0]))
    elif given.one:
        measure(given.logs, Path(given.one[0]), given.one[1], int(given.one[2]))
    else:
        jobs = [("store", 0), ("detect", 1), ("detect", 10), ("analyze", 1), ("analyze", 10)]
        with tempfile.TemporaryDirectory() as folder:
            for job, copies in jobs:
                subprocess.run(
                    [sys.executable, *sys.argv, "--one", folder, job, str(copies)], check=True
                )


if __name__ == "__main__":
    main()
