import numpy as np
import pytest

from juror.quality.learned.fitting import fit_scale


@pytest.fixture
def skills():
    """Lengths, and noise."""
    return np.exp(np.random.default_rng(0).normal([8.5, 0], [0.8, 0.3], (2000, 2))).T


def test_length_explains_no_score_of_the_body(skills):
    size, noise = skills
    z = fit_scale("B2", size * noise, size).z(size * noise, size)
    assert np.corrcoef(z, np.log(size))[0, 1] == pytest.approx(0, abs=1e-6)


def test_length_is_never_paid_for_even_if_long_skills_have_less_evidence(skills):
    size, noise = skills
    assert fit_scale("B2", noise / size, size).slope == 0


def test_a_description_gains_nothing_by_being_short(skills):
    size, noise = skills
    assert fit_scale("A2", size * noise, size).slope == 0


def test_skills_of_one_length_can_be_scaled(skills):
    same, evidence = np.full(2000, 100.0), skills[1]
    z = fit_scale("B1", evidence, same).z(evidence, same)
    assert (z.mean(), z.std()) == pytest.approx((0, 1))
