"""`juror analyze --dry-run` says what would be sent, and sends and stores nothing."""

from pathlib import Path

import pytest

from tests.analysis.making import says, sql, trajectory
from tests.analysis.test_judge import READ, WORK, analyze, stored, used
from tests.support.cli import juror
from tests.support.judging import always
from tests.support.model_server import ModelServer


def test_it_counts_what_is_then_sent_and_leaves_out_what_is_cached():
    run = stored(READ, WORK, says("words " * 30_000))
    Path("juror.toml").write_text('[prices."openai/a"]\ninput = 10\noutput = 100\n')
    with ModelServer(always({"reason": "", "verdict": "unused"})) as server:
        plan = analyze(server, "--dry-run", "--json").json()
        assert server.requests == sql("SELECT * FROM analyses") == []
        analyze(server)
        sent = [
            message["content"] for request in server.requests for message in request["messages"]
        ]
        (judge,) = plan["judges"]
        assert (plan["calls"], judge["characters"]) == (len(server.requests), len("".join(sent)))
        cost = (10 * judge["tokens_in"] + 100 * judge["tokens_out"]) / 1e6
        assert plan["calls"] > 1 and plan["cost_usd"] == pytest.approx(cost)

        run.trial("secret-arm", trajectory(READ, says("Another way."), WORK))
        juror("analyze", "--judge", "heuristic")
        again = analyze(server, "--dry-run", "--budget", "0.0001")
    assert "Calls to make: 1. Cost: about $0.0" in again.out
    assert "the budget of $0.0001 may be spent" in again.err


def test_it_needs_no_key_and_never_calls_an_unknown_price_zero():
    stored()
    known = juror("analyze", "--judge", "openai/gpt-4o", "--dry-run", "--json").json()
    assert known["cost_usd"] > 0
    mixed = juror("analyze", "--judge", "openai/gpt-4o,openai/own", "--dry-run", "--json").json()
    assert (mixed["calls"], mixed["cost_usd"]) == (2, None)
    assert "No model would be called" in juror("analyze", "--dry-run").out


def test_a_missing_task_is_named_before_and_when_it_is_judged():
    run = stored()
    run.trial("secret-arm", trajectory(READ, WORK, task=""))
    run.trial("secret-arm", trajectory(READ, WORK, task="", instruction="From the suite."))
    with ModelServer(always(used())) as server:
        for options in (["--dry-run"], []):
            assert "does not hold the task: 1." in analyze(server, *options).err
    assert sum("From the suite." in str(request) for request in server.requests) == 1
