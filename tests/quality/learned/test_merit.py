import numpy as np
import pytest

from juror.quality.learned.correlations import correlation
from juror.quality.learned.evaluation import worst_source
from juror.quality.learned.merit import length_bias

LENGTHS = np.linspace(0, 1, 60)


def test_opposite_biases_of_two_sources_do_not_cancel_out():
    scores, lengths = np.r_[LENGTHS, LENGTHS[::-1]], np.r_[LENGTHS, LENGTHS]
    assert correlation(scores, lengths) == pytest.approx(0, abs=1e-9)
    assert length_bias(scores, lengths, np.repeat([0, 1], 60)) == pytest.approx(1)


def test_the_worst_source_is_one_that_is_large_enough_to_judge():
    gaps = np.r_[np.ones(30), np.ones(15), np.zeros(5), -np.ones(19)]
    assert worst_source(gaps, np.repeat([0, 1, 2], [30, 20, 19])) == 0.75
    assert worst_source(gaps[:19], np.zeros(19, int)) is None


def test_a_chance_correlation_in_a_small_source_is_no_bias():
    scores = np.r_[np.tile([1.0, -1, -1, 1], 15), -0.1, 0, 0.1]
    lengths = np.r_[LENGTHS, 0.4, 0.5, 0.6]
    assert length_bias(scores, lengths, np.repeat([0, 1], [60, 3])) < 0.05
