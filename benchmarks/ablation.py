"""How well `juror ablate` finds the parts that matter, beside leaving one part out at a time.

python benchmarks/ablation.py [--studies 200]

Each made-up skill has 24 parts. The chances and verdicts come from the code that the command uses.
"""

import argparse
from collections.abc import Callable

import numpy as np
from scipy.stats import false_discovery_control, fisher_exact

from juror.stats.ablation import BATCH, Draws, PartVerdict, decide_parts, estimate, next_chances

PARTS, MARGIN = 24, 0.15
World = Callable[[np.ndarray], np.ndarray]
#: Each world's chance of a pass, how many of its first parts matter, and the trials to try.
WORLDS: dict[str, tuple[World, int, tuple[int, ...]]] = {
    "all three are needed": (lambda z: 0.25 + 0.6 * z[:, :3].prod(axis=1), 3, (150, 200, 300)),
    "each adds 27 points": (lambda z: 0.04 + 0.27 * z[:, :3].sum(axis=1), 3, (200, 300, 400)),
    "one is needed, and either of two": (
        lambda z: 0.25 + 0.6 * z[:, 0] * z[:, 1:3].max(axis=1),
        3,
        (200, 400),
    ),
    "two add 27 points, one takes 27": (
        lambda z: 0.35 + 0.27 * (z[:, :2].sum(axis=1) - z[:, 2]),
        3,
        (200, 400),
    ),
    "none matters": (lambda z: np.full(len(z), 0.6), 0, (200,)),
}


def ablate(rng: np.random.Generator, world: World, trials: int) -> list[PartVerdict]:
    kept, chance = np.empty((0, PARTS)), np.empty((0, PARTS))
    reward = np.empty(0)
    while True:
        done = len(reward)
        draws = Draws(np.arange(done) // BATCH, np.zeros(done, int), reward, kept, chance)
        if done == trials:
            return decide_parts(draws, estimate(draws), MARGIN)
        chances = np.tile(next_chances(draws), (min(BATCH, trials - done), 1))
        new = (rng.random(chances.shape) < chances).astype(float)
        kept, chance = np.vstack([kept, new]), np.vstack([chance, chances])
        reward = np.append(reward, rng.random(len(new)) < world(new))


def leave_one_out(rng: np.random.Generator, world: World, each: int) -> float:
    """The share of the three parts that it finds. The whole skill gets three times the trials."""
    whole = rng.binomial(3 * each, world(np.ones((1, PARTS)))[0])
    passes = rng.binomial(each, world(1 - np.eye(PARTS)))
    tables = ([[whole, 3 * each - whole], [count, each - count]] for count in passes)
    p_values = [fisher_exact(table, alternative="greater").pvalue for table in tables]
    return float((false_discovery_control(p_values)[:3] <= 0.05).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    rng, studies = np.random.default_rng(given.seed), range(given.studies)
    for name, (world, matter, sizes) in WORLDS.items():
        print(name)
        for trials in sizes:
            verdicts = np.array([ablate(rng, world, trials) for _ in studies])
            found, spare = np.isin(verdicts, ("needed", "harmful")), verdicts == "dispensable"
            false = found[:, matter:].sum(axis=1) / np.maximum(found.sum(axis=1), 1)
            share = found[:, :matter].sum() / max(matter, 1) / len(found)
            print(
                f"  {trials} trials: finds {share:.0%}, "
                f"false discoveries {false.mean():.1%}, idle parts dispensable "
                f"{spare[:, matter:].mean():.0%}, parts 2 and 3 both dispensable "
                f"{spare[:, 1:3].all(axis=1).mean():.1%}"
            )
    for name, sizes in (("all three are needed", (12, 15, 18)), ("each adds 27 points", (45, 60))):
        for each in sizes:
            share = np.mean([leave_one_out(rng, WORLDS[name][0], each) for _ in studies])
            print(f"leaving one out, {name}: finds {share:.0%} in {each * (PARTS + 3)} trials")


if __name__ == "__main__":
    main()
