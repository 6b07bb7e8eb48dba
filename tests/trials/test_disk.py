"""A trial that fills the disk fails by name. A disk that is full for another reason stops the run.

No real disk is filled: the image's ``df`` reports a disk of 60 MB that holds ``/root/big``.
"""

import json
import threading

import pytest

from juror.trials.disk import DiskWatch
from tests.support.cluster import until
from tests.support.studies import HELLO, SAID_HELLO, results, rows, run, write_task

pytestmark = [pytest.mark.docker, pytest.mark.slow]
SMALL_DISK = """#!/bin/sh
used=$(du -ck /root/big 2>/dev/null | tail -n 1 | cut -f1)
echo "Filesystem 1024-blocks Used Available"; echo "small 61440 $used $((61440 - used))"
"""
SMALL_LIMITS = "cpus = 0.5\nmemory_mb = 256\nallow_internet = false"
FILL = "head -c 50000000 /dev/zero > /root/big"


def task(name, solve, storage_mb=20, test=SAID_HELLO):
    return write_task(
        name,
        solve=solve,
        test=test,
        dockerfile="COPY df /usr/local/bin/\nRUN chmod +x /usr/local/bin/df",
        environment=f"{SMALL_LIMITS}\nstorage_mb = {storage_mb}",
        agent="timeout_sec = 600",
        files={"environment/df": SMALL_DISK},
    )


def endings():
    return {
        trial["task"]: (trial["outcome"], json.loads(trial["flags"]), trial["attempts"])
        for trial in results()
    }


def test_the_trial_fails_whatever_its_answer_and_the_run_goes_on():
    task("suite/by-the-agent", f"{HELLO}; {FILL}")
    task("suite/by-its-program", f"{HELLO}; echo '{FILL}' > run", test=f"sh run; {SAID_HELLO}")
    task("suite/honest", HELLO)
    run("suite", "--concurrency", 1)
    assert endings() == {
        "by-the-agent": ("failed", ["filled_disk"], 1),
        "by-its-program": ("failed", ["filled_disk"], 1),
        "honest": ("passed", [], 1),
    }


def test_it_is_stopped_while_it_writes_and_a_trial_beside_it_runs_again(monkeypatch):
    def check(watch, parts, real=DiskWatch.check):
        """Hold the neighbour, which never fills anything, until the other trial has."""
        if watch._environment.task.name == "neighbour" and watch._free_at_start:
            neighbour_began.set()
            until(lambda: watch._shared.filled_at > 0)
        elif watch._environment.task.name == "filler":
            assert neighbour_began.wait(120)
        real(watch, parts)

    neighbour_began = threading.Event()
    monkeypatch.setattr(DiskWatch, "check", check)
    task("suite/filler", "head -c 60000000 /dev/zero > /root/big; sleep 900")
    task("suite/neighbour", HELLO)
    run("suite", "--concurrency", 2)
    assert endings() == {"filler": ("failed", ["filled_disk"], 1), "neighbour": ("passed", [], 2)}
    assert "another trial filled the disk" in str(rows("SELECT error FROM attempts"))


def test_a_disk_that_is_too_small_for_what_the_task_allows_stops_the_run():
    assert "disk is full" in run(task("task", FILL, storage_mb=100), expect=2).err
    assert rows("SELECT error_kind, flags FROM attempts") == [
        {"error_kind": "disk_full", "flags": "[]"}
    ]
