"""A run on a cluster whose pods are removed at random, and whose coordinator is killed."""

import os
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tests.support.cluster import SMALL, WAYS
from tests.support.studies import rows, write_task


@dataclass
class Havoc:
    kills: int = 0
    removals: int = 0
    #: Pods that a killed coordinator left behind.
    orphans: int = 0


def run_in_havoc(namespace, trials, kills, removals, concurrency=4):
    """Runs in the current folder. Both kinds of blow are spread evenly over the run's progress.

    The oracle always solves the task, so any trial that does not pass was miscounted.
    """
    task = write_task("task", solve="sleep 0.5; echo hello > /root/out.txt", environment=SMALL)
    flags = f"--agent oracle --conditions none,source --retries 10 --concurrency {concurrency}"
    flags += f" --sandbox kubernetes --tasks {task} --trials {trials // 2}"
    chance, havoc = random.Random(0), Havoc()
    process = _start(namespace, flags)
    try:
        while process.poll() is None:
            time.sleep(chance.uniform(0, 1))
            done = _count("SELECT count(*) AS n FROM trial_results") / trials
            live = [pod for pod in namespace.pods() if "deletionTimestamp" not in pod["metadata"]]
            if done and live and havoc.removals < min(removals, 1.1 * done * removals):
                havoc.removals += namespace.remove(chance.choice(live), chance.choice(WAYS))
            elif live and havoc.kills < kills and done >= (havoc.kills + 1) / (kills + 1):
                process.kill()
                process.wait()
                havoc.kills += 1
                havoc.orphans += len(namespace.pods())
                process = _start(namespace, "--resume")
    finally:
        process.terminate()
    assert process.wait() == 0, Path("log.txt").read_text()[-2000:]
    return havoc


def _start(namespace, flags):
    with Path("log.txt").open("a") as log:
        command = [sys.executable, "-m", "juror", "run", *flags.split()]
        environment = {**os.environ, "KUBECONFIG": str(namespace.kubeconfig)}
        return subprocess.Popen(command, stdout=log, stderr=log, env=environment)


def _count(sql):
    with suppress(sqlite3.Error):
        return Path("runs/juror.db").exists() and rows(sql)[0]["n"]
    return 0
