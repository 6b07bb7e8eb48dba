import numpy as np

from benchmarks.ablation import WORLDS, ablate
from juror.stats.ablation import Draws, decide_parts, estimate


def studies(world, trials, count):
    rng = np.random.default_rng(1)
    return np.array([ablate(rng, WORLDS[world][0], trials) for _ in range(count)])


def test_needed_and_harmful_parts_are_found_and_idle_ones_seldom():
    verdicts = studies("two add 27 points, one takes 27", 400, 6)
    assert (verdicts[:, :3] == ["needed", "needed", "harmful"]).mean() > 0.85
    assert np.isin(verdicts[:, 3:], ("needed", "harmful")).mean() < 0.03


def draws(reward_of, trials=600, parts=4):
    rng, chance = np.random.default_rng(0), np.full((trials, parts), 0.85)
    kept = (rng.random(chance.shape) < chance).astype(float)
    return Draws(np.arange(trials) // 50, np.zeros(trials, int), reward_of(kept), kept, chance)


def test_of_two_parts_that_repeat_each_other_only_one_is_dispensable():
    found = draws(lambda kept: kept[:, :2].max(axis=1), trials=1200)
    verdicts = decide_parts(found, estimate(found), margin=0.3)
    assert verdicts[:2].count("dispensable") < 2 and verdicts[2:] == ["dispensable"] * 2


def test_where_the_skill_never_works_no_part_is_dispensable():
    found = draws(lambda kept: np.zeros(len(kept)))
    assert set(decide_parts(found, estimate(found), margin=0.15)) == {"undecided"}
