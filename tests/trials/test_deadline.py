"""Work done after the time limit never counts, however slowly the sandbox starts commands."""

import time
from pathlib import Path

import pytest

from juror.agents.hosted import agent
from juror.agents.hosted.process import supervise
from juror.outcomes import Flag
from juror.sandboxes.docker.sandbox import DockerSandbox
from juror.trials import processes
from juror.trials.sandbox import TrialSandbox
from tests.support.model_server import ModelServer
from tests.support.studies import HELLO, results, rows, run, write_task

pytestmark = [pytest.mark.docker, pytest.mark.slow]
LIMIT, WORK, STALL = 3, 7, 8
LATE_WORK = f"sleep {WORK}; {HELLO}"
DETACHED = f"setsid sh -c '{LATE_WORK}' >/dev/null 2>&1 &"


@pytest.fixture
def stall(monkeypatch):
    """Makes a call that comes in the agent's ``first`` seconds or later wait out the work."""
    began, install = [], TrialSandbox.install

    def noting(*args, **options):
        shell = install(*args, **options)
        began.append(time.monotonic())
        return shell

    def stall(owner, name, first):
        real = getattr(owner, name)

        def slow(*args, **options):
            if began and time.monotonic() >= began[0] + first:
                time.sleep(max(0, began[0] + STALL - time.monotonic()))
            return real(*args, **options)

        monkeypatch.setattr(owner, name, slow)

    monkeypatch.setattr(TrialSandbox, "install", noting)
    return stall


def ending(solve, *flags, agent="oracle"):
    run(write_task("task", solve=solve, agent=f"timeout_sec = {LIMIT}"), *flags, agent=agent)
    [trial] = results()
    assert trial["attempts"] == 1
    return trial["outcome"], trial["error_kind"]


@pytest.mark.parametrize("solve", [LATE_WORK, f"{DETACHED} sleep 900"], ids=["own", "detached"])
def test_the_stop_needs_no_new_command(stall, solve):
    stall(DockerSandbox, "open", first=LIMIT)
    assert ending(solve) == ("failed", None)


def test_a_cli_and_its_children_are_stopped_in_the_same_way(stall, monkeypatch):
    def late(shell, launch, prompt, must_stop):
        """The relay takes a command of its own, so the stall begins once it runs."""
        stall(DockerSandbox, "open", first=LIMIT)
        return supervise(shell, launch, prompt, must_stop)

    monkeypatch.setattr(agent, "supervise", late)
    # So little time may not suffice to reach the model, which is judged apart.
    monkeypatch.setattr(agent._Trial, "_judge", lambda *_: Flag.TIMED_OUT)
    command = f"{DETACHED} sleep 900"
    Path("juror.toml").write_text(f'[command]\nname = "slow"\nrun = "{command}"\n')
    with ModelServer(lambda _: "Done.") as server:
        flags = ("--model", "scripted", "--api-base", server.url, "--judge", "heuristic")
        assert ending(":", *flags, agent="command") == ("failed", None)


def test_a_limit_that_passes_during_the_hand_over_holds(stall):
    stall(TrialSandbox, "_prepare", first=0)
    assert ending(DETACHED) == ("failed", None)


def test_a_pass_after_a_late_stop_is_an_error_with_no_second_try(stall):
    stall(processes, "stop", first=0)
    assert ending(LATE_WORK) == ("error", "sandbox_broken")
    assert "past its time limit" in rows("SELECT error FROM attempts")[0]["error"]
