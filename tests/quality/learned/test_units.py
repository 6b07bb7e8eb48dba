import numpy as np
import pytest

from juror.quality.learned.corpus import Text
from juror.quality.learned.reading import WindowReader
from juror.quality.learned.units import Units, average_heading

BODIES = ["# Name\n\nalone\n\n## A\n\none\n\n### B\n\ntwo two", "", "## A\n\nthree\n\nfour"]


@pytest.fixture
def read():
    reader = WindowReader()
    rows = reader.read([Text("Does it.", body) for body in BODIES]).body
    reader.read([Text("Read later.", "## C\n\nfive")])
    texts = np.random.default_rng(0).normal(size=(len(reader.texts), 5)).astype(np.float32)
    state = dict(zip(reader.texts, texts, strict=True))
    return rows, Units(texts, average_heading(rows, texts)), state


def test_a_window_gets_a_share_of_each_heading_above_it(read):
    rows, units, state = read
    a, b = state["A"] - units.heading, state["B"] - units.heading
    expected = [
        state["Name\nalone"],
        state["A\none"] + a / 4,
        state["B\ntwo two"] + (a + b) / 4 / np.sqrt(2),
        state["A\nthree"] + a / 4,
        state["four"] + a / 4,
    ]
    np.testing.assert_allclose(units.of(rows), expected, atol=1e-6)


def test_headings_lend_nothing_on_average(read):
    rows, units, _ = read
    alone = Units(units.texts).of(rows)
    np.testing.assert_allclose(units.of(rows).sum(axis=0), alone.sum(axis=0), atol=1e-5)


def test_pooling_and_projecting_agree_with_the_windows_own_states(read):
    rows, units, _ = read
    windows, vector = units.of(rows), np.arange(5, dtype=np.float32)
    means = [
        np.average(windows[own], axis=0, weights=rows.weight[own]) if own.any() else np.zeros(5)
        for own in (rows.owner == skill for skill in range(len(BODIES)))
    ]
    np.testing.assert_allclose(units.pooled(rows), means, atol=1e-5)
    np.testing.assert_allclose(units.along(vector).of(rows)[:, 0], windows @ vector, atol=1e-5)
