"""What a budget costs in time and in money.

python -m benchmarks.budget judge   # the trial phase beside a quick and a slow judge; needs Docker
python -m benchmarks.budget waste   # the share of a budget that goes on sets it cuts short
"""

import argparse
import contextlib
import itertools
import os
import random
import statistics
import tempfile
import time
from datetime import datetime
from pathlib import Path

from juror.models.meter import Meter
from tests.study.test_budget import play
from tests.study.test_spending import solves
from tests.support.model_server import ModelServer
from tests.support.studies import rows, run, write_task

AGENT_SEC, SLOW_JUDGE_SEC = 1, 10
STUDIES, TASKS, REPEATS = 500, 30, 5


def trial_phase(judge_sec: float) -> float:
    """Seconds from the first trial's start to the last one's end: 12 trials, four at a time."""

    def script(request: dict) -> object:
        time.sleep(AGENT_SEC if request.get("tools") else judge_sec)
        return solves(request)

    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["JUROR_STATE_DIR"] = str(Path("state").absolute())
        Path("juror.toml").write_text('[prices."openai/scripted"]\ninput = 0\noutput = 1000\n')
        with ModelServer(script) as server:
            model = ("--model", "openai/scripted", "--api-base", server.url)
            flags = (*model, "--budget", 100, "--concurrency", 4)
            run(write_task("task"), *flags, agent="builtin", conditions="none,source", trials=6)
        attempts = rows("SELECT started_at, total_seconds FROM attempts")
    starts = [datetime.fromisoformat(row["started_at"]).timestamp() for row in attempts]
    ends = [start + row["total_seconds"] for start, row in zip(starts, attempts, strict=True)]
    return max(ends) - min(starts)


def judge(rounds: int) -> None:
    trial_phase(0)  # Builds the image, and loads the model's client.
    pairs = [(trial_phase(0), trial_phase(SLOW_JUDGE_SEC)) for _ in range(rounds)]
    quick, slow = map(statistics.median, zip(*pairs, strict=True))
    print(f"quick judge {quick:.1f} s, slow judge {slow:.1f} s: {slow / quick - 1:+.1%}")


def wasted(seed: int, share: float, at_once: int) -> float:
    """Task costs are log-normal, and the first set is a cheap one."""
    draw = random.Random(seed)
    costs = [draw.lognormvariate(0, 1) for _ in range(TASKS)]
    costs[0] = statistics.mean(costs) / 15
    sets = [
        (f"task-{task}", cost * draw.lognormvariate(0, 0.3))
        for _ in range(REPEATS)
        for task, cost in enumerate(costs)
    ]
    meter = Meter(share * sum(cost for _, cost in sets))
    return play(meter, sets, at_once).wasted / meter.limit


def waste() -> None:
    for share, at_once in itertools.product((0.1, 0.5, 0.9), (1, 8)):
        lost = [wasted(seed, share, at_once) for seed in range(STUDIES)]
        mean, high = statistics.mean(lost), statistics.quantiles(lost, n=20)[-1]
        print(
            f"a budget of {share:.0%} of the study, {at_once} at a time: "
            f"{mean:.1%} wasted, 95th percentile {high:.1%}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["judge", "waste"])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    judge(arguments.rounds) if arguments.what == "judge" else waste()
