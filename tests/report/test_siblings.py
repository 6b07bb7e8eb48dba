"""The effects of a study's models, and whether they differ."""

import pytest

from juror.report.build import build_report
from juror.report.comparisons import choose_comparisons
from tests.support.cli import juror
from tests.support.synthetic import add_trials, marked_run


def sibling(model, old, new, tasks=range(12), **fields):
    marks = {"old": {f"t{n}": old for n in tasks}, "new": {f"t{n}": new for n in tasks}}
    return marked_run(marks, run_id=model, model=model, study_id="study", **fields)


def test_effects_are_compared_on_the_tasks_that_both_ran():
    sibling("small", "0000", "1110", tasks=range(12))
    study = build_report(sibling("large", "1110", "1111", tasks=range(2, 30))).study
    assert [(each.name, each.delta) for each in study.effects] == [("small", 0.75), ("large", 0.25)]
    [difference] = study.differences
    assert (difference.tasks, difference.delta, difference.differs) == (10, -0.5, True)
    for form in (["--markdown", "-"], ["--html", "-"], []):
        assert "differs between small and large" in juror("report", *form).out


def measured_sibling(model, field, values):
    """``values`` has each task's value under ``old`` and under ``new``."""
    store = sibling(model, "", "", settings={"pass_mark": 1})
    trials = [
        {"task": f"t{task}", "condition": name, "repeat": 1, "reward": 1} | {field: value}
        for task, pair in enumerate(values)
        for name, value in zip(("old", "new"), pair, strict=True)
    ]
    add_trials(store, model, trials)
    return store


def test_equal_gains_do_not_differ_because_one_model_reaches_higher_rewards():
    measured_sibling("weak", "reward", [(n, n + 10 + (-1) ** n) for n in range(30)])
    store = measured_sibling("strong", "reward", [(60 + n, 70 + n) for n in range(30)])
    [difference] = build_report(store, metric="mean_reward").study.differences
    assert (difference.delta, difference.differs) == (0, False)


def test_equal_savings_do_not_differ_because_one_model_also_ran_dear_tasks():
    measured_sibling("a", "cost_usd", [(1, 0.5 + 0.01 * (-1) ** n) for n in range(20)])
    store = measured_sibling("b", "cost_usd", [(2, 1)] * 20 + [(50, 25)] * 5)
    [difference] = build_report(store, metric="cost").study.differences
    assert (difference.tasks, difference.delta, difference.differs) == (20, 0, False)


def test_one_effect_decided_and_one_not_is_no_difference():
    sibling("a", "0000", "1100")
    store = sibling("b", "0000", "1100", tasks=range(1))
    study = build_report(store).study
    assert [each.decision for each in study.effects] == ["better", "undecided"]
    assert not study.differences[0].differs


def test_the_differences_of_three_models_are_corrected_together():
    for model, new in [("a", "1000"), ("b", "1100"), ("c", "1111")]:
        store = sibling(model, "0000", new)
    differences = build_report(store).study.differences
    least = min(differences, key=lambda each: each.p_value)
    assert (len(differences), least.p_holm) == (3, pytest.approx(3 * least.p_value))


@pytest.mark.parametrize(
    ("conditions", "baseline", "primary"),
    [
        ("none placebo source", None, {("none", "source"), ("placebo", "source")}),
        ("none placebo flat pd", None, {("flat", "pd")}),
        ("placebo flat pd", "flat", {("flat", "pd")}),
        ("none placebo", None, {("none", "placebo")}),
    ],
)
def test_a_placebo_is_a_control_whose_loss_is_no_regression(conditions, baseline, primary):
    chosen = choose_comparisons(conditions.split(), baseline)
    assert {(each.baseline, each.condition) for each in chosen if each.primary} == primary
