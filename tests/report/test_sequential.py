"""The rule of ``--until-decided``, applied to stored trials."""

import numpy as np
import pytest

from benchmarks.simulate import finish
from benchmarks.simulated_suites import Suite, paper
from juror.errors import JurorError
from juror.report.build import build_report
from juror.settings import Settings
from juror.stats.effects import PASSED
from juror.store.runs import find_run
from juror.study.until_decided import initial_stopping_state, take_interim_look
from tests.support.cli import juror
from tests.support.synthetic import marked_run


def rounds(marks, run_id="marked", **settings):
    """Play the runner on trials that are all known, and store only those that it would have run."""
    most = len(next(iter(next(iter(marks.values())).values())))
    rule = initial_stopping_state(
        Settings(until_decided=True, trials=most, **settings), list(marks), 9
    )
    trial = marked_run(marks, f"{run_id}.db", stopping=rule)
    done = next((n for n in range(1, most + 1) if take_interim_look(trial, "marked", n)), most)
    kept = {
        name: {task: each[:done] for task, each in tasks.items()} for name, tasks in marks.items()
    }
    status = "complete" if done == most else "stopped_early"
    return done, marked_run(kept, run_id=run_id, stopping=find_run(trial).stopping, status=status)


def alike(marks, tasks):
    return {f"t{number:02}": marks for number in range(tasks)}


def test_a_clear_effect_stops_the_run_and_the_report_allows_for_the_looks():
    done, store = rounds({"old": alike("00000", 3), "new": alike("11111", 3)})
    report = build_report(store)
    assert (done, report.sequential.stopped, report.verdicts[0].decision) == (
        3,
        "decided",
        "better",
    )
    assert "Stopped early, after 3 of 5 repeats" in juror("report").out
    juror("gate")
    marked_run({"old": alike("000", 3), "new": alike("111", 3)}, run_id="fixed")
    early, fixed = (each.contrast("old", "new") for each in (report, build_report(store, "fixed")))
    assert 0 < early.ci_low < fixed.ci_low
    assert fixed.p_value < early.p_value < 0.05


def test_a_run_that_cannot_be_decided_stops_for_futility():
    done, store = rounds({"old": alike("11111", 10), "new": alike("11111", 10)})
    report = build_report(store)
    assert done < 5
    assert (report.sequential.stopped, report.verdicts[0].decision) == ("futile", "undecided")


def test_a_run_goes_on_while_equivalence_is_within_reach():
    _, store = rounds({"old": alike("1" * 50, 3), "new": alike("1" * 50, 3)})
    assert build_report(store).verdicts[0].decision == "equivalent"


def test_only_the_primary_comparison_decides_when_to_stop():
    marks = {"none": alike("00000", 20), "flat": alike("11111", 20), "pd": alike("11111", 20)}
    assert build_report(rounds(marks)[1]).sequential.stopped == "futile"
    _, store = rounds(marks, run_id="other", baseline="none")
    report = build_report(store)
    assert (report.sequential.stopped, report.verdicts[0].baseline) == ("decided", "none")


def test_errors_alone_never_stop_a_run():
    assert rounds({"old": alike("EEEEE", 9), "new": alike("11111", 9)})[0] == 5


def test_a_resumed_run_takes_no_look_twice():
    rule = initial_stopping_state(Settings(until_decided=True), ["old", "new"], 3)
    store = marked_run({"old": alike("00000", 3), "new": alike("11111", 3)}, stopping=rule)
    answers = [take_interim_look(store, "marked", n) for n in (1, 2, 1, 2, 3, 2, 3)]
    assert answers == [False, False, False, False, True, False, True]
    assert find_run(store).stopping["looks"] == 3


@pytest.mark.parametrize(("seed", "effect"), [(0, 0.0), (1, 0.041), (2, 0.13), (3, 0.13)])
def test_the_simulation_stops_and_reports_as_the_product_does(seed, effect):
    rng = np.random.default_rng(seed)
    pairs = Suite.draw(rng, paper, 40, effect).run(rng, 5)
    marks = {
        name: {
            f"t{task}": "".join(str(int(mark)) for mark in arm.columns[PASSED][arm.task == task])
            for task in range(40)
        }
        for name, arm in (("old", pairs.baseline), ("new", pairs.condition))
    }
    [expected], repeats = finish([pairs.differences(PASSED)], 5, sequential=True)
    done, store = rounds(marks)
    found = build_report(store).contrast("old", "new")
    assert done == repeats
    assert (found.ci_low, found.p_value) == pytest.approx((expected.ci_low, expected.p_value))


@pytest.mark.parametrize(
    ("settings", "conditions", "words"),
    [
        ({}, ["pd"], "two conditions"),
        ({"trials": 1}, ["flat", "pd"], "--trials"),
        ({"baseline": "old"}, ["flat", "pd"], "no condition 'old'"),
    ],
)
def test_a_rule_that_cannot_work_is_refused_before_the_run(settings, conditions, words):
    with pytest.raises(JurorError, match=words):
        initial_stopping_state(Settings(until_decided=True, **settings), conditions, 9)


def test_a_fixed_design_has_no_rule():
    assert initial_stopping_state(Settings(), ["flat", "pd"], 9) == {}
