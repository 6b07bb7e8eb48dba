import time

import pytest

from juror.agents.base import Assignment
from juror.agents.oracle import Oracle
from juror.outcomes import ErrorKind, Flag
from juror.sandboxes.local import LocalBackend
from juror.sandboxes.shell import Shell
from juror.settings import load_settings
from juror.tasks.load import load_task
from tests.support.cli import juror
from tests.tasks.folders import make_task


def solve(tmp_path, files, toml="", seconds=600):
    task = load_task(make_task(toml=toml, files=files))
    backend = LocalBackend(load_settings())
    with backend.start(backend.build(task), owner="oracle") as sandbox:
        shell = Shell(sandbox, deadline=time.monotonic() + seconds)
        return Oracle().run(Assignment(task, shell, sandbox.root, (), 0, tmp_path / "logs"))


def test_the_solution_runs_with_its_files_and_variables_though_saved_on_windows(tmp_path):
    files = {
        "solution/solve.sh": '\ufeff"$(dirname "$0")/bin/say" "$WORD"\r\ncat\r\nexit 3\r\n',
        "solution/bin/say": '#!/bin/sh\necho "$1 in ${PWD##*/}"\n',
    }
    work = solve(tmp_path, files, '[solution.env]\nWORD = "hello"')
    (result,) = work.trajectory.steps[1].observation.results
    assert (result.content, result.extra) == ("hello in app\n", {"is_error": True, "exit_code": 3})
    assert (work.flags, work.fault) == (frozenset(), None)


def test_a_solution_that_overruns_is_flagged(tmp_path):
    assert solve(tmp_path, {"solution/solve.sh": "sleep 60"}, seconds=0.3).flags == {Flag.TIMED_OUT}


def test_no_solution_is_an_error_and_not_a_failure(tmp_path):
    assert solve(tmp_path, {"solution/solve.sh": None}).fault.kind is ErrorKind.SETUP


@pytest.mark.docker
def test_the_solution_runs_as_an_agent_that_is_not_root():
    files = {
        "environment/Dockerfile": "FROM python:3.12-slim\nWORKDIR /tmp\n",
        "solution/solve.sh": '[ "$(id -un)" = nobody ] && touch hello\n',
    }
    make_task(toml='[agent]\nuser = "nobody"', files=files)
    (check,) = juror("tasks", "check", "--tasks", "task", "--json").json()
    assert (check["oracle"], check["nop"]) == ("passed", "failed")
