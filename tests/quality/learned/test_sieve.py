import numpy as np
import pytest

from juror.extras import has_extra
from juror.quality.learned.sieve import Examples, fit_sieve
from tests.support.needs import need

LAYERS = [3, 5, 7]


def test_the_sieve_takes_the_layer_that_stops_filler_and_spares_plain_words():
    need(has_extra("ml"), "needs the ml extra")
    vague, filler, plain, real, new_filler, new_plain = np.arange(600).reshape(6, 100)
    states = np.random.default_rng(0).normal(size=(600, 3, 2, 8)).astype(np.float32)
    states[np.r_[vague, filler], :, 0, :4] += 20
    states[new_filler, 1:, 0, :4] += 20  # Layer 3 does not know it for filler,
    states[new_plain, 1, 0, :4] += 20  # and layer 5 takes plain words for filler too.
    train = {
        "vague": vague[:50],
        "praise": vague[50:],
        "filler": filler[:50],
        "evasive": filler[50:],
        "plain": plain,
        "real": real,
    }
    sieve = fit_sieve(Examples(train, new_filler, new_plain), states, LAYERS)
    substance = sieve.substance(states, LAYERS)
    assert sieve.layer == 7
    assert substance[new_filler] == pytest.approx(0.01)
    assert np.median(substance[np.r_[real, new_plain]]) == 1
