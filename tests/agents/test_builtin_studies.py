"""Whole runs of the builtin agent, against a server that keeps to providers' rules."""

import json
import re

import pytest

from tests.support.cli import juror
from tests.support.model_server import (
    Call,
    HttpError,
    ModelServer,
    in_turn,
    prompt_text,
    tool_outputs,
)
from tests.support.studies import HELLO, outcomes, results, rows, run, write_task

pytestmark = pytest.mark.docker


def run_with(server, *flags, **options):
    model = ("--model", "openai/gpt-5.5", "--api-base", server.url)
    return run(write_task("task"), *model, *flags, agent="builtin", **options)


def follows_the_skill(request):
    """Solves the task only if it has read all of the skill."""
    if not request.get("tools"):
        return "{}"
    seen, skill = tool_outputs(request), re.search("<location>(.*)</", prompt_text(request))
    if skill and not seen:
        return Call("read_file", path=skill[1])
    return Call("shell", command=HELLO) if len(seen) == 1 and "`hello`" in seen[0] else "Done."


def test_a_study_with_a_budget_runs_through_responses():
    with ModelServer(follows_the_skill) as server:
        flags = ("--budget", 5, "--reasoning-effort", "high")
        run_with(server, *flags, conditions="none,flat,pd")
    assert outcomes() == {"none": "failed", "flat": "passed", "pd": "passed"}
    assert all(row["cost_usd"] > 0 for row in results())
    of_agent = [request for request in server.requests if request.get("tools")]
    assert len(of_agent) == 7 and all(r["stream"] and "input" in r for r in of_agent)
    assert sum("encrypted_content" in json.dumps(r["input"]) for r in of_agent) == 4
    assert all("use /v1/responses" in complaint for complaint in server.refused)


def test_a_spend_cap_stops_the_run_and_a_resume_finishes_it():
    capped = HttpError(429, "Usage is paused.", "organization_spend_limit_exceeded")
    with ModelServer(in_turn(capped)) as server:
        result = run_with(server, "--concurrency", 1, trials=3, expect=2)
        assert "reached a limit" in result.err and "--resume" in result.out + result.err
        assert len(server.requests) == 1
        server.script = follows_the_skill
        juror("run", "--resume")
    assert [row["outcome"] for row in results()] == ["passed"] * 3


def test_a_rejection_of_the_agent_s_own_output_is_flagged_verified_and_not_tried_again():
    def script(request):
        if "42\n" in tool_outputs(request):
            return HttpError(400, "we do not like it")
        return Call("shell", command=f"{HELLO}; echo $((6*7))")

    with ModelServer(script) as server:
        run_with(server)
    (attempt,) = rows("SELECT * FROM attempts")
    assert outcomes() == {"source": "passed"} and "bad_request" in attempt["flags"]
