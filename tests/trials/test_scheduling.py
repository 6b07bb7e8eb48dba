import threading
import time
from collections import Counter

from juror.trials.plan import matched_sets

from juror.sandboxes.base import Capacity
from juror.study.capacity import Room
from juror.study.scheduler import Scheduler
from juror.tasks.model import Limits
from juror.trials.attempt import Record

ARMS = {task: ["none", "flat", "pd"] for task in "abcd"}


def plan(seed=0, repeats=3, arms=ARMS):
    return [trials for n in range(repeats) for trials in matched_sets(arms, n + 1, seed)]


def test_the_order_is_seeded_and_favours_no_condition():
    assert plan(1) == plan(1) != plan(2)
    first = Counter(trials[0].condition for trials in plan(repeats=300))
    assert all(340 < count < 460 for count in first.values())


def test_a_matched_set_shares_a_seed_that_no_other_set_has():
    seeds = [{trial.seed for trial in trials} for trials in plan()]
    assert all(len(shared) == 1 for shared in seeds)
    assert len(set.union(*seeds)) == len(seeds)


def test_a_tasks_trials_do_not_depend_on_the_rest_of_the_suite():
    assert plan(arms={"a": ARMS["a"]}) == [trials for trials in plan() if trials[0].task == "a"]


class Watcher:
    """A ledger that notes which trials were running whenever one began."""

    stop = None

    def __init__(self):
        self.running, self.crowds = [], []

    def admits(self, task, under_way):
        return True

    def begin(self, trial):
        self.running.append(trial)
        self.crowds.append(list(self.running))
        return lambda: time.sleep(0.002) or Record("now")

    def settle(self, trial, record):
        self.running.remove(trial)
        return False

    def tick(self):
        pass


def crowds(limits=None, **options):
    limits = dict.fromkeys(ARMS, Limits(1, 1000)) | (limits or {})
    watcher = Watcher()
    room = Room(Capacity(cpus=4, memory_mb=10_000), limits, **options)
    assert Scheduler(watcher, room, threading.Event()).run(plan())
    assert Counter(crowd[-1] for crowd in watcher.crowds) == Counter(sum(plan(), ()))
    return watcher.crowds


def test_by_default_trials_fill_the_host_and_no_more():
    assert max(map(len, crowds())) == 4
    for crowd in crowds({"a": Limits(cpus=4), "b": Limits(memory_mb=9000)}):
        assert len(crowd) == 1 or not {"a", "b"} & {trial.task for trial in crowd}


def test_a_given_concurrency_holds_and_trials_start_in_the_planned_order():
    seen = crowds(concurrency=7)
    assert max(map(len, seen)) == 7
    assert tuple(crowd[-1] for crowd in seen) == sum(plan(), ())


def test_on_the_hosts_network_a_task_runs_one_trial_at_a_time():
    seen = crowds(concurrency=4, one_per_task=True)
    assert all(len({trial.task for trial in crowd}) == len(crowd) for crowd in seen)
    assert max(map(len, seen)) > 1
