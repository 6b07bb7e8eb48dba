"""``--metric``: the verdict, the gate, the plan and the sequential rule on another metric."""

import random
import re
from contextlib import closing
from statistics import fmean

import pytest

from juror.report.build import build_report
from juror.settings import Settings
from juror.study.until_decided import initial_stopping_state, take_interim_look
from tests.report.paper.studies import figures_of, marks, study_of
from tests.support.cli import juror
from tests.support.synthetic import add_trials, marked_run


def priced_run(factor=1.0, reward=(1, 1), repeats=5, cost=1.0, **fields):
    """``new`` costs ``factor`` times what ``old`` does, give or take 3%."""
    store, rng = marked_run({"old": {}, "new": {}}, **fields), random.Random(0)
    trials = []
    for task in range(30):
        size = rng.uniform(0.8, 1.2)
        for repeat in range(1, repeats + 1):
            for condition, times, mean in zip(("old", "new"), (1, factor), reward, strict=True):
                usd = size * times * rng.uniform(0.97, 1.03)
                trials.append(
                    {"task": f"t{task}", "condition": condition, "repeat": repeat}
                    | {"reward": mean if mean in (0, 1) else mean + rng.uniform(-0.1, 0.1)}
                    | {"cost_usd": cost and usd, "tokens_in": round(usd * 1e4), "tokens_out": 0}
                )
    add_trials(store, "marked", trials)
    return store


@pytest.mark.parametrize("metric", ["cost", "tokens"])
@pytest.mark.parametrize(
    ("factor", "decision", "status"),
    [(0.7, "better", "passed"), (1.0, "equivalent", "passed"), (1.3, "worse", "regression")],
)
def test_less_is_better_and_the_margin_is_a_share_of_the_baseline(metric, factor, decision, status):
    priced_run(factor)
    [verdict] = juror("report", "--json", "--metric", metric).json()["verdicts"]
    assert verdict["decision"] == decision
    assert f" in {metric} per trial on" in verdict["sentence"]
    assert juror("gate", "--json", "--metric", metric, expect=None).json()["status"] == status


def test_partial_credit_decides_where_no_trial_passes():
    store = priced_run(reward=(0.4, 0.6))
    assert build_report(store).verdicts[0].decision != "better"
    report = build_report(store, metric="mean_reward")
    assert report.verdicts[0].decision == "better"
    assert report.contrast("old", "new", "mean_reward").delta == pytest.approx(0.2, abs=0.03)


def test_a_cheaper_skill_that_fails_does_not_pass_the_gate():
    priced_run(0.5, reward=(1, 0))
    assert "passes less often" in juror("report", "--metric", "cost").out
    assert juror("gate", "--json", "--metric", "cost", expect=1).json()["status"] == "regression"


def test_an_unknown_cost_is_no_saving():
    priced_run(0.5, cost=None)
    assert "no matched pair has two values" in juror("gate", "--metric", "cost", expect=1).out


def change_trials(store, values, where):
    with closing(store.connect()) as connection:
        connection.execute(f"UPDATE attempts SET {values} WHERE {where}")
        connection.commit()


ERROR = "outcome = 'error', reward = NULL, error_kind = 'no_reward'"


def test_a_cheaper_skill_that_mostly_ends_in_errors_does_not_pass_the_gate():
    store = priced_run(0.5)
    change_trials(store, ERROR, "condition = 'new' AND task = 't0' AND repeat = 1")
    assert juror("gate", "--metric", "cost").code == 0
    change_trials(store, ERROR, "condition = 'new' AND repeat < 3")
    gate = juror("gate", "--json", "--metric", "cost", "--margin", 0.3, expect=1).json()
    assert gate["status"] == "too_little_evidence"
    assert "could hide a loss of reward" in gate["checks"][0]["message"]


def test_imported_logs_without_rewards_can_pass_a_gate_on_cost():
    change_trials(priced_run(0.5, origin="import"), ERROR, "true")
    assert juror("gate", "--json", "--metric", "cost").json()["status"] == "passed"


def test_what_an_error_spent_counts_in_the_worst_case():
    store = priced_run()
    change_trials(
        store, f"{ERROR}, cost_usd = 500", "condition = 'new' AND task = 't0' AND repeat = 1"
    )
    [verdict] = build_report(store, metric="cost").verdicts
    assert verdict.decision == "equivalent"
    assert verdict.lost.worst_delta == pytest.approx(499 / 150, abs=0.02)
    assert verdict.lost.could_change_verdict
    juror("gate", "--metric", "cost", expect=1)


def test_a_free_baseline_gives_no_verdict_on_cost():
    store = priced_run(0.02)
    change_trials(store, "cost_usd = 0", "condition = 'old'")
    [verdict] = build_report(store, metric="cost").verdicts
    assert (verdict.decision, bool(verdict.withheld)) == ("undecided", True)
    assert "which is 0" in juror("gate", "--metric", "cost", expect=1).out
    assert "which is 0" in juror("report", "--metric", "cost", "--html", "-").out


def test_an_unknown_cost_is_not_called_an_error():
    change_trials(priced_run(0.8), "cost_usd = NULL", "condition = 'new' AND repeat < 5")
    said = juror("gate", "--metric", "cost", "--margin", 0.01, expect=1).out
    assert "the 120 trials with an error or no known cost" in said


def test_a_margin_on_wide_rewards_is_given_in_their_own_unit():
    store = priced_run(reward=(0.6, 0.6))
    change_trials(store, "reward = reward * 1000", "true")
    change_trials(store, "reward = 1000", "task = 't0' AND repeat = 1")
    size = "50 (5% of the rewards' range)"
    assert size in juror("gate", "--metric", "mean_reward").out
    assert (
        size
        in juror("plan", "--metric", "mean_reward", "--effect", 0.05, "--json").json()["sentence"]
    )


def test_a_run_keeps_its_metric_and_every_format_shows_it():
    priced_run(0.7, settings={"metric": "cost"})
    assert juror("report", "--json").json()["metric"] == "cost_usd"
    assert "better than old in cost" in juror("report", "--markdown", "-").out
    assert "better than old in cost" in juror("report", "--html", "-").out
    assert "choose" not in juror("report", "--metric", "Pass-Rate").out
    assert "metric" in juror("report", "--metric", "speed", expect=2).err


def one_dearer_task():
    """Every trial passes. ``new`` costs $3 in place of $1 on t0, and $0.50 on the other tasks."""
    store = marked_run({"old": {}, "new": {}}, settings={"metric": "cost"})
    add_trials(
        store,
        "marked",
        [
            {"task": f"t{task}", "condition": name, "repeat": repeat, "reward": 1, "cost_usd": usd}
            for task in range(4)
            for repeat in (1, 2)
            for name, usd in (("old", 1), ("new", 0.5 if task else 3))
        ],
    )
    return store


def test_the_figures_by_task_are_on_the_verdicts_metric():
    report = build_report(one_dearer_task())
    by_task = report.by_task(report.verdicts[0])
    assert [(each.task, each.delta, each.metric_delta) for each in by_task] == [
        ("t1", 0, -0.5),
        ("t2", 0, -0.5),
        ("t3", 0, -0.5),
        ("t0", 0, 2),
    ]
    assert r"| t0 | \$1.00 | \$3.00 | +\$2.00 |" in juror("report", "--markdown", "-").out

    lost = juror("gate", "--markdown", "-", expect=None).out.partition("tasks that lost")[2]
    assert "| t0 |" in lost
    assert "| t1 |" not in lost

    page = juror("report", "--html", "-").out
    assert "Difference in cost per trial" in page
    assert "Cost per trial: higher on 1 task, the same on 0 and lower on 3." in page
    rows = page.partition("By task <span>")[2]
    assert re.findall(r'class="whisker (\w+)"', rows)[:4] == ["up", "up", "up", "down"]


def test_a_papers_figure_of_tasks_is_on_the_verdicts_metric():
    drawn, _ = figures_of(study_of(one_dearer_task()))
    [axes] = drawn["tasks new against old"].figure.axes
    assert list(marks(axes).values()) == [-0.5, -0.5, -0.5, 2, 0.125]
    assert "cost" in axes.get_xlabel()


def test_partial_credit_shows_by_task_where_no_trial_passes():
    report = build_report(priced_run(reward=(0.4, 0.6)), metric="mean_reward")
    for each in report.task_deltas:
        assert each.delta == 0
        assert each.mean - each.baseline_mean == pytest.approx(each.metric_delta)
        assert each.metric_ci_low < each.metric_delta < each.metric_ci_high
    overall = report.basis_of(report.verdicts[0])
    assert fmean(each.metric_delta for each in report.task_deltas) == pytest.approx(overall.delta)


def test_a_sequential_run_stops_on_its_metric():
    rule = initial_stopping_state(Settings(until_decided=True, metric="cost"), ["old", "new"], 30)
    assert take_interim_look(priced_run(0.7, stopping=rule), "marked", 1)


def test_a_plan_takes_the_noise_of_its_metric_from_the_pilot():
    assert "needs a pilot" in juror("plan", "--metric", "cost", expect=2).err
    priced_run()
    plan = juror("plan", "--metric", "cost", "--effect", 0.01, "--json").json()
    # The difference of two costs that are each uniform within 3% has this variance.
    assert plan["assumptions"]["noise"] == pytest.approx(2 * 0.06**2 / 12, rel=0.3)
    assert "1% in cost per trial" in plan["sentence"]


def test_a_metric_that_the_trials_would_lack_is_refused_before_any_is_run():
    assert (
        "uses no model"
        in juror("run", "--agent", "nop", "--sandbox", "local", "--metric", "tokens", expect=2).err
    )
