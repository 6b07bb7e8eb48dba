"""What the coordinator alone can carry, on simulated sandboxes. It needs Docker, to record from.

python -m benchmarks.scale [--trials 50000] [--at-once 500] [--seconds 30]
"""

import argparse
import contextlib
import random
import resource
import statistics
import tempfile
import time
from pathlib import Path

from juror.cli.app import main as juror
from tests.support.simulated import Tape, copies
from tests.support.studies import rows

SUITE = Path(__file__).resolve().parents[1] / "tasks"
COPIES, CONDITIONS = 17, 3


def at_work(spans: list[tuple[float, float]]) -> list[int]:
    """How many trials were at work in each second, from the first's end to the last's start."""
    first, last = min(end for _, end in spans), max(start for start, _ in spans)
    counts = [0] * int(last - first)
    for start, end in spans:
        for second in range(max(0, int(start - first + 1)), min(len(counts), int(end - first + 1))):
            counts[second] += 1
    return counts


def measure(trials: int, at_once: int, seconds: float) -> None:
    tape = Tape.record(SUITE, "--agent", "reader")
    suite = copies(SUITE, COPIES, "suite")
    repeats = -(-trials // (len(list(suite.iterdir())) * CONDITIONS))
    spans, chance = [], random.Random(0)

    def work() -> None:
        start = time.monotonic()
        time.sleep(seconds * chance.uniform(0.5, 1.5))
        spans.append((start, time.monotonic()))

    began, cpu = time.monotonic(), time.process_time()
    flags = f"--tasks {suite} --agent reader --trials {repeats} --concurrency {at_once}"
    with tape.replayed(work), contextlib.suppress(SystemExit), contextlib.redirect_stdout(None):
        juror(["--debug", "run", *flags.split()])
    took, cpu = time.monotonic() - began, time.process_time() - cpu
    # Read now: listing the run's files below takes more memory than juror's report does.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    print(rows("SELECT condition, outcome, count(*) AS n FROM trial_results GROUP BY 1, 2"))
    (stored,) = rows("SELECT count(*) AS attempts, sum(state = 'final') AS trials FROM attempts")
    counts = at_work(spans)
    disk = sum(path.stat().st_size for path in Path("runs").rglob("*") if path.is_file())
    print(f"{stored['trials']} trials from {stored['attempts']} attempts in {took:.0f} s")
    print(f"the analysis and report took the last {began + took - spans[-1][1]:.0f} s")
    print(f"agents at work: median {statistics.median(counts):g}, most {max(counts)}")
    print(f"CPU: {1000 * cpu / stored['trials']:.1f} ms a trial; stored: {disk / 2**20:.0f} MB")
    print(f"peak memory: {peak / 2**10:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=50_000)
    parser.add_argument("--at-once", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=30, help="an agent's mean working time")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        measure(arguments.trials, arguments.at_once, arguments.seconds)


if __name__ == "__main__":
    main()
