"""Work done after the time limit never counts, however slowly the sandbox starts commands."""

import time

import pytest

from juror.sandboxes.docker.sandbox import DockerSandbox
from juror.trials import processes
from juror.trials.arena import Arena
from tests.support.studies import HELLO, results, rows, run, write_task

pytestmark = pytest.mark.docker
LIMIT, WORK, STALL = 3, 7, 8
LATE_WORK = f"sleep {WORK}; {HELLO}"
DETACHED = f"setsid sh -c '{LATE_WORK}' >/dev/null 2>&1 &"


@pytest.fixture
def stall(monkeypatch):
    """Makes a call that comes in the agent's ``first`` seconds or later wait out the work."""
    began, install = [], Arena.install

    def noting(*args):
        shell = install(*args)
        began.append(time.monotonic())
        return shell

    def stall(owner, name, first):
        real = getattr(owner, name)

        def slow(*args, **options):
            if began and time.monotonic() >= began[0] + first:
                time.sleep(max(0, began[0] + STALL - time.monotonic()))
            return real(*args, **options)

        monkeypatch.setattr(owner, name, slow)

    monkeypatch.setattr(Arena, "install", noting)
    return stall


def ending(solve):
    run(write_task("task", solve=solve, agent=f"timeout_sec = {LIMIT}"))
    [trial] = results()
    assert trial["attempts"] == 1
    return trial["outcome"], trial["error_kind"]


@pytest.mark.parametrize("solve", [LATE_WORK, f"{DETACHED} sleep 900"], ids=["own", "detached"])
def test_the_stop_needs_no_new_command(stall, solve):
    stall(DockerSandbox, "open", first=LIMIT)
    assert ending(solve) == ("failed", None)


def test_a_limit_that_passes_during_the_hand_over_holds(stall):
    stall(Arena, "_prepare", first=0)
    assert ending(DETACHED) == ("failed", None)


def test_a_pass_after_a_late_stop_is_an_error_with_no_second_try(stall):
    stall(processes, "stop", first=0)
    assert ending(LATE_WORK) == ("error", "sandbox_broken")
    assert "past its time limit" in rows("SELECT error FROM attempts")[0]["error"]
