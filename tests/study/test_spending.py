"""Budgets and provider faults, with a scripted model over HTTP."""

import threading
from collections import Counter
from pathlib import Path

import pytest

from tests.support.cli import juror
from tests.support.judging import UNUSED, always
from tests.support.model_server import Call, HttpError, ModelServer, Reply, tool_outputs
from tests.support.studies import HELLO, results, rows, run, write_task

pytestmark = [pytest.mark.docker, pytest.mark.slow]
DOLLARS_A_CALL = 1


@pytest.fixture(autouse=True)
def _each_call_costs_a_dollar():
    prices = '[prices."openai/scripted"]\ninput = 0\noutput = 100000\n'
    Path("juror.toml").write_text(f"provider_wait = 0\n{prices}")


def solves(request):
    if not request.get("tools"):
        return always(UNUSED)(request)
    if tool_outputs(request):
        return "Done."
    # The seed keeps trajectories apart, or the judge's cache would answer for all but the first.
    return Call("shell", command=f"cat ~/.agents/skills/*/SKILL.md; {HELLO} # {request['seed']}")


def study(server, *flags, trials=1, conditions="none,source", expect=0):
    model = ("--model", "openai/scripted", "--api-base", server.url)
    task = write_task("task")
    return run(
        task, *model, *flags, agent="builtin", conditions=conditions, trials=trials, expect=expect
    )


def set_sizes():
    return list(Counter(trial["repeat"] for trial in results()).values())


def test_a_budget_covers_the_judge_stops_on_whole_sets_and_can_be_raised():
    with ModelServer(solves) as server:
        # A set costs five calls: two for each trial, and one for the judge.
        assert "--resume" in study(server, "--budget", 12, "--concurrency", 4, trials=4).err
        assert (set_sizes(), len(server.requests)) == ([2, 2], 10)
        assert rows("SELECT status, spent_usd FROM runs") == [
            {"status": "out_of_budget", "spent_usd": pytest.approx(10)}
        ]
        assert {trial["uptake_events"] for trial in results()} == {0}

        juror("run", "--resume", "--budget", 20)
        assert (set_sizes(), len(server.requests)) == ([2, 2, 2, 2], 20)


def test_a_set_that_outgrows_the_budget_is_held_back_until_it_is_whole():
    endless = True

    def script(request):
        has_skill = "greeting" in str(request["messages"][0])
        return Call("shell", command="true") if endless and has_skill else solves(request)

    with ModelServer(script) as server:
        study(server, "--budget", 15, "--concurrency", 4, "--judge", "heuristic", trials=2)
        assert 15 <= len(server.requests) * DOLLARS_A_CALL <= 15 + 2
        assert results() == []

        endless = False
        juror("run", "--resume", "--budget", 100)
    assert set_sizes() == [2, 2]
    assert {trial["outcome"] for trial in results()} == {"passed"}


def test_an_outage_is_retried_a_bounded_number_of_times_and_can_be_made_up_for():
    down = True
    with ModelServer(lambda request: HttpError(503) if down else solves(request)) as server:
        study(server, "--retries", 1, conditions="none")
        assert rows("SELECT state, error_kind, reward FROM attempts ORDER BY number") == [
            {"state": state, "error_kind": "provider", "reward": None}
            for state in ("superseded", "final")
        ]
        down = False
        juror("run", "--resume")
        assert results()[0]["outcome"] == "error"
        juror("run", "--resume", "--retry-errors")
    assert [(t["outcome"], t["attempts"]) for t in results()] == [("passed", 3)]


def test_a_full_context_window_is_verified_and_gets_no_second_try():
    full = HttpError(
        400, "This model's maximum context length is 8 tokens.", "context_length_exceeded"
    )
    with ModelServer(lambda request: full if tool_outputs(request) else solves(request)) as server:
        study(server, conditions="none")
    assert rows("SELECT outcome, flags FROM attempts") == [
        {"outcome": "passed", "flags": '["context_full"]'}
    ]


def test_a_bad_key_stops_the_run_at_once():
    with ModelServer(lambda request: HttpError(401, "bad key")) as server:
        study(server, "--concurrency", 1, trials=5, expect=2)
    assert (len(server.requests), results()) == (1, [])


def test_a_clear_effect_ends_a_sequential_run_early():
    def script(request):
        return solves(request) if "greeting" in str(request["messages"][0]) else Reply("No idea.")

    with ModelServer(script) as server:
        study(server, "--until-decided", "--judge", "heuristic", trials=20)
    assert rows("SELECT status FROM runs") == [{"status": "stopped_early"}]
    assert set(set_sizes()) == {2}
    assert len(results()) < 40


def test_a_run_whose_verifier_never_answers_stops_paying(monkeypatch):
    monkeypatch.setattr("juror.study.streaks._MOST_UNVERIFIED", 2)
    with ModelServer(lambda request: "Done.") as server:
        flags = ("--model", "openai/scripted", "--api-base", server.url, "--concurrency", 1)
        task = write_task("task", test="exit 1")
        stopped = run(task, *flags, "--retries", 0, agent="builtin", trials=50, expect=2)
    assert "2 trials in a row had no verdict" in stopped.err
    assert len(server.requests) == 2


def test_a_provider_that_fails_trial_after_trial_stops_the_run_and_costs_no_trial():
    down = True
    with ModelServer(lambda request: HttpError(503) if down else solves(request)) as server:
        flags = ("--retries", 1, "--concurrency", 1, "--budget", 100)
        stopped = study(server, *flags, trials=3, conditions="none", expect=2)
        assert "the provider failed 3 trials in a row" in stopped.err
        assert (results(), len(server.requests)) == ([], 5)
        juror("run", "--resume", expect=2)
        assert results() == []
        down = False
        juror("run", "--resume")
    assert [trial["outcome"] for trial in results()] == ["passed"] * 3


def test_trials_go_on_while_the_judge_is_at_work():
    last_set_began = threading.Event()

    def script(request):
        if not request.get("tools"):
            assert last_set_began.wait(120), "the trials waited for the judge"
        elif len(results()) >= 2:
            last_set_began.set()
        return solves(request)

    with ModelServer(script) as server:
        study(server, "--budget", 1000, "--concurrency", 1, trials=3, conditions="source")
    assert [trial["uptake_events"] for trial in results()] == [0, 0, 0]
    assert rows("SELECT spent_usd FROM runs") == [
        {"spent_usd": pytest.approx(len(server.requests) * DOLLARS_A_CALL)}
    ]


def test_errors_of_a_run_that_stopped_early_stay_in_sight_until_they_are_run_again():
    down, seeds = True, []

    def script(request):
        if not request.get("tools"):
            return solves(request)
        if "greeting" not in str(request["messages"][0]):
            return "No idea."
        seeds.append(request["seed"])
        third = list(dict.fromkeys(seeds))[2:3]
        return HttpError(503) if down and [request["seed"]] == third else solves(request)

    def errors():
        return [trial["repeat"] for trial in results() if trial["outcome"] == "error"]

    with ModelServer(script) as server:
        study(server, "--until-decided", "--retries", 0, "--budget", 500, trials=20)
        [before] = rows("SELECT status, spent_usd FROM runs")
        assert (before["status"], errors()) == ("stopped_early", [3])
        trials, down = len(results()), False

        juror("run", "--resume", "--retry-errors", "--budget", before["spent_usd"])
        assert errors() == [3]
        juror("run", "--resume", "--retry-errors", "--budget", 500)
    assert (errors(), len(results())) == ([], trials)
    assert rows("SELECT status FROM runs") == [{"status": "stopped_early"}]
