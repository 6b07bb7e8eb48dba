"""The estimates agree with SciPy and statsmodels, with themselves, and with exact enumeration."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from juror.stats.boundary import FIXED, Look
from juror.stats.effects import PASSED, Decision, Method, decide, holm
from juror.stats.estimates import Covers, ValueKind
from juror.stats.passes import pass_k
from juror.stats.samples import Arm, Pairs, Sample


def sample(*tasks):
    numbers = [number for number, values in enumerate(tasks) for _ in values]
    return Sample(np.array(numbers), np.concatenate(tasks).astype(float))


def paired(wins, losses, pairs):
    return sample([1] * wins + [-1] * losses + [0] * (pairs - wins - losses))


def fifths(*counts):
    """Tasks of five pairs, from (delta in fifths, how many such tasks)."""
    return [[np.sign(k)] * abs(k) + [0] * (5 - abs(k)) for k, tasks in counts for _ in range(tasks)]


def test_symmetric_task_deltas_get_exactly_the_paired_t_test():
    tasks = fifths((-1, 10), (0, 20), (1, 22), (2, 20), (3, 10))
    expected = stats.ttest_1samp(np.mean(tasks, axis=1), 0)
    effect = Method().effect(sample(*tasks))
    assert effect.p_value == pytest.approx(expected.pvalue)
    assert (effect.ci_low, effect.ci_high) == pytest.approx(expected.confidence_interval())
    assert (effect.wins, effect.ties, effect.losses, effect.pairs) == (52, 20, 10, 410)
    assert effect.covers is Covers.SIMILAR_TASKS


def test_a_long_tail_widens_its_own_side_and_leaves_the_other_as_students():
    tasks = fifths((-1, 8), (0, 60), (1, 8), (5, 6))
    expected = stats.ttest_1samp(np.mean(tasks, axis=1), 0)
    effect = Method().effect(sample(*tasks))
    assert effect.p_value == pytest.approx(expected.pvalue)
    assert effect.ci_low == pytest.approx(expected.confidence_interval().low)
    assert effect.ci_high > expected.confidence_interval().high + 0.01


def test_an_amount_on_one_task_gets_the_paired_t_tests_p_value():
    before, after = np.random.default_rng(0).normal([[10], [11]], 1, (2, 30))
    after = before + np.concatenate([after[:15] - 11, 11 - after[:15]]) + 0.4
    effect = Method().effect(sample(after - before), ValueKind.AMOUNT)
    assert effect.p_value == pytest.approx(stats.ttest_rel(after, before).pvalue)


@pytest.mark.parametrize(("wins", "losses", "pairs"), [(5, 0, 5), (7, 2, 15), (3, 12, 40)])
def test_few_tasks_get_mcnemars_test(wins, losses, pairs):
    expected = mcnemar([[0, wins], [losses, 0]], exact=False, correction=False).pvalue
    assert Method().effect(paired(wins, losses, pairs)).p_value == pytest.approx(expected)


def test_the_limits_of_tangos_interval_match_a_numerical_fit():
    wins, losses, pairs = 12, 4, 40
    effect = Method().effect(paired(wins, losses, pairs))
    for limit in (effect.ci_low, effect.ci_high):
        lost = optimize.minimize_scalar(
            lambda q, d=limit: -np.log([q + d, q, 1 - 2 * q - d]) @ [wins, losses, 24],
            bounds=(max(0, -limit), (1 - limit) / 2),
            options={"xatol": 1e-10},
        ).x
        score = abs(0.2 - limit) / np.sqrt((2 * lost + limit * (1 - limit)) / pairs)
        assert score == pytest.approx(stats.norm.ppf(0.975), abs=1e-5)


def test_one_conditions_pass_rate_gets_wilsons_interval():
    found = Method().rate_interval(sample([1] * 11 + [0] * 19))
    assert found == pytest.approx(proportion_confint(11, 30, method="wilson"))


@pytest.mark.parametrize("p_values", [[0.04, 0.001, 0.3, 0.02], [0.6, 0.6, 0.01], [0.2]])
def test_holms_correction_matches_statsmodels(p_values):
    missing, *corrected = holm([None, *p_values])
    assert missing is None
    assert corrected == pytest.approx(multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize("pairs", [2, 3, 4, 5, 8, 10, 15])
def test_one_task_holds_its_error_rates_exactly_for_every_true_rate(pairs):
    outcomes = [(w, lost) for w in range(pairs + 1) for lost in range(pairs + 1 - w)]
    effects = [Method().effect(paired(w, lost, pairs)) for w, lost in outcomes]
    counts = [(w, lost, pairs - w - lost) for w, lost in outcomes]
    for before, after in itertools.product(np.linspace(0.01, 0.99, 15), repeat=2):
        win, loss = after * (1 - before), before * (1 - after)
        chances = stats.multinomial.pmf(counts, pairs, [win, loss, 1 - win - loss])
        covered = chances @ [each.ci_low <= after - before <= each.ci_high for each in effects]
        assert covered >= (0.94 if before == after else 0.93), (before, after)


TASKS = st.lists(
    st.lists(st.sampled_from([-1, 0, 1]), min_size=1, max_size=8), min_size=1, max_size=25
)


@given(TASKS, st.sampled_from([FIXED, Look((1, 2, 3), 0), Look((2, 4, 5), 2)]), st.booleans())
def test_interval_p_value_and_decision_agree_and_the_interval_has_width(tasks, look, these):
    effect = Method(look, these).effect(sample(*tasks))
    decision = decide([effect], 0.05)[0]
    assert (
        -1 <= effect.ci_low <= effect.delta + 1e-12 and effect.delta - 1e-12 <= effect.ci_high <= 1
    )
    assert effect.ci_high - effect.ci_low > 0.01
    assert (effect.p_value < 0.05) == (effect.ci_low > 0 or effect.ci_high < 0)
    assert (decision is Decision.BETTER) == (effect.ci_low > 0)
    assert (decision is Decision.WORSE) == (effect.ci_high < 0)


@given(TASKS, st.sampled_from(ValueKind))
def test_swapping_the_conditions_mirrors_the_result(tasks, kind):
    one = Method().effect(sample(*tasks), kind)
    other = Method().effect(sample(*[np.negative(task) for task in tasks]), kind)
    assert (other.wins, other.losses) == (one.losses, one.wins)
    if one.ci_low is not None:
        mirrored = (-other.ci_high, -other.ci_low, other.p_value)
        assert (one.ci_low, one.ci_high, one.p_value) == pytest.approx(mirrored, abs=1e-6)


def test_ties_on_every_task_give_the_rule_of_three():
    effect = Method().effect(sample(*fifths((0, 10))))
    assert effect.ci_high == pytest.approx(1 - 0.05**0.1)
    assert decide([effect], 0.05) == [Decision.UNDECIDED]
    assert decide([Method().effect(sample(*fifths((0, 82))))], 0.05) == [Decision.EQUIVALENT]


def test_many_repeats_of_one_task_do_not_outvote_the_other_tasks():
    effect = Method().effect(sample([1] * 500, *fifths((0, 9))))
    assert effect.delta == pytest.approx(0.1)
    assert effect.p_value > 0.3


def test_a_noisy_task_with_one_pair_is_not_steadied_by_another_tasks_many():
    assert Method().effect(sample([1], [0] * 200)).p_value > 0.05


@pytest.mark.parametrize("values", [[0.0] * 9, [1e-17] * 9, [3.5, 3.6]])
def test_an_amount_that_cannot_show_its_spread_gets_no_interval(values):
    effect = Method().effect(sample(values), ValueKind.AMOUNT)
    assert (effect.ci_low, effect.ci_high, effect.p_value) == (None, None, None)


def test_a_count_that_never_varies_still_gets_an_interval_with_width():
    effect = Method().effect(sample([2] * 5), ValueKind.COUNT)
    assert 0 < effect.ci_low < 2 < effect.ci_high


def test_a_comparison_is_undecided_when_holm_takes_its_significance():
    marginal, flat = Method().effect(paired(5, 0, 10)), Method().effect(paired(1, 1, 10))
    assert decide([marginal], 0.05) == [Decision.BETTER]
    assert decide([marginal, flat, flat], 0.05)[0] is Decision.UNDECIDED


def arms(before, after, **columns):
    task = np.zeros(len(before), np.intp)
    return Pairs(
        *(
            Arm(task, np.arange(len(task)), {PASSED: np.array(passed, float)} | columns)
            for passed in (before, after)
        )
    )


def test_normalised_gain_is_the_share_of_headroom_and_shares_the_deltas_test():
    pairs = arms([1] * 10 + [0] * 30, [1] * 25 + [0] * 15)
    gain = Method().normalised_gain(pairs)
    assert gain.delta == pytest.approx(0.5)
    assert 0 < gain.ci_low < 0.5 < gain.ci_high <= 1
    assert gain.p_value == Method().effect(pairs.differences(PASSED)).p_value
    assert Method().normalised_gain(arms([1] * 5, [0] * 5)).delta is None


def test_cost_per_pass_charges_failures_to_the_passes():
    effect = Method().per_pass(arms([1, 0, 0, 0] * 10, [1, 1, 0, 0] * 10, cost=np.ones(40)), "cost")
    assert effect.delta == pytest.approx(2 - 4)
    assert effect.ci_low < -2 < effect.ci_high
    assert Method().per_pass(arms([0] * 4, [1] * 4, cost=np.ones(4)), "cost").delta is None
    assert Method().per_pass(arms([1, 0] * 2, [1] * 4, cost=np.ones(4)), "cost").ci_low is None


def test_pass_at_k_and_pass_hat_k_match_counting_every_subset():
    tasks = [[1, 0, 0, 1, 1], [0, 0, 0, 0, 1], [1, 1, 1], [0] * 5]
    found = pass_k(sample(*tasks))
    assert [(each.k, each.tasks) for each in found] == [(1, 4), (2, 4), (3, 4), (4, 3), (5, 3)]
    for each in found:
        subsets = [
            list(itertools.combinations(task, each.k)) for task in tasks if len(task) >= each.k
        ]
        for value, rule in ((each.pass_at_k, any), (each.pass_hat_k, all)):
            assert value == pytest.approx(np.mean([np.mean(list(map(rule, s))) for s in subsets]))
