"""Each command really runs, on a skill written here, and the detector reads its real output."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from juror.analysis.catalog import read_catalog
from juror.analysis.trial import examine
from tests.analysis.making import call, reached, trajectory
from tests.analysis.ways import SKILL, WAYS, write_skill


@pytest.mark.parametrize("way", [w for w in WAYS if not w.needs_filesystem], ids=lambda w: w.name)
def test_the_trajectory_shows_what_a_command_reaches_and_no_more(way, tmp_path):
    home, shelf = tmp_path / "home", tmp_path / "home/.agents/skills"
    write_skill(shelf / SKILL, [way])
    write_skill(tmp_path / "kept" / SKILL, [way])
    command = way.at(str(shelf / SKILL))
    ran = subprocess.run(
        ["bash", "-c", command],
        cwd=home,
        env={"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "LC_ALL": "C"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    step = call("shell", ran.stdout, failed=ran.returncode != 0, command=command)
    log = trajectory(step, agent="builtin", workdir=str(home), skill_places={str(shelf): ""})

    assert sorted(reached(examine(log, read_catalog(tmp_path / "kept"), None))) == sorted(way.makes)
    if way.blind:
        assert sorted(reached(examine(log, None, None))) == sorted(way.makes)
