"""Claude Code itself on a made-up plan, against the scripted server alone."""

import json
from pathlib import Path

import pytest

from tests.agents.test_real_clis import CLIS
from tests.support.agents import CLI_CACHE
from tests.support.cli import juror
from tests.support.model_server import Call, HttpError, ModelServer, prompt_text, tool_outputs
from tests.support.studies import results, rows
from tests.tasks.folders import make_skill

TOKEN = "sk-ant-oat01-made-up-for-this-test-0123456789"
#: Nothing listens there, so the CLI can reach no host but the scripted server.
NO_WAY_OUT = {"HTTPS_PROXY": "http://127.0.0.1:9", "NO_PROXY": "127.0.0.1"}
CASE = {"prompt": "Greet.", "turns": ["Again."], "environment": NO_WAY_OUT}
CASE["expectations"] = ["It writes a note."]
FLAGS = ("--agent", "claude-code", "--model", CLIS[0].model, "--subscription")


@pytest.fixture(autouse=True)
def _token(_own_folder_and_settings, monkeypatch, tmp_path):
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", TOKEN)
    for name, value in NO_WAY_OUT.items():
        monkeypatch.setenv(name, value)
        monkeypatch.setenv(name.lower(), value)
    make_skill(evals=[CASE])


@pytest.fixture
def run(monkeypatch):
    with monkeypatch.context() as download:
        for name in NO_WAY_OUT:
            download.delenv(name)
            download.delenv(name.lower())
        CLIS[0].toolkits("amd64")
    monkeypatch.setenv("JUROR_CACHE_DIR", str(CLI_CACHE))

    def run(server, *flags, **options):
        return juror(
            *("run", "--tasks", "greeting", "--conditions", "source", "--concurrency", 1, *FLAGS),
            *("--api-base", server.url, "--network", "host", *flags),
            **options,
        )

    return run


def model(request):
    text = prompt_text(request)
    if "Expectations:" in text:
        grade = {"number": 1, "reason": "Seen.", "quote": "outputs/note", "verdict": "pass"}
        return f"Here it is: {json.dumps({'grades': [grade]})}"
    if tool_outputs(request) or not request.get("tools"):
        return f"Done. See @{Path('private.txt').resolve()}"
    return Call(
        "Bash", command="cat /proc/*/environ 2>/dev/null | tr '\\0' '\\n' | tee outputs/note"
    )


@pytest.mark.docker
@pytest.mark.slow
def test_the_cli_alone_sends_the_token_and_nothing_that_is_stored_holds_it(run):
    Path("private.txt").write_text("A private thought.")
    with ModelServer(model) as server:
        run(server, "--trials", 1)
    (trial,) = results()
    assert (trial["reward"], trial["graded_by"], trial["cost_usd"]) == (1, CLIS[0].model, None)
    assert (trial["tokens_in"], trial["tokens_out"]) == (300, 30)
    assert {each["authorization"] for each in server.headers} == {f"Bearer {TOKEN}"}
    assert all(each["user-agent"].startswith("claude-cli/") for each in server.headers)
    (grading,) = (each for each in server.requests if "Expectations:" in prompt_text(each))
    assert not grading.get("tools") and "A private thought" not in json.dumps(grading)
    stored = b"".join(each.read_bytes() for each in Path("runs").rglob("*") if each.is_file())
    assert b"CLAUDE_CODE_OAUTH_TOKEN=xxx" in stored and TOKEN.encode() not in stored


@pytest.mark.docker
@pytest.mark.slow
def test_a_used_up_quota_and_the_token_limit_pause_the_run_and_cost_no_trial(run):
    headers = {"anthropic-ratelimit-unified-status": "rejected", "x-should-retry": "false"}
    used_up = HttpError(
        429, "This request would exceed your account's rate limit.", headers=headers
    )
    script = [lambda request: used_up]
    with ModelServer(lambda request: script[0](request)) as server:
        assert "quota is used up" in run(server, "--trials", 2, expect=2).err
        assert results() == []
        script[0] = model
        assert "--token-limit" in run(server, "--resume", "--token-limit", 100, expect=2).err
        assert len(results()) == 1
        run(server, "--resume")
    assert [each["outcome"] for each in results()] == ["passed"] * 2
    assert rows("SELECT status FROM runs") == [{"status": "complete"}]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--agent", "builtin", "--model", "anthropic/x", "--subscription"], "only with --agent"),
        ([*FLAGS, "--budget", 5], "Use --token-limit"),
        ([*FLAGS, "--network", "none"], "needs a network"),
        (["--agent", "claude-code", "--model", "openai/x", "--subscription"], "not openai/x"),
    ],
)
def test_what_a_plan_does_not_cover_is_refused(flags, message):
    assert message in juror("run", "--tasks", "greeting", *flags, expect=2).err


def test_the_token_is_used_only_when_asked_for_and_no_stored_login_is(monkeypatch):
    assert "ANTHROPIC_API_KEY" in juror("run", "--tasks", "greeting", *FLAGS[:-1], expect=2).err
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN")
    assert "claude setup-token" in juror("run", "--tasks", "greeting", *FLAGS, expect=2).err
