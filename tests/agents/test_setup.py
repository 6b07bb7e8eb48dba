"""Choosing an agent, getting its CLI, and reading its requests: what needs no container."""

import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from juror.agents.base import OfferedSkill
from juror.agents.hosted.offers import listed_names
from juror.agents.hosted.transcript import Transcript
from juror.agents.registry import diagnose, open_agent
from juror.errors import JurorError
from juror.models.meter import Meter
from juror.settings import Settings, load_settings
from tests.support.model_server import HttpError, ModelServer, in_turn
from tests.support.studies import results, rows, run, write_files, write_task

LOCAL = {"model": "m", "api_base": "http://127.0.0.1:9"}
KEY = "sk-test-0123456789"
ARM_PROGRAM = b"\x7fELF" + bytes(14) + b"\xb7\0"

OWN_AGENT = """
class OneShot:
    name, version = "one-shot", "3"

    def __init__(self, client):
        self.client = client

    def run(self, assignment):
        reply = self.client.complete([{"role": "user", "content": assignment.task.instruction}])
        return assignment.shell.run(reply.text).output
"""


def toolkit(architecture, **settings):
    with open_agent(load_settings(**LOCAL, **settings), Meter()) as agent:
        (only,) = agent.toolkits(architecture)
        return agent, only


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({}, "needs a model. Give --model"),
        ({"agent": "claude"}, "Did you mean 'claude-code'"),
        ({"agent": "Claude_Code"}, "ANTHROPIC_API_KEY"),
        ({"agent": "claude-code", "model": "openai/gpt-5.5"}, "cannot talk to openai"),
        ({"agent": "codex", "reasoning_effort": "huge", **LOCAL}, "no reasoning effort 'huge'"),
        ({"agent": "codex", "agent_version": "--pre", **LOCAL}, "must be a version"),
        ({"agent": "codex", "agent_path": "nowhere", **LOCAL}, "nowhere does not exist"),
        ({"agent": "codex", "agent_path": ".", **LOCAL}, "does not hold bin/codex"),
        ({"agent": "codex", "budget": 1, **LOCAL}, "price of openai/m is not known"),
        ({"agent": "command", **LOCAL}, "needs a [command] table"),
        ({"agent": "command", "command": {"runs": "x"}, **LOCAL}, "The keys are run, "),
        ({"agent": "command", "command": {"run": f"x {KEY}"}, **LOCAL}, "holds the key"),
        ({"agent": "no_such_module:Agent"}, "No module named"),
        ({"agent": "nowhere.py:Agent"}, "nowhere.py does not exist"),
        ({"agent": "os:sep"}, "neither a class nor a function"),
        ({"agent": "os:getcwd"}, "has no run(assignment) method"),
        ({"agent": "textwrap:dedent"}, "may ask only for"),
    ],
)
def test_an_agent_that_cannot_run_says_what_to_set(settings, says, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    ((_, ok, detail),) = diagnose(Settings(**settings))
    assert not ok and says in detail and KEY not in detail


@pytest.mark.parametrize("stem", ["agent", "json", "tabnanny", "my-agent.v2"])
def test_an_agent_s_file_is_loaded_whatever_module_has_its_name(stem, monkeypatch):
    monkeypatch.syspath_prepend(".")
    code = (
        "from __future__ import annotations\nimport dataclasses, json, its_neighbour\n"
        "@dataclasses.dataclass\nclass Mine:\n    name: str = json.loads('\"{}\"')\n    run = print"
    )
    for folder in ("first", "second"):
        write_files(folder, {f"{stem}.py": code.format(folder), "its_neighbour.py": ""})
        with open_agent(Settings(agent=f"{folder}/{stem}.py:Mine"), Meter()) as agent:
            assert agent.name == folder


@pytest.mark.docker
def test_a_python_agent_is_plugged_in_by_its_path(monkeypatch):
    monkeypatch.syspath_prepend(".")  # So that the test's end undoes what the agent adds.
    write_files(".", {"own/my_agent.py": OWN_AGENT})
    answers = ["echo hello > out.txt", HttpError(400, "too long", "context_length_exceeded")]
    with ModelServer(in_turn(*answers)) as server:
        flags = ("--model", "m", "--api-base", server.url, "--judge", "heuristic")
        run(write_task("task"), *flags, agent="own/my_agent.py:OneShot", trials=2)
    assert sorted(row["outcome"] for row in results()) == ["failed", "passed"]
    assert rows("SELECT agent, agent_version FROM runs") == [
        {"agent": "one-shot", "agent_version": "3"}
    ]


@pytest.fixture
def index(tmp_path, monkeypatch):
    """A folder of wheels, as the only index that pip and uv know."""
    for machine in ("x86_64", "aarch64"):
        name, tag = "openai_codex_cli_bin-9.9", f"py3-none-manylinux_2_17_{machine}"
        with zipfile.ZipFile(tmp_path / f"{name}-{tag}.whl", "w") as wheel:
            wheel.writestr("codex_cli_bin/bin/codex", machine)
            about = "Metadata-Version: 2.1\nName: openai-codex-cli-bin\nVersion: 9.9\n"
            wheel.writestr(f"{name}.dist-info/METADATA", about)
            form = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n"
            wheel.writestr(f"{name}.dist-info/WHEEL", form)
            wheel.writestr(f"{name}.dist-info/RECORD", "")
    for name, value in {"PIP_NO_INDEX": "1", "UV_OFFLINE": "1", "UV_NO_CACHE": "1"}.items():
        monkeypatch.setenv(name, value)
    for name in ("PIP_FIND_LINKS", "UV_FIND_LINKS"):
        monkeypatch.setenv(name, str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("first", ["pip", "uv"])
def test_the_cli_is_fetched_once_for_the_container_s_platform(index, first, monkeypatch):
    if first == "uv":
        monkeypatch.setenv("UV_INDEX_STRATEGY", "first-index")
    with ThreadPoolExecutor(3) as pool:
        got = list(pool.map(lambda _: toolkit("arm64", agent="codex", agent_version="9.9"), "abc"))
    for wheel in index.glob("*.whl"):
        wheel.unlink()
    agent, again = toolkit("arm64", agent="codex", agent_version="9.9")
    assert {kit for _, kit in got} == {again}
    assert (again.folder / "bin/codex").read_text() == "aarch64"
    assert agent.version == "openai-codex-cli-bin==9.9"


def test_a_failed_download_says_so_and_leaves_nothing(index):
    with pytest.raises(JurorError, match=r"==9\.8 could not be downloaded.*agent_path"):
        toolkit("amd64", agent="codex", agent_version="9.8")
    assert not list(Path(os.environ["JUROR_CACHE_DIR"]).rglob("amd64"))


def test_a_given_program_is_mounted_alone_named_by_its_content_and_checked():
    write_files("bin", {"claude": ARM_PROGRAM, "private": "not for the sandbox"})
    agent, kit = toolkit("arm64", agent="claude-code", agent_path="bin/claude")
    assert [path.name for path in kit.folder.iterdir()] == ["claude"]
    with pytest.raises(JurorError, match="not a program for Linux on amd64"):
        agent.toolkits("amd64")
    write_files("bin", {"claude": ARM_PROGRAM + b"newer"})
    newer, newer_kit = toolkit("arm64", agent="claude-code", agent_path="bin/claude")
    assert newer.version != agent.version and newer_kit.key != kit.key


def test_codex_s_executable_brings_its_helpers():
    write_files("codex", {"bin/codex": ARM_PROGRAM, "codex-package.json": "{}"})
    agent, kit = toolkit("arm64", agent="codex", agent_path="codex/bin/codex")
    assert kit.folder.name == "codex" and agent.program.command.endswith("/bin/codex")


def test_a_list_inside_a_description_is_not_taken_for_more_skills():
    description = "Make slides.\n\nUse for:\n- decks: of any length\n- notes"
    listing = f"\n\n- slides (Deck Maker): {description}\n- bare\n- stray: Extra.\n\nToday:\n- x: y"
    skills = [OfferedSkill("Deck Maker", description, "/s/slides/SKILL.md")]
    assert listed_names(listing, skills) == ["slides", "bare", "stray"]


def _chat(n):
    call = {"id": f"c{n}", "function": {"name": "bash", "arguments": '{"command": "ls"}'}}
    result = {"role": "tool", "tool_call_id": f"c{n}", "content": f"out {n}"}
    return [{"role": "assistant", "tool_calls": [call]}, result]


def _messages(n):
    call = {"type": "tool_use", "id": f"c{n}", "name": "bash", "input": {"command": "ls"}}
    result = {"type": "tool_result", "tool_use_id": f"c{n}", "content": [{"text": f"out {n}"}]}
    return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]


def _responses(n):
    call = {"type": "function_call", "name": "bash", "arguments": '{"command": "ls"}'}
    result = {"type": "function_call_output", "output": f"out {n}"}
    return [call | {"call_id": f"c{n}"}, result | {"call_id": f"c{n}"}]


def _gemini(n):
    call = {"functionCall": {"name": "bash", "args": {"command": "ls"}}}
    result = {"functionResponse": {"name": "bash", "response": {"output": f"out {n}"}}}
    return [{"role": "model", "parts": [call]}, {"role": "user", "parts": [result]}]


@pytest.mark.parametrize("turn", [_chat, _messages, _responses, _gemini])
def test_a_transcript_has_each_call_once_even_after_the_agent_forgets_it(turn):
    task, transcript = [{"role": "user", "content": "Go."}], Transcript()
    for history in (task, task + turn(1), task + turn(1) + turn(2), task):
        transcript.add(SimpleNamespace(history=history))
    assert [step.source for step in transcript.steps] == ["user", "agent", "agent"]
    for number, step in enumerate(transcript.steps[1:], 1):
        (call,), (result,) = step.tool_calls, step.observation.results
        assert (call.function_name, call.arguments) == ("bash", {"command": "ls"})
        assert (result.source_call_id, result.content) == (call.tool_call_id, f"out {number}")


@pytest.mark.docker
def test_a_rate_limit_that_uses_up_a_python_agents_time_is_no_failure(monkeypatch):
    monkeypatch.syspath_prepend(".")
    write_files(".", {"own/my_agent.py": OWN_AGENT})
    limited = HttpError(429, headers={"retry-after": "2"})
    with ModelServer(in_turn(limited, "echo hello > out.txt")) as server:
        flags = ("--model", "m", "--api-base", server.url, "--judge", "heuristic", "--retries", 0)
        run(write_task("task", agent="timeout_sec = 1"), *flags, agent="own/my_agent.py:OneShot")
    assert [(row["outcome"], row["error_kind"]) for row in results()] == [("error", "provider")]
