"""Made-up populations of tasks, for which the true effect is known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from juror.stats.effects import PASSED
from juror.stats.estimates import ENOUGH_TASKS
from juror.stats.samples import Arm, Floats, Pairs

#: Draws tasks for a mean effect: each one's chance to pass under the baseline, and its effect.
Population = Callable[[Generator, int, float], tuple[Floats, Floats]]


def _room_for(rng: Generator, effects: Floats) -> Floats:
    return rng.uniform(np.maximum(0, -effects), np.minimum(1, 1 - effects))


def paper(rng: Generator, tasks: int, effect: float) -> tuple[Floats, Floats]:
    """Half the tasks are always or never passed. On the rest the effect varies, either way."""
    movable = rng.random(tasks) < 0.5
    effects = movable * (2 * effect + rng.uniform(-0.35, 0.35, tasks))
    return np.where(movable, _room_for(rng, effects), rng.random(tasks) < 0.33), effects


def even(rng: Generator, tasks: int, effect: float) -> tuple[Floats, Floats]:
    """The same effect on every task, and as much noise as there can be."""
    return np.full(tasks, 0.5 - effect / 2), np.full(tasks, effect)


def flips(rng: Generator, tasks: int, effect: float) -> tuple[Floats, Floats]:
    """Every task is always or never passed. The effect is the share that the condition unlocks."""
    effects = (rng.random(tasks) < effect).astype(float)
    return (1 - effects) * (rng.random(tasks) < 0.4), effects


def lopsided(rng: Generator, tasks: int, effect: float) -> tuple[Floats, Floats]:
    """Small gains on nine tasks in ten hide a collapse on the tenth."""
    effects = np.where(rng.random(tasks) < 0.1, -0.9, 0.1) + effect
    return _room_for(rng, effects), effects


@dataclass(frozen=True)
class Suite:
    chances: Floats
    effects: Floats
    #: What juror's interval claims to cover: these tasks' mean effect, or the population's.
    truth: float

    @classmethod
    def draw(
        cls,
        rng: Generator,
        population: Population,
        tasks: int,
        effect: float,
        *,
        these_tasks: bool = False,
    ) -> "Suite":
        chances, effects = population(rng, tasks, effect)
        if tasks >= ENOUGH_TASKS and not these_tasks:
            return cls(chances, effects, effect)
        if effect == 0:  # For a few tasks, no effect means that their own effects cancel.
            effects = effects - effects.mean()
            return cls(
                np.clip(chances, np.maximum(0, -effects), np.minimum(1, 1 - effects)), effects, 0
            )
        return cls(chances, effects, float(effects.mean()))

    def run(self, rng: Generator, repeats: int, lost: float = 0) -> Pairs:
        """Matched trials, in the order of their repeats. A share ``lost`` of them are errors."""
        task = np.tile(np.arange(len(self.chances)), repeats)
        arms = []
        for chances in (self.chances, self.chances + self.effects):
            passed = (rng.random(len(task)) < chances[task]).astype(float)
            passed[rng.random(len(task)) < lost] = np.nan
            arms.append(Arm(task, np.arange(len(task)), {PASSED: passed}))
        return Pairs(*arms)


def with_measures(rng: Generator, pairs: Pairs, growth: float) -> tuple[Pairs, dict[str, float]]:
    """Add a cost, a count and a share, which the condition raises by ``growth`` on average.

    Costs are log-normal: a tenth of the tasks cost over three times the median. Also returns the
    true deltas, and the baseline's true cost.
    """
    task = pairs.baseline.task
    tasks = task.max() + 1
    size = rng.lognormal(-0.5, 1, tasks)
    rise = growth * rng.gamma(4, 1 / 4, tasks)
    arms = []
    for arm, factor in ((pairs.baseline, np.ones(tasks)), (pairs.condition, 1 + rise)):
        measures = {
            "cost": (size * factor)[task] * rng.lognormal(-0.125, 0.5, len(task)),
            "count": rng.poisson(1.2 * factor[task]).astype(float),
            "share": rng.binomial(20, 0.05 * factor[task]) / 20,
        }
        arms.append(Arm(arm.task, arm.match, {**arm.columns, **measures}))
    few = tasks < ENOUGH_TASKS
    mean_rise = float(rise.mean()) if few else growth
    return Pairs(*arms), {
        "baseline_cost": float(size.mean()) if few else 1.0,
        "cost": float((size * rise).mean()) if few else growth,
        "count": 1.2 * mean_rise,
        "share": 0.05 * mean_rise,
    }
