"""The coordinator with hundreds of trials in flight, on simulated sandboxes."""

import gc
import resource
import threading

import pytest

from juror.trials.sandbox import TrialSandbox
from tests.support.simulated import Tape, copies
from tests.support.studies import rows, run, write_task

pytestmark = pytest.mark.slow


@pytest.fixture
def few_open_files():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@pytest.mark.docker
def test_500_trials_are_in_flight_at_once_and_each_is_stored_once(tmp_path, few_open_files):
    write_task("one/hello")
    tape = Tape.record("one", "--agent", "oracle", "--conditions", "source")
    all_at_work = threading.Barrier(500)

    def work():
        with (tmp_path / "connection").open("w"):
            all_at_work.wait(timeout=120)

    with tape.replayed(work):
        run(copies("one", 5, "many"), "--concurrency", 500, trials=100)
    assert rows("SELECT outcome, count(*) AS n FROM attempts GROUP BY 1") == [
        {"outcome": "passed", "n": 500}
    ]


@pytest.mark.docker
def test_a_finished_trial_is_freed_without_a_garbage_collection():
    """The command collects garbage rarely, so a cycle would make memory grow with the trials."""
    gc.collect()
    gc.disable()
    try:
        run(write_task("hello"), trials=3)
        assert not [each for each in gc.get_objects() if type(each) is TrialSandbox]
    finally:
        gc.enable()
