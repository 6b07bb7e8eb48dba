import numpy as np
import pytest
from scipy.stats import pearsonr

from juror.quality.learned.correlations import interval
from juror.quality.learned.evaluation import source_range

SOURCES = np.repeat(np.arange(30), 20)


def test_without_a_style_of_source_the_interval_is_the_textbook_one():
    lengths, noise = np.random.default_rng(1).normal(size=(2, len(SOURCES)))
    scores = 0.3 * lengths + noise
    expected = pearsonr(scores, lengths).confidence_interval()
    assert interval(scores, lengths, SOURCES) == pytest.approx(tuple(expected), abs=0.025)


def test_copies_within_a_source_do_not_narrow_the_interval():
    scores, lengths = np.random.default_rng(2).normal(size=(2, 30))
    once = interval(scores, lengths, np.arange(30))
    assert interval(scores[SOURCES], lengths[SOURCES], SOURCES) == pytest.approx(once)


def test_few_sources_or_level_scores_give_no_interval():
    scores, lengths = np.random.default_rng(3).normal(size=(2, len(SOURCES)))
    assert interval(scores, lengths, SOURCES % 9 * 2) is None
    assert interval(scores, lengths, SOURCES % 10) is not None
    assert interval(np.ones_like(scores), lengths, SOURCES) is None


def test_the_range_is_of_sources_that_are_large_enough_and_vary():
    lengths, sources = np.arange(79.0), np.repeat([0, 1, 2, 3], [20, 20, 20, 19])
    scores = np.r_[np.arange(20), np.tile([1, -1, -1, 1], 5), np.ones(20), -np.arange(19)]
    assert source_range(scores, lengths, sources) == pytest.approx((0, 1))
    assert source_range(scores[60:], lengths[60:], sources[60:]) is None
