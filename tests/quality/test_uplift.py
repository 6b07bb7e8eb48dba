import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from juror.stats.correlation import correlate, linked_groups
from juror.store.bundles import keep
from juror.store.tables.runs import Variant
from tests.support.cli import juror
from tests.support.scores import BODY, write_skill
from tests.support.studies import rows
from tests.support.synthetic import marked_run

pytestmark = pytest.mark.usefixtures("counting")
PASSES = [0, 1, 1, 3, 4, 4, 6, 7, 8, 8]


def marks(passes):
    return {f"t{n}": "1" * count + "0" * (8 - count) for n, count in enumerate(passes)}


def give(store, task, skills, condition="source"):
    """Keep skills for a task, each with as many standard deviations of B2 as given."""
    folder = Path("sources", condition, task)
    for name, level in skills.items():
        write_skill(folder / name, BODY + "flag " * level)
    digest, path = keep(store, folder)
    with store.writing() as session:
        session.add(
            Variant(run_id="marked", task=task, condition=condition, digest=digest, path=path)
        )
    return store.locate(path)


def study(skills=lambda n: {f"s{n}": n}, source=None, **fields):
    source = source or marks(PASSES)
    store = marked_run({"none": dict.fromkeys(source, "0" * 8), "source": source}, **fields)
    return [give(store, task, skills(n)) for n, task in enumerate(source)]


def correlations(*flags):
    found = juror("score", "--uplift", "--json", *flags).json()
    return {each["metric"]: each for each in found["correlations"]}, found


def test_the_kept_copies_are_scored_and_correlated_with_each_tasks_uplift():
    study()
    shutil.rmtree("sources")
    by_metric, _ = correlations()
    b2 = by_metric["B2"]
    assert b2["r"] == pytest.approx(stats.pearsonr(range(10), PASSES).statistic)
    assert 0 < b2["ci_low"] < b2["r"] < b2["ci_high"] < 1
    assert (b2["tasks"], b2["groups"], b2["baseline"]) == (10, 10, "none")
    assert (by_metric["D1"]["r"], by_metric["D1"]["reason"]) == (None, "scores do not vary")
    assert rows("SELECT r FROM score_uplift WHERE metric = 'B2'") == [{"r": b2["r"]}]
    assert "More uplift goes with higher B2 under source" in juror("score", "--run", "marked").out


def test_a_task_with_several_skills_has_their_mean():
    study(lambda n: {f"a{n}": n, f"b{n}": n % 3})
    by_metric, found = correlations()
    means = [(n + n % 3) / 2 for n in range(10)]
    assert by_metric["B2"]["r"] == pytest.approx(stats.pearsonr(means, PASSES).statistic)
    assert any("mean of their scores" in note for note in found["notes"])


def test_tasks_that_share_a_skill_count_once():
    study(lambda n: {f"s{n // 2}": n // 2})
    b2 = correlations()[0]["B2"]
    assert (b2["tasks"], b2["groups"], b2["ci_low"], b2["reason"]) == (10, 5, None, "too few tasks")
    assert b2["r"] == pytest.approx(stats.pearsonr(range(5), [1, 4, 8, 13, 16]).statistic)
    assert "cannot tell" in juror("score", "--uplift").out


def test_errors_are_no_failures_and_a_task_without_a_pair_is_named():
    study(source=marks(PASSES) | {"t0": "E" * 8, "t1": "." * 8, "t9": "1EEEEEEE"})
    by_metric, found = correlations()
    assert by_metric["B2"]["r"] == pytest.approx(stats.pearsonr(range(8), PASSES[2:]).statistic)
    assert any("leaves out 2 tasks" in text and "t0, t1" in text for text in found["warnings"])


def test_a_kept_copy_that_was_edited_or_lost_is_left_out():
    copies = study()
    write_skill(copies[0] / "s0", "flag " * 50)
    shutil.rmtree(copies[1])
    by_metric, found = correlations()
    assert by_metric["B2"]["tasks"] == 8
    assert "t0 (source), t1 (source) are missing or were edited" in " ".join(found["warnings"])


def test_a_skill_that_lacks_a_score_is_named_and_only_the_chosen_metrics_are_tested():
    store = marked_run({"none": marks([0] * 10), "source": marks(PASSES)})
    for n in range(10):
        give(store, f"t{n}", {f"s{n}": n or 101_000})
    by_metric, found = correlations("--metrics", "B2")
    assert [(name, each["tasks"]) for name, each in by_metric.items()] == [("B2", 9)]
    assert any(text.startswith("s0: longer than") for text in found["warnings"])


def test_against_another_version_the_change_in_score_is_what_counts():
    store = marked_run({"old": marks([0] * 10), "new": marks(PASSES)})
    for n in range(10):
        give(store, f"t{n}", {f"s{n}": 20 - 2 * n}, "old")
        give(store, f"t{n}", {f"s{n}": 20 - n}, "new")
    assert correlations()[0]["B2"]["r"] == pytest.approx(
        stats.pearsonr(range(10), PASSES).statistic
    )


def test_p_values_allow_for_every_comparison():
    store = marked_run({"none": marks([0] * 10), "flat": marks(PASSES), "pd": marks(PASSES)})
    for n in range(10):
        give(store, f"t{n}", {f"s{n}": n}, "flat")
        give(store, f"t{n}", {f"s{n}": n % 3}, "pd")
    flat, pd = (each for each in correlations()[1]["correlations"] if each["p_value"])
    assert (flat["baseline"], pd["baseline"]) == ("none", "none")
    assert flat["p_holm"] == pytest.approx(2 * flat["p_value"])


def test_a_run_without_a_model_says_so_wherever_it_shows():
    study(source=marks([8] * 10), agent="reader", uses_model=False)
    by_metric, found = correlations()
    assert by_metric["B2"]["reason"] == "uplift does not vary"
    assert "No model was involved" in found["warnings"][0]
    assert "No model was involved" in juror("score", "--uplift").out
    juror("report", "--html", "page.html")
    assert "No model was involved" in Path("page.html").read_text().partition('id="scores"')[2]
    assert rows("SELECT DISTINCT uses_model FROM score_uplift") == [{"uses_model": 0}]


def test_a_run_with_no_baseline_or_no_skills_is_refused():
    marked_run({"source": marks(PASSES)}, run_id="alone")
    assert "measured no uplift" in juror("score", "--uplift", expect=2).err
    marked_run({"none": marks(PASSES), "source": marks(PASSES)})
    assert "no copy of any skill" in juror("score", "--uplift", expect=2).err


def test_groups_are_linked_through_other_tasks():
    assert linked_groups([{"a"}, {"b"}, {"c"}, {"a", "b"}]) == [[0, 1, 3], [2]]


def test_a_correlation_that_one_point_makes_gets_no_interval():
    found = correlate(np.array([0.0] * 9 + [1]), np.arange(10.0))
    assert found.r > 0
    assert found.ci_low is found.p_value is None


def test_the_interval_is_the_jackknifes_where_that_is_wider():
    x, y = np.array([0, 1, 0, 1, 0, 1, 2, 30.0]), np.array([1, 0, 0, 1, 1, 0, 0, 30.0])
    z = [np.arctanh(np.corrcoef(np.delete(x, n), np.delete(y, n))[0, 1]) for n in range(8)]
    reach = stats.t.ppf(0.975, 7) * np.sqrt(7 * np.var(z))
    found = correlate(x, y)
    assert found.ci_low == pytest.approx(np.tanh(np.arctanh(found.r) - reach))


def test_the_interval_holds_the_truth_on_skewed_scores_and_coarse_uplift():
    rng = np.random.default_rng(0)
    x = rng.exponential(size=(600, 20))
    y = rng.binomial(5, 1 - np.exp(-x)) / 5 - rng.binomial(5, 0.3, x.shape) / 5
    truth = np.corrcoef(x.ravel(), y.ravel())[0, 1]
    held = [found.ci_low <= truth <= found.ci_high for found in map(correlate, x, y)]
    assert 0.94 <= np.mean(held) < 1
