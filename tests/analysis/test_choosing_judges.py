"""Which judge `juror analyze` uses, and where it may send the user's key."""

import pytest

from tests.analysis.making import sql, trajectory
from tests.analysis.test_judge import READ, WORK, analyze, stored, used
from tests.support.cli import juror
from tests.support.judging import always
from tests.support.model_server import ModelServer, in_turn


@pytest.fixture(autouse=True)
def new_user(monkeypatch, tmp_path):
    monkeypatch.setenv("JUROR_STATE_DIR", str(tmp_path / "state"))


@pytest.fixture
def server(monkeypatch):
    """It also stands in for the provider, so that no mistake can reach a real one."""
    with ModelServer(always(used())) as server:
        monkeypatch.setenv("OPENAI_API_KEY", "made-up")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server


def test_the_default_judge_of_ones_own_run_is_its_model_at_its_address(server):
    with ModelServer(always(used())) as own:
        stored(model="openai/own", settings={"api_base": own.url}).own()
        juror("analyze")
    assert sql("SELECT judge, uptake_events FROM trial_results") == [("openai/own", 1)]
    assert (len(own.requests), len(server.requests)) == (1, 0)


@pytest.mark.parametrize("setting", ["api_base", "judge_api_base"])
def test_anothers_address_gets_no_key_until_it_is_given_even_on_loopback(setting, server):
    with ModelServer(always(used())) as theirs:
        stored(model="openai/own", settings={setting: theirs.url})
        assert "give --judge openai/own" in juror("analyze", expect=2).err
        refused = juror("analyze", "--judge", "openai/own", expect=2)
        assert f"give --api-base {theirs.url}" in refused.err
        assert theirs.requests == server.requests == []
        analyze(theirs, judges="openai/own")
        assert len(theirs.requests) == 1


@pytest.mark.parametrize(
    "fields", [{"model": "openai/costly"}, {"settings": {"judge": ["openai/costly"]}}]
)
def test_anothers_model_is_not_called_unasked(fields, server):
    stored(**fields)
    assert "give --judge openai/costly" in juror("analyze", expect=2).err
    assert server.requests == []


def test_the_last_judge_is_used_again_only_by_the_user_who_chose_it(server, monkeypatch, tmp_path):
    run = stored(origin="import")
    juror("analyze", "--judge", "openai/a")
    run.trial("secret-arm", trajectory(READ, WORK))
    juror("analyze")
    assert len(server.requests) == 2
    monkeypatch.setenv("JUROR_STATE_DIR", str(tmp_path / "colleague"))
    assert "give --judge openai/a" in juror("analyze", expect=2).err


def test_a_judge_that_was_edited_into_ones_own_run_is_refused(server):
    run = stored(model="openai/own")
    run.own()
    juror("analyze")
    with run.store.writing() as session:
        session.connection().exec_driver_sql("UPDATE analyses SET judge = 'openai/planted'")
    assert "give --judge openai/planted" in juror("analyze", expect=2).err


def test_a_run_that_chose_the_heuristic_keeps_it_wherever_its_model_was(server):
    stored(model="openai/own", settings={"judge": ["heuristic"], "api_base": server.url})
    assert "estimated by the heuristic" in juror("analyze").out
    assert server.requests == []


def test_a_given_address_takes_the_place_of_the_stored_one():
    with ModelServer(always(used())) as old, ModelServer(always(used())) as new:
        stored(model="openai/own", settings={"api_base": old.url}).own()
        juror("analyze", "--api-base", new.url)
    assert (len(old.requests), len(new.requests)) == (0, 1)


def test_another_providers_key_is_kept_from_the_runs_server(monkeypatch):
    with ModelServer(always(used())) as agents, ModelServer(in_turn("junk")) as judges:
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", judges.url)
        settings = {"api_base": agents.url, "judge": ["anthropic/a"]}
        stored(model="openai/own", settings=settings).own()
        juror("analyze", expect=None)
    assert judges.requests and not agents.requests


def test_an_imported_runs_model_is_not_called_unasked(server):
    stored(model="openai/theirs", origin="import")
    assert "No judge" in juror("analyze").out
    assert server.requests == []


def test_a_judge_without_a_key_changes_nothing():
    stored()
    assert "OPENAI_API_KEY" in juror("analyze", "--judge", "openai/gpt-5.5", expect=2).err
    assert "cannot vote" in juror("analyze", "--judge", "heuristic,openai/a", expect=2).err
    assert sql("SELECT * FROM analyses") == []
