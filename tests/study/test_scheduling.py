import threading
import time
from collections import Counter

from juror.sandboxes.base import Capacity
from juror.settings import Settings
from juror.store.attempts import History
from juror.study.allocate import Grid, MatchedSet, RunProgress, seed_of
from juror.study.capacity import HostLimits
from juror.study.scheduler import Scheduler, Workload
from juror.tasks.model import Limits
from juror.trials.attempt import AttemptResult

ARMS = {task: ["none", "flat", "pd"] for task in "abcd"}


def plan(seed=0, repeats=3, arms=ARMS):
    progress = RunProgress(None, "run", Settings(seed=seed, trials=repeats), arms, History(), None)
    grid, sets = Grid(progress), []
    while isinstance(matched := grid.next_set(), MatchedSet):
        progress.under_way[matched.task, matched.repeat] = matched
        sets.append(tuple(matched.trials))
    return sets


def test_the_order_is_seeded_and_favours_no_condition():
    assert plan(1) == plan(1) != plan(2)
    first = Counter(trials[0].condition for trials in plan(repeats=300))
    assert all(340 < count < 460 for count in first.values())


def test_a_matched_set_shares_a_seed_that_no_other_set_has():
    seeds = [{seed_of(0, trial.task, trial.repeat) for trial in trials} for trials in plan()]
    assert len(set.union(*seeds)) == len(seeds)


def test_a_tasks_trials_do_not_depend_on_the_rest_of_the_suite():
    assert plan(arms={"a": ARMS["a"]}) == [trials for trials in plan() if trials[0].task == "a"]


class Watcher(Workload):
    """Notes which trials were running whenever one began."""

    stopped_by = None

    def __init__(self):
        self.sets, self.running, self.crowds = plan(), [], []

    def take_set(self, has_room):
        return self.sets.pop(0) if self.sets and has_room(self.sets[0][0]) else ()

    def start_attempt(self, trial):
        self.running.append(trial)
        self.crowds.append(list(self.running))
        return lambda: time.sleep(0.002) or AttemptResult("now")

    def finish_attempt(self, trial, record):
        self.running.remove(trial)
        return False


def crowds(limits=None, **options):
    limits = dict.fromkeys(ARMS, Limits(1, 1000)) | (limits or {})
    watcher = Watcher()
    room = HostLimits(Capacity(cpus=4, memory_mb=10_000), limits, **options)
    Scheduler(watcher, room, threading.Event()).run()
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
