"""One study of several agents and models, under one budget and one grader."""

from collections import Counter
from pathlib import Path

import pytest

from juror.errors import JurorError
from tests.study.test_resume import start, wait_for
from tests.support.cli import juror
from tests.support.judging import UNUSED, always
from tests.support.model_server import Call, ModelServer, tool_outputs
from tests.support.studies import HELLO, results, rows, run, write_task

pytestmark = pytest.mark.slow

LOCAL = ("--sandbox", "local", "--task", "web-captions")
MODELS = ("--model", "openai/weak", "--model", "openai/strong")


@pytest.fixture(autouse=True)
def _each_call_costs_a_dollar():
    price = "input = 0\noutput = 100000\n"
    Path("juror.toml").write_text("".join(f'[prices."{m}"]\n{price}' for m in MODELS[1::2]))


def weak_needs_the_skill(request):
    """The strong model always passes, and the weak one only once it has read the skill."""
    if not request.get("tools"):
        return always(UNUSED)(request)
    if tool_outputs(request):
        return "Done."
    read = f"grep -h word ~/.agents/skills/*/SKILL.md # {request['seed']}"
    knows = "true" if request["model"] == "strong" else "grep -q word ~/.agents/skills/*/SKILL.md"
    return Call("shell", command=f"{knows} && {HELLO}; {read}")


def trials_by_model():
    sql = "SELECT model, count(*) AS n FROM trial_results JOIN runs ON id = run_id GROUP BY 1"
    return {row["model"]: row["n"] for row in rows(sql)}


@pytest.mark.docker
def test_two_models_and_three_conditions_are_killed_resumed_and_compared():
    with ModelServer(weak_needs_the_skill) as server:
        flags = (*MODELS, "--api-base", server.url, "--conditions", "none,placebo,source")
        process = start("--tasks", write_task("task"), *flags, "--trials", 8, "--concurrency", 4)
        wait_for(lambda: Path("runs/juror.db").exists() and len(results()) >= 10)
        process.kill()
        process.communicate()
        assert len(results()) < 48
        said = juror("run", "--resume").out
        judges = {each["model"] for each in server.requests if not each.get("tools")}

    assert trials_by_model() == {"openai/weak": 24, "openai/strong": 24}
    assert judges == {"weak"}
    assert "openai/weak: source is better than placebo" in said
    assert "openai/strong: source against placebo is undecided" in said
    study = juror("report", "--json").json()["study"]
    assert {(each["name"], each["baseline"], each["delta"]) for each in study["effects"]} == {
        (f"openai/{model}", baseline, delta)
        for model, delta in [("weak", 1), ("strong", 0)]
        for baseline in ("none", "placebo")
    }
    assert [(each["delta"], each["differs"]) for each in study["differences"]] == [(-1, True)] * 2


@pytest.mark.docker
def test_the_models_share_one_budget_evenly_and_each_run_knows_its_own_cost():
    with ModelServer(weak_needs_the_skill) as server:
        flags = (*MODELS, "--api-base", server.url, "--judge", "heuristic", "--budget", 17)
        run(write_task("task"), *flags, agent="builtin", conditions="none,source", trials=3)
        assert len(server.requests) == 16
        assert (
            rows("SELECT status, round(spent_usd) AS usd FROM runs")
            == [{"status": "out_of_budget", "usd": 8}] * 2
        )
        juror("run", "--resume", *MODELS, "--budget", 100)
        assert len(server.requests) == 24
    assert trials_by_model() == {"openai/weak": 6, "openai/strong": 6}


def test_several_agents_get_a_run_each_and_resume_together():
    run("examples", *LOCAL, "--agent", "nop", conditions="none,source")
    juror("run", "--resume", "--trials", 2)
    sql = "SELECT agent, outcome FROM trial_results JOIN runs ON id = run_id"
    assert Counter(map(tuple, map(dict.values, rows(sql)))) == {
        ("oracle", "passed"): 4,
        ("nop", "failed"): 4,
    }
    assert len(juror("gate", "--json", expect=1).json()["checks"]) == 2
    refusal = juror("run", "--resume", "--agent", "oracle", expect=2).err
    assert "agent was oracle,nop and is now oracle" in refusal


def planned(*flags):
    return juror("run", "--dry-run", "--json", *LOCAL, *flags).json()


def test_models_may_be_listed_in_the_settings_file_or_a_variable(monkeypatch):
    Path("juror.toml").write_text('model = ["openai/a", "openai/b"]\nagent = ["builtin", "nop"]\n')
    plan = planned("--trials", 1)
    assert plan["runs"] == [["builtin", "openai/a"], ["builtin", "openai/b"], ["nop", None]]
    assert plan["trials"] == 9
    monkeypatch.setenv("JUROR_MODEL", "openai/c, openai/d")
    assert [model for _, model in planned()["runs"]] == ["openai/c", "openai/d", None]


def test_each_cli_gets_the_models_that_it_can_talk_to(monkeypatch):
    monkeypatch.setattr("juror.study.preview.open_agent", refuse_to_open)
    for key in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(key, "made-up-key-123")
    agents, models = ("--agent", "claude-code,codex"), ("--model", "anthropic/a,openai/b")
    assert planned(*agents, *models)["runs"] == [
        ["claude-code", "anthropic/a"],
        ["codex", "openai/b"],
    ]
    assert "uses anthropic/a" in juror("run", "--agent", "codex", *models, expect=2).err
    assert "codex can talk to none" in juror("run", *agents, "--model", "anthropic/a", expect=2).err


def refuse_to_open(settings, meter):
    raise JurorError("the test fetches no CLI")


def test_a_second_model_is_never_dropped_in_silence():
    assert "none of the agents uses" in run("examples", *MODELS, expect=2).err
