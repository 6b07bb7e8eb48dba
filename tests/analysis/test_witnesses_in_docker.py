"""A scripted agent takes every way to a skill's files in one real container."""

from pathlib import Path

import pytest

from tests.analysis.making import sql
from tests.analysis.ways import SKILL, WAYS, write_skill
from tests.support.model_server import Call, ModelServer, tool_outputs
from tests.support.studies import run, write_task

pytestmark = pytest.mark.slow

#: Where the agent looks, and where the task's Dockerfile puts a second copy.
ROOTS = (f"/root/.agents/skills/{SKILL}", f"/root/.claude/skills/{SKILL}")


@pytest.mark.docker
def test_the_two_witnesses_find_each_true_access_and_nothing_else():
    write_skill(write_task("task", agent="timeout_sec = 600") / "environment/skills" / SKILL)
    calls = [Call("shell", command=way.at(ROOTS[way.number % 2])) for way in WAYS]
    calls.append(Call("read_file", path=f"~/.agents/skills/{SKILL}/SKILL.md"))
    with ModelServer(lambda request: "Done." if tool_outputs(request) else calls) as server:
        model = ("--model", "openai/scripted", "--api-base", server.url, "--judge", "heuristic")
        run(Path("task"), *model, agent="builtin")

    assert sql("SELECT witnesses FROM trial_metrics") == [("both",)]
    found = sql("SELECT kind || ' ' || path, witness FROM resource_accesses WHERE succeeded")
    named = ["read SKILL.md", *(access for way in WAYS for access in way.makes)]
    unnamed = [access for way in WAYS for access in way.unnamed]
    assert sorted(access for access, _ in found) == sorted(named + unnamed)
    assert {access for access, witness in found if witness != "both"} == set(unnamed[:2])
    files = {access.split()[1] for access in named + unnamed}
    assert sql("SELECT resources_touched FROM trial_results") == [(len(files),)]
