"""A terminal that closes, and what a killed run leaves behind."""

import fcntl
import os
import pty
import signal
import subprocess
import sys
import termios
import threading
from contextlib import suppress

import pytest

from tests.study.test_resume import agent_at_work, run_id, start, wait_for
from tests.support.cli import juror
from tests.support.studies import HELLO, containers_of, results, write_task

pytestmark = [pytest.mark.docker, pytest.mark.slow]
ONE_TRIAL = ("--agent", "oracle", "--conditions", "source", "--trials", "1")


def start_in_a_terminal(*args, hangup=signal.SIG_DFL):
    """The process, and a function that closes its terminal."""
    ours, theirs = pty.openpty()

    def take_the_terminal():
        signal.signal(signal.SIGHUP, hangup)
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    process = subprocess.Popen(
        [sys.executable, "-m", "juror", *map(str, args)],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
        start_new_session=True,
        preexec_fn=take_the_terminal,
    )
    os.close(theirs)
    os.set_blocking(ours, False)
    closing = threading.Event()

    def show():
        while not closing.wait(0.02):
            with suppress(OSError):
                os.read(ours, 2**16)
        os.close(ours)

    threading.Thread(target=show, daemon=True).start()
    return process, closing.set


def test_a_closed_terminal_cleans_up_as_ctrl_c_does():
    task = write_task("task", solve=f"sleep 400; {HELLO}")
    process, close = start_in_a_terminal("run", "--tasks", task, *ONE_TRIAL)
    wait_for(agent_at_work)
    close()
    # A shell passes the signal on, so it comes more than once.
    for _ in range(5):
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.05)
        process.send_signal(signal.SIGHUP)
    assert (process.wait(120), results(), containers_of(run_id())) == (130, [], [])


def test_a_run_that_ignores_the_hangup_finishes_without_its_terminal():
    task = write_task("task", solve=f"sleep 4; {HELLO}")
    process, close = start_in_a_terminal("run", "--tasks", task, *ONE_TRIAL, hangup=signal.SIG_IGN)
    wait_for(agent_at_work)
    close()
    process.wait(120)
    assert ([trial["outcome"] for trial in results()], containers_of(run_id())) == (["passed"], [])


def test_the_doctor_names_what_a_killed_run_left_and_how_to_remove_it():
    def advice():
        findings = juror("doctor", "--json", expect=None).json()
        return [finding["detail"] for finding in findings if run_id() in finding["detail"]]

    process = start("--tasks", write_task("task", solve="sleep 400"), *ONE_TRIAL)
    wait_for(agent_at_work)
    while_alive = advice()
    process.kill()
    process.communicate()
    (detail,) = advice()
    subprocess.run(detail.partition("To remove them: ")[2], shell=True, check=True)
    assert (while_alive, containers_of(run_id()), advice()) == ([], [], [])
