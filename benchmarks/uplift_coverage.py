"""How often the interval of `juror score --uplift` holds the true correlation, by simulation.

Each skill has a score and a true uplift; each task has five trials with and without its skill.
The truth is the correlation of score and *measured* uplift in 200,000 such skills.
"""

import argparse

import numpy as np

from juror.stats.correlation import correlate, group_means
from juror.stats.effects import holm

TRIALS = 5
#: The weight of the score in the uplift, whether scores are skewed, and tasks for each skill.
SETTINGS = {
    "no relation": (0.0, False, 1),
    "strong relation": (0.8, False, 1),
    "skewed scores": (0.5, True, 1),
    "three tasks share each skill": (0.5, False, 3),
}


def draw(rng, skills, weight, skewed, share):
    """The scores and measured uplifts of tasks, ``share`` in a row having one skill."""
    score = rng.exponential(size=skills) - 1 if skewed else rng.normal(size=skills)
    effect = weight * score + np.sqrt(1 - weight**2) * rng.normal(size=skills)
    ease = rng.normal(-0.5, 1.5, size=skills * share)
    chances = [1 / (1 + np.exp(-odds)) for odds in (ease, ease + 0.7 + 1.5 * effect.repeat(share))]
    without, given = (rng.binomial(TRIALS, chance) / TRIALS for chance in chances)
    return score.repeat(share), given - without


def coverage(skills, setting, rounds, seed=0, grouped=True):
    rng, share = np.random.default_rng(seed), setting[2]
    x, y = (side.reshape(-1, share).mean(1) for side in draw(rng, 200_000, *setting))
    if not grouped:
        x, y = draw(rng, 200_000, *setting)
    truth = np.corrcoef(x, y)[0, 1]
    size = share if grouped else 1
    groups = np.arange(skills * share).reshape(-1, size).tolist()
    held = []
    for _ in range(rounds):
        found = correlate(*(group_means(side, groups) for side in draw(rng, skills, *setting)))
        if found and found.ci_low is not None:
            held.append(found.ci_low <= truth <= found.ci_high)
    return float(np.mean(held))


def false_alarms(skills, rounds, seed=0):
    """How often any of seven unrelated scores is declared to go with uplift."""
    rng, alarms = np.random.default_rng(seed), 0
    for _ in range(rounds):
        _, uplift = draw(rng, skills, 0.0, False, 1)
        found = [correlate(rng.normal(size=skills), uplift) for _ in range(7)]
        alarms += any(p is not None and p < 0.05 for p in holm([f and f.p_value for f in found]))
    return alarms / rounds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2000)
    rounds, sizes = parser.parse_args().rounds, (6, 12, 40)
    print("Skills:", *sizes)
    for name, setting in SETTINGS.items():
        print(name, *(f"{coverage(size, setting, rounds):.1%}" for size in sizes), flush=True)
    shared = SETTINGS["three tasks share each skill"]
    naive = (coverage(size, shared, rounds, grouped=False) for size in sizes)
    print("the same, were tasks taken as independent", *(f"{each:.1%}" for each in naive))
    print("false alarms among seven", *(f"{false_alarms(size, rounds):.1%}" for size in sizes))


if __name__ == "__main__":
    main()
