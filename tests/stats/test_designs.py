"""The sequential boundary and the power of a design."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.power import TTestPower

from benchmarks import simulate
from benchmarks.simulated_suites import Suite, flips, lopsided, paper
from juror.stats.boundary import Look, plan_looks
from juror.stats.effects import PASSED
from juror.stats.power import PowerModel, Spread


@pytest.mark.parametrize("schedule", [(1, 2), (1, 2, 3, 4, 5), (2, 3, 5, 6, 7)])
def test_the_looks_together_spend_five_percent_by_scipys_multivariate_normal(schedule):
    edges = np.array([stats.norm.isf(Look(schedule, i).alpha / 2) for i in range(len(schedule))])
    correlation = np.sqrt(
        np.minimum.outer(schedule, schedule) / np.maximum.outer(schedule, schedule)
    )
    inside = stats.multivariate_normal(cov=correlation, seed=0).cdf(edges, lower_limit=-edges)
    assert 1 - inside == pytest.approx(0.05, abs=2e-4)


def test_a_repeated_p_value_is_five_percent_at_the_boundary_and_grows_with_the_plain_one():
    look = Look((1, 2, 3, 4, 5), 1)
    assert look.adjust(look.alpha) == pytest.approx(0.05)
    adjusted = [look.adjust(p) for p in (0, 1e-200, 1e-9, 0.001, 0.05, 0.5, 1)]
    assert adjusted == sorted(adjusted)
    assert (adjusted[0], adjusted[-1]) == (0, 1)


def test_there_are_at_most_five_looks_and_the_last_is_at_the_end():
    assert [plan_looks(n) for n in (1, 3, 12)] == [(1,), (1, 2, 3), (3, 5, 8, 10, 12)]


def test_power_on_many_tasks_is_statsmodels_for_the_t_test():
    expected = TTestPower().power(0.03 / np.sqrt(0.02 + 0.2 / 5), nobs=400, alpha=0.05)
    assert PowerModel(0.03, Spread(0.2, 0.02)).power(400, 5) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("tasks", [1, 3, 82])
def test_the_repeats_needed_reach_the_power_and_one_fewer_does_not(tasks):
    study = PowerModel(0.1, Spread(0.3, 0.005))
    repeats = study.repeats_needed(tasks)
    assert study.power(tasks, repeats - 1) < 0.8 <= study.power(tasks, repeats)


def test_repeats_cannot_make_up_for_too_few_tasks_unless_only_those_tasks_matter():
    assert PowerModel(0.05, Spread(0.2, 0.04)).repeats_needed(20) is None
    assert PowerModel(0.05, Spread(0.2, 0.04), these_tasks=True).repeats_needed(20) < 50


def test_the_spread_of_a_large_pilot_is_the_true_one():
    rng = np.random.default_rng(0)
    suite = Suite.draw(rng, paper, 20_000, 0.05)
    before, after = suite.chances, suite.chances + suite.effects
    found = Spread.of(suite.run(rng, 5, lost=0.1).differences(PASSED))
    assert found.within == pytest.approx(
        (before * (1 - before) + after * (1 - after)).mean(), abs=0.004
    )
    assert found.between == pytest.approx(suite.effects.var(), abs=0.004)


@pytest.mark.parametrize("sequential", [False, True])
@pytest.mark.parametrize(
    ("population", "tasks", "effect"),
    [(paper, 3, 0), (lopsided, 10, 0), (flips, 10, 0.13), (paper, 82, 0)],
)
def test_a_short_simulation_keeps_its_coverage(population, tasks, effect, sequential):
    assert simulate.rates(population, tasks, 5, effect, sequential, 400).covered >= 0.93


def test_a_thirteen_point_effect_is_decided_with_half_the_trials():
    early = simulate.rates(paper, 82, 5, 0.13, True, 300)
    assert early.used <= 0.5
    assert early.better > 0.97


@given(
    st.floats(0.001, 1), st.floats(0, 0.5), st.floats(0, 1), st.integers(1, 12), st.integers(1, 900)
)
def test_power_is_a_probability_whatever_is_assumed(effect, within, between, tasks, repeats):
    assert 0 <= PowerModel(effect, Spread(within, between)).power(tasks, repeats) <= 1
