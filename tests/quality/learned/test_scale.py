import numpy as np
import pytest

from juror.quality.learned.scale import fit_scale


@pytest.fixture
def skills():
    """Lengths of descriptions and bodies, and noise."""
    random = np.random.default_rng(0)
    return np.exp(random.normal([5.5, 8.5, 0], [0.5, 0.8, 0.3], (2000, 3))).T


def test_length_explains_no_score_among_short_skills_or_long_ones(skills):
    description, body, noise = skills
    share = body / np.median(body)
    evidence = np.where(share < 1, share**1.5, share**0.5) * noise
    z = fit_scale("B2", evidence, description, body).z(evidence, description, body)
    for half in (share < 1, share > 1):
        assert abs(np.corrcoef(z[half], np.log(body[half]))[0, 1]) < 0.1


@pytest.mark.parametrize("metric", ["A2", "B1", "B2"])
def test_length_is_never_paid_for_even_if_long_skills_have_less_evidence(skills, metric):
    description, body, noise = skills
    evidence = noise / description / body
    scale = fit_scale(metric, evidence, description, body)
    assert (scale.z(evidence, description * 2, body * 2) <= scale.z(evidence, *skills[:2])).all()


def test_a_part_that_a_metric_does_not_read_has_no_say(skills):
    description, body, noise = skills
    evidence = noise * description * body
    a2, b2 = (fit_scale(metric, evidence, description, body) for metric in ("A2", "B2"))
    assert (a2.z(evidence, description, body * 3) == a2.z(evidence, description, body)).all()
    assert (b2.z(evidence, description * 3, body) == b2.z(evidence, description, body)).all()


def test_skills_of_one_length_can_be_scaled(skills):
    same, evidence = np.full(2000, 100.0), skills[2]
    z = fit_scale("B1", evidence, same, same).z(evidence, same, same)
    assert (z.mean(), z.std()) == pytest.approx((0, 1))
