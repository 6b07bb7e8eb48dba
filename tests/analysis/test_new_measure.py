"""A measure is one file: nothing else in juror has to name it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import juror as package
from juror.analysis import measures
from juror.analysis.measures.base import unreported
from tests.analysis.making import StoredRun, bash, says, sql, trajectory
from tests.analysis.test_judge import analyze, stored, used
from tests.support.cli import juror
from tests.support.judging import always
from tests.support.model_server import ModelServer

TOOL_CALLS = '''
from juror.analysis.measures.base import Dimension, Unit, measure


@measure("Tool calls", Dimension.EFFICIENCY, Unit.COUNT)
def tool_calls(trial):
    """How many tools the agent called."""
    return sum(len(step.calls) for step in trial.steps)
'''
COMMANDS = """
from contextlib import redirect_stdout, suppress
from juror.cli.app import main
for command in ["analyze", "report --html r.html", "report"]:
    with suppress(SystemExit):
        main(command.split())
with open("r.json", "w") as file, redirect_stdout(file):
    main(["report", "--json"])
"""


def test_a_measure_in_a_new_file_is_stored_compared_and_reported(tmp_path):
    run = StoredRun(conditions=["flat", "pd"])
    for condition, counts in [("flat", [1, 2, 3]), ("pd", [3, 5, 7])]:
        for count in counts:
            run.trial(condition, trajectory(*[bash("ls")] * count, says("Done.")))
    juror("analyze")

    copy = shutil.copytree(Path(package.__file__).parent, tmp_path / "copy/juror")
    (copy / "analysis/measures/tool_calls.py").write_text(TOOL_CALLS)
    env = os.environ | {"PYTHONPATH": str(copy.parent)}
    printed = subprocess.check_output([sys.executable, "-c", COMMANDS], env=env, text=True)

    query = "SELECT condition, avg(value) FROM trial_measures WHERE measure = 'tool_calls'"
    assert sql(f"{query} GROUP BY condition") == [("flat", 2), ("pd", 5)]
    contrasts = json.loads(Path("r.json").read_text())["contrasts"]
    (contrast,) = [each for each in contrasts if each["metric"] == "tool_calls"]
    assert (contrast["dimension"], contrast["pairs"], contrast["delta"]) == ("efficiency", 3, 3)
    assert "Tool calls" in printed
    assert "How many tools the agent called." in Path("r.html").read_text()


@pytest.mark.parametrize(("value", "expected"), [(2, 2), (float("nan"), None)])
def test_a_judged_run_gets_a_new_measure_from_its_stored_verdicts(value, expected, monkeypatch):
    stored()
    with ModelServer(always(used())) as server:
        analyze(server)

        @unreported(judged=True)
        def scaled_uptake(trial):
            return value * sum(result.taken_up for result in trial.assessable)

        monkeypatch.setitem(measures.MEASURES, "scaled_uptake", scaled_uptake)
        analyze(server)
    assert len(server.requests) == 1
    assert sql("SELECT value FROM trial_measures WHERE measure = 'scaled_uptake'") == [(expected,)]
