"""Every figure of cost counts the grader, and agrees with what the provider was asked."""

from pathlib import Path

import pytest

from tests.support.cli import juror
from tests.support.judging import UNUSED, always
from tests.support.model_server import Call, ModelServer, prompt_text, tool_outputs
from tests.tasks.folders import make_skill

pytestmark = pytest.mark.docker


def model(request):
    if "You grade" in prompt_text(request):
        return {"grades": [{"number": 1, "reason": "No.", "verdict": "fail", "quote": ""}]}
    if not request.get("tools"):
        return always(UNUSED)(request)
    if tool_outputs(request):
        return "Done."
    return Call("shell", command="cat ~/.agents/skills/*/SKILL.md")


def test_reports_plans_and_dry_runs_count_the_grader_and_a_later_judge():
    prices = (f'[prices."openai/{name}"]\ninput = 0\noutput = 1000\n' for name in ("m", "other"))
    Path("juror.toml").write_text("".join(prices))
    make_skill(evals=[{"prompt": "Greet.", "expectations": ["It greets."]}])
    with ModelServer(model) as server:
        flags = ("--model", "openai/m", "--api-base", server.url, "--network", "none")
        command = ("run", "--tasks", "greeting/SKILL.md", "--conditions", "none,source", *flags)
        command += ("--trials", 1)
        assert juror(*command, "--dry-run", "--json").json()["cost_usd"] is None
        spend = juror(*command, "--json").json()["spend"]
        # Four calls of the agent, two of the grader and one of the judge, each at one price.
        assert len(server.requests) == 7
        call = spend["total_usd"] / 7
        parts = [spend[name] / call for name in ("agent_usd", "other_usd", "judge_usd")]
        assert parts == pytest.approx([4, 2, 1])
        assert "grading and all else cost" in juror("report", "--full").out

        again = juror(*command, "--dry-run", "--json").json()
        assert again["cost_usd"] == pytest.approx(7 * call)
        assert "probably stop" in juror(*command, "--dry-run", "--budget", call).err
        plan = juror("plan", "--noise", 0.1, "--spread", 0.1, "--json").json()
        assert plan["metric"] == "mean_reward"
        assert plan["assumptions"]["cost_per_trial"] == pytest.approx(3.5 * call)
        ablation = juror("ablate", "greeting", *flags, "--dry-run", "--json").json()
        assert ablation["cost_usd"] == pytest.approx(200 * 3 * call)

        def estimate(*more):
            return juror(*command, *more, "--dry-run", "--json").json()["cost_usd"]

        make_skill("another", evals=[{"prompt": "Bow.", "expectations": ["It bows."]}])
        assert estimate("--tasks", "another") is None
        juror("analyze", "--judge", "openai/other", "--api-base", server.url)
        assert estimate() == pytest.approx(7 * call)
        juror("analyze", "--judge", "openai/unpriced", "--api-base", server.url)
        later = juror("report", "--json").json()["spend"]
        assert [later["total_usd"], later["other_usd"]] == pytest.approx([8 * call, 2 * call])


def test_judging_is_shared_among_reused_trials_too():
    Path("juror.toml").write_text('[prices."openai/m"]\ninput = 0\noutput = 1000\n')
    make_skill(evals=[{"prompt": "Greet.", "must_have": ["Done"]}])
    with ModelServer(model) as server:
        command = ("run", "--tasks", "greeting", "--conditions", "source", "--network", "none")
        command += ("--model", "openai/m", "--api-base", server.url, "--reuse", "--trials")
        juror(*command, 1, "--judge", "heuristic")
        spend = juror(*command, 2, "--json").json()["spend"]
        unjudged = juror(*command, 3, "--judge", "heuristic", "--dry-run", "--json").json()
    assert spend["attempts"] == 1 and spend["judge_usd"] > 0
    assert unjudged["cost_usd"] == pytest.approx(spend["agent_usd"] * unjudged["trials"])
    plan = juror("plan", "--conditions", "a,b", "--metric", "pass_rate", "--json").json()
    each = spend["agent_usd"] + spend["judge_usd"] / 2
    assert plan["assumptions"]["cost_per_trial"] == pytest.approx(each)
