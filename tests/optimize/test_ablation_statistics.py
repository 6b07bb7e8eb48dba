from dataclasses import replace

import numpy as np
import pytest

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


def verdicts_on(found):
    return decide_parts(found, estimate(found), margin=0.15)


def with_errors(found, chance):
    lost = np.random.default_rng(1).random(len(found.reward)) < chance
    return replace(found, reward=np.where(lost, np.nan, found.reward))


def test_a_skill_that_never_works_is_not_covered_by_one_that_does():
    found = draws(lambda kept: kept[:, 0])
    found.task[::2] = 1
    for each in (found.kept, found.chance):
        each[::2, :2] = each[1::2, 2:] = 1
    found = replace(found, reward=found.kept[:, 0] * (found.task == 0))
    assert verdicts_on(found) == ["needed", "dispensable", "undecided", "undecided"]


@pytest.mark.parametrize(("tasks", "idle"), [(2, "undecided"), (50, "dispensable")])
def test_a_task_lost_to_errors_may_have_needed_any_part(tasks, idle):
    found = replace(draws(lambda kept: kept[:, 0]), task=np.arange(600) % tasks)
    assert verdicts_on(with_errors(found, found.task == 1)) == ["needed", idle, idle, idle]


def test_errors_that_depend_on_a_part_withhold_only_what_they_could_explain():
    found = draws(lambda kept: kept[:, 0])
    for part, expected in enumerate([["needed", "dispensable"], ["needed", "undecided"]]):
        verdicts = verdicts_on(with_errors(found, 0.7 * (1 - found.kept[:, part])))
        assert verdicts == [*expected, "dispensable", "dispensable"]
    coin = draws(lambda kept: np.arange(len(kept)) % 2.0)
    failures_hidden = with_errors(coin, (1 - coin.kept[:, 0]) * (1 - coin.reward))
    assert verdicts_on(failures_hidden)[0] == "undecided"


@pytest.mark.parametrize("tasks", [1, 40])
def test_a_few_unrelated_errors_withhold_nothing(tasks):
    found = replace(draws(lambda kept: kept[:, 0], trials=200), task=np.arange(200) % tasks)
    assert verdicts_on(with_errors(found, 0.05)) == ["needed", *["dispensable"] * 3]
