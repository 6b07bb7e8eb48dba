"""How often `juror improve` claims a gain, beside two rules that judge on the search's own trials.

python benchmarks/improvement.py [--scores FILE.csv ...]

Four candidates meet an original on 8 tasks, in 200 trials. The shares, the search and the test are
the command's own. Rewards are passes at made-up rates or, with a file that has the columns model,
task, condition and reward, real results of one model with skills, drawn again with replacement.
"""

import argparse
import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from juror.optimize.search import choose_winner, share_out, spread_over
from juror.stats.effects import Changes, Decision, Method, decide
from juror.stats.samples import Sample

TASKS, TRIALS, NAMES, STUDIES = 8, 200, "abcd", 1000
#: Tasks with a higher mean leave no room for the largest gain.
ROOM = 0.7


def pools_in(file: Path) -> list[np.ndarray]:
    rewards = defaultdict(list)
    with file.open(encoding="utf-8") as lines:
        for row in csv.DictReader(lines):
            if row["condition"] == "source":
                rewards[row["model"], row.get("agent"), row["task"]].append(float(row["reward"]))
    return [np.array(each) for each in rewards.values() if len(each) >= 5 and np.mean(each) <= ROOM]


def study(rng: np.random.Generator, pools: Sequence[np.ndarray], gain: float) -> Iterator[bool]:
    """Whether each rule claims a gain. Only the last candidate has one, if any."""
    chosen = [pools[at] for at in rng.integers(len(pools), size=TASKS)]

    def play(name: str, sets: int, start: int = 0) -> Sample:
        tasks, repeats = spread_over(list(range(TASKS)), sets, start)
        rows = []
        for pool in (chosen[task] for task in tasks):
            mended = rng.random(repeats) < gain * (name == NAMES[-1]) / (1 - pool.mean())
            rows.append(np.where(mended, 1, rng.choice(pool, repeats)))
        return Sample(np.repeat(tasks, repeats), np.concatenate(rows))

    shares, seen = share_out(TRIALS, len(NAMES), proposing=True), defaultdict(list)

    def run_round(number: int, names: Sequence[str], sets: int) -> dict[str, list[float]]:
        found = {name: list(play(name, sets, number).values) for name in names}
        for name in names:
            seen[name] += found[name]
        return found

    before = play("original", shares.diagnosis).values
    winner = choose_winner(NAMES, shares.search, run_round)
    old, new = (play(name, shares.confirmation // 2) for name in ("original", winner))
    changes = Changes(Sample(old.task, new.values - old.values), binary=False)
    yield decide([changes.gain(Method(these_tasks=True))], 0.05)[0] is Decision.BETTER
    after = np.array(seen[winner])
    error = np.sqrt(after.var() / len(after) + before.var() / len(before))
    yield after.mean() > before.mean()
    yield after.mean() - before.mean() > 0.2 * error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scores", type=Path, nargs="*", default=[])
    made_up = [(np.arange(100) < rate).astype(float) for rate in range(10, 71, 5)]
    noises = {"made-up": made_up} | {f.name: pools_in(f) for f in parser.parse_args().scores}
    print("noise, true gain: juror, any higher score, 0.2 standard errors")
    for name, pools in noises.items():
        for gain in (0, 0.15, 0.3):
            rng = np.random.default_rng(0)
            claims = np.mean([list(study(rng, pools, gain)) for _ in range(STUDIES)], axis=0)
            print(f"{name} ({len(pools)} tasks), {gain}:", *(f"{each:.1%}" for each in claims))


if __name__ == "__main__":
    main()
