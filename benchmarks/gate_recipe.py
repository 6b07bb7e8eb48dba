"""How often the gate of docs/own-skill.md passes an edit that changes nothing, and one that harms.

python benchmarks/gate_recipe.py

Each made-up case has five expectations. A trial is a good or a bad one, and meets each expectation
with a chance that depends on that, so expectations fail together, as real ones do.
"""

import numpy as np

from juror.stats.effects import Changes, Method
from juror.stats.samples import Sample

STUDIES, EXPECTATIONS = 1000, 5
#: Cases, trials of each arm, and the margin.
DESIGNS = [(3, 10, 0.05), (3, 10, 0.2), (5, 6, 0.2), (5, 10, 0.2), (5, 10, 0.15)]


def shares(rng: np.random.Generator, means: np.ndarray, trials: int) -> np.ndarray:
    means = means.repeat(trials).clip(0.01, 0.99)
    return rng.binomial(EXPECTATIONS, rng.beta(3 * means, 3 * (1 - means))) / EXPECTATIONS


def pass_rate(cases: int, trials: int, margin: float, loss: float) -> float:
    rng, passed = np.random.default_rng(0), 0
    for _ in range(STUDIES):
        means = rng.uniform(0.65, 1, cases)
        differences = shares(rng, means - loss, trials) - shares(rng, means, trials)
        changes = Changes(Sample(np.arange(cases).repeat(trials), differences), binary=False)
        passed += changes.effect(Method(these_tasks=True)).ci_low > -margin
    return passed / STUDIES


if __name__ == "__main__":
    print("cases, trials, margin: passes with no loss, and with a loss of 10, 20 and 30 points")
    for design in DESIGNS:
        print(*design, *(f"{pass_rate(*design, loss):.1%}" for loss in (0, 0.1, 0.2, 0.3)))
