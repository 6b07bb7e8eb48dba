"""Which sets a budget admits, with sets that spend at a steady rate and no real trials."""

from typing import NamedTuple

from juror.models.meter import Meter
from juror.study.background_judge import BackgroundJudge
from juror.study.budget import CostForecast


class Played(NamedTuple):
    finished: int
    most_at_once: int
    #: Spent on sets that the budget cut short.
    wasted: float


def play(meter, sets, at_once):
    """Run sets, each given as its task and its cost."""
    budget, waiting, running = CostForecast(meter), list(sets), []
    finished = most_at_once = 0
    while True:
        while waiting and len(running) < at_once:
            if not budget.can_pay(waiting[0][0], [task for task, _, _ in running]):
                break
            running.append((*waiting.pop(0), 0))
        most_at_once = max(most_at_once, len(running))
        if not running:
            return Played(finished, most_at_once, 0)
        step = min(cost - paid for _, cost, paid in running)
        if not meter.covers(step * len(running)):
            so_far = sum(paid for _, _, paid in running)
            return Played(finished, most_at_once, so_far + meter.limit - meter.spent)
        meter.charge(step * len(running))
        running = [(task, cost, paid + step) for task, cost, paid in running]
        for task, cost, paid in list(running):
            if paid >= cost - 1e-9:
                running.remove((task, cost, paid))
                budget.finish_set(task, cost)
                finished += 1


def test_a_cheap_first_set_does_not_start_more_than_can_finish():
    sets = [("cheap", 0.2), *((f"dear-{n}", 1.0) for n in range(20))]
    played = play(Meter(3.3), sets, at_once=8)
    assert (played.finished, played.wasted) == (4, 0)


def test_the_rewriters_bill_is_not_the_cost_of_a_set():
    meter = Meter(100)
    meter.charge(60)
    assert play(meter, [(f"task-{n % 10}", 0.1) for n in range(30)], at_once=8) == (30, 8, 0)


def test_a_resumed_run_knows_what_its_tasks_cost():
    budget = CostForecast(Meter(12, spent=10), earlier=[("cheap", 1), ("dear", 9)])
    assert budget.can_pay("cheap", []) and not budget.can_pay("dear", [])


def test_costs_that_no_trial_reports_are_learnt_from_the_meter():
    meter = Meter(10)
    budget = CostForecast(meter)
    meter.charge(6)
    budget.finish_set("task", None)
    assert not budget.can_pay("task", [])


def test_money_is_kept_for_judging_what_is_admitted():
    meter = Meter(9)

    def analyze(stop):
        meter.charge(3)
        return 3

    with BackgroundJudge(analyze) as judge:
        budget = CostForecast(meter, judge=judge)
        meter.charge(2)
        budget.finish_set("task", 2)
        judge.add_set()
        judge.wait()
        assert not budget.can_pay("task", [])
        meter.limit = 10
        assert budget.can_pay("task", [])
