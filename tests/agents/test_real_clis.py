"""Claude Code and Codex themselves, in containers with no network, against a scripted provider."""

import json
import os
import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from juror.agents import claude_code
from juror.agents.base import OfferedSkill
from juror.agents.registry import open_agent
from juror.errors import JurorError
from juror.models.meter import Meter
from juror.outcomes import ErrorKind, Flag
from juror.settings import Settings
from tests.support.agents import CLI_CACHE, KEY, bench, shown
from tests.support.model_server import Call, HttpError, ModelServer, Reply, in_turn, tool_outputs
from tests.support.needs import need
from tests.support.studies import SKILL, outcomes, results, rows, run, write_task

pytestmark = [pytest.mark.docker, pytest.mark.slow]


@dataclass(frozen=True)
class Cli:
    agent: str
    model: str

    def shell(self, command):
        if self.agent == "claude-code":
            return Call("Bash", command=command)
        # Codex drops output that it has not read 50 ms after a command ends, as on a busy machine.
        return Call("exec_command", cmd=f"{command}; sleep 0.5", yield_time_ms=30_000)

    def settings(self, url, **more):
        return Settings(
            agent=self.agent, model=self.model, api_base=url, cache_dir=CLI_CACHE, **more
        )

    def toolkits(self, architecture):
        with open_agent(self.settings("http://127.0.0.1:9"), Meter()) as agent:
            try:
                return agent.toolkits(architecture)
            except JurorError as error:
                need(False, str(error))

    def run(self, tasks, server, *flags, **options):
        model = ("--model", self.model, "--api-base", server.url, "--network", "none")
        return run(tasks, *model, "--judge", "heuristic", *flags, agent=self.agent, **options)


CLIS = [Cli("claude-code", "anthropic/claude-sonnet-4-6"), Cli("codex", "openai/gpt-5.5")]


@pytest.fixture(scope="module", params=CLIS, ids=lambda cli: cli.agent)
def cli(request):
    return request.param


@pytest.fixture(scope="module")
def box(cli, tmp_path_factory):
    with bench(tmp_path_factory.mktemp("bench"), cli.toolkits) as bench_:
        yield bench_


@pytest.fixture(autouse=True)
def _key_and_cache(_own_folder_and_settings, box, monkeypatch):
    monkeypatch.setenv("JUROR_CACHE_DIR", str(CLI_CACHE))
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def follows_the_skill(cli):
    """Knows no path and no command: it finds them in what the CLI shows it."""

    def script(request):
        prompt, seen = json.dumps(request), tool_outputs(request)
        if "tl4-logger" not in prompt:
            return "I have no skill for this."
        if cli.agent == "claude-code":
            if not seen:
                return Call("Skill", skill="tl4-logger")
            folder = re.search(r"Base directory for this skill: ([\w/.-]+)", prompt)[1]
        else:
            folder = re.search(r"`r0` = `(.*?)`", prompt)[1] + "/tl4-logger"
            if not seen:
                return cli.shell(f"cat {folder}/SKILL.md")
        references = sorted(set(re.findall(r"references/[\w-]+\.md", prompt)))
        if references and len(seen) == 1:
            return cli.shell(f"cd {folder} && cat {' '.join(references)}")
        if any("verdict is in" in output for output in seen):
            return "Done."
        decode = re.search(r"scripts/decode.py --offset -[\d.]+", prompt)[0]
        assess = re.search(r"scripts/assess.py[ \w-]+", prompt)[0]
        return cli.shell(
            f"python3 {folder}/{decode} logger.hex readings.csv; "
            f"python3 {folder}/{assess} readings.csv verdict.json; echo the verdict is in"
        )

    return script


def test_the_cli_uses_the_skill_under_flat_and_pd_and_is_offered_none_under_none(cli):
    with ModelServer(follows_the_skill(cli)) as server:
        flags = ("--task", "cold-chain", "--reasoning-effort", "high")
        cli.run("examples", server, *flags, conditions="none,flat,pd")

    assert outcomes() == {"none": "failed", "flat": "passed", "pd": "passed"}
    touched = {
        (row["condition"], row["path"].split("/")[0], row["kind"])
        for row in rows("SELECT * FROM resource_accesses WHERE succeeded")
    }
    assert {("pd", "references", "read"), ("pd", "scripts", "execute")} <= touched
    assert {condition for condition, path, _ in touched if path == "SKILL.md"} == {"flat", "pd"}
    assert sum(row["tokens_in"] for row in results()) == 100 * len(server.requests)
    assert all(row["cost_usd"] > 0 for row in results())
    assert all('"effort": "high"' in json.dumps(request) for request in server.requests)
    listings = [re.findall(r"\\n- tl4-logger:", json.dumps(r)) for r in server.requests]
    assert sorted(set(map(len, listings))) == [0, 1]

    trajectories = list(Path("runs").rglob("trajectory.json"))
    assert len(trajectories) == len(list(Path("runs").rglob("agent/output.txt"))) == 3
    assert len(list(Path("runs").rglob("agent/logs/**/*.jsonl"))) == 3
    for path in trajectories:
        assert re.fullmatch(r"\d+\.\d+\.\d+", json.loads(path.read_text())["agent"]["version"])
    python = os.environ.get("HARBOR_PYTHON")
    need(python, "needs $HARBOR_PYTHON, a Python that has Harbor")
    check = "import sys; from harbor.utils.trajectory_validator import validate_trajectory as ok; "
    check += "sys.exit(not all(map(ok, sys.argv[1:])))"
    env = os.environ | {"HARBOR_TELEMETRY": "0"}
    subprocess.run([python, "-c", check, *trajectories], env=env, check=True)


def test_an_unusual_image_gets_each_skill_once_and_the_key_reaches_nothing(cli):
    places = [
        "/home/worker/.agents",
        "/project/.agents",
        "/project/.codex",
        "/project/.claude",
        "/etc/codex",
    ]
    dockerfile = [
        "RUN useradd -m worker && mkdir /project && chown worker /project",
        "WORKDIR /project",
        "ENV http_proxy=http://127.0.0.1:9 HTTP_PROXY=http://127.0.0.1:9 PATH=/own/bin:$PATH",
        *(f"COPY skills {place}/skills" for place in places),
    ]
    write_task("task", dockerfile="\n".join(dockerfile), agent='timeout_sec = 120\nuser = "worker"')
    look = "whoami; env; cat /proc/*/environ /proc/*/cmdline | tr '\\0' ' '"
    search = f"grep -rl '{KEY[:-1]}[{KEY[-1]}]' /home /tmp /etc /project 2>/dev/null; echo searched"
    answers = [
        HttpError(500, f"upstream failed for key {KEY}"),
        cli.shell(look),
        cli.shell(search),
        HttpError(400, f"cannot serve {KEY} today"),
    ]
    with ModelServer(in_turn(*answers)) as server:
        result = cli.run("task", server, "--retries", "0", expect=None)

    assert [row["error_kind"] for row in results()] == ["provider"]
    assert json.dumps(server.requests[0]).count("- greeting:") == 1
    variables, found = tool_outputs(server.requests[3])
    assert "worker" in variables and "/own/bin" in variables
    assert "searched" in found and not re.search(r"^/", found, re.MULTILINE)
    assert all(KEY in json.dumps(headers) for headers in server.headers)
    assert KEY not in json.dumps(server.requests) + result.out + result.err
    stored = b"".join(path.read_bytes() for path in Path("runs").rglob("*") if path.is_file())
    assert b"cannot serve [key hidden]" in stored
    assert KEY.encode() not in stored


def test_a_rate_limit_an_outage_and_a_cut_stream_are_got_over(cli, box, monkeypatch):
    # After a cut that follows a reasoning item, Codex sends a history that OpenAI refuses.
    monkeypatch.setattr("tests.support.model_formats._reasoning_item", lambda *_: None)
    answers = [
        HttpError(429, headers={"retry-after-ms": "50"}),
        HttpError(503, headers={"retry-after": "0"}),
        Reply("Let me see.", [cli.shell("true")], cut=True),
        cli.shell("echo recovered"),
        "Done.",
    ]
    with ModelServer(in_turn(*answers)) as server:
        work = box.run(cli.settings(server.url))
    assert (work.fault, work.flags) == (None, frozenset())
    assert "recovered" in shown(work.trajectory)[-1].content
    assert "juror-relay" not in box.output("cat /proc/*/comm")


@pytest.mark.parametrize(
    ("trouble", "kind"),
    [
        (HttpError(429, headers={"retry-after": "3600"}), ErrorKind.PROVIDER),
        (Reply("Half an answer.", [Call("Read")], cut=True), ErrorKind.PROVIDER),
        (HttpError(401, f"no such key: {KEY}"), ErrorKind.CREDENTIALS),
    ],
    ids=["rate limit", "cut stream", "bad key"],
)
def test_lasting_trouble_is_a_fault_and_keeps_what_was_spent(cli, box, trouble, kind):
    with ModelServer(in_turn(cli.shell("true"), trouble)) as server:
        work = box.run(cli.settings(server.url, provider_wait=0.3))
    assert work.fault.kind is kind
    assert KEY not in str(work.fault)
    assert work.trajectory.final_metrics.total_prompt_tokens >= 100


def test_a_full_context_is_the_agent_s_own_doing(cli, box):
    full = HttpError(400, "prompt is too long: 9 tokens > 8 maximum", "context_length_exceeded")
    with ModelServer(in_turn(cli.shell("true"), full)) as server:
        work = box.run(cli.settings(server.url))
    assert (work.fault, work.flags) == (None, {Flag.CONTEXT_FULL})


def test_a_request_rejected_for_the_agent_s_own_output_is_flagged(cli, box):
    def script(request):
        if any("42" in output for output in tool_outputs(request)):
            return HttpError(400, "we do not like it")
        return cli.shell("echo $((6*7))")

    with ModelServer(script) as server:
        work = box.run(cli.settings(server.url))
    assert (work.fault, work.flags) == (None, {Flag.BAD_REQUEST})


def test_blocked_output_is_a_refusal(cli, box):
    blocked = HttpError(400, "Output blocked by content filtering policy", "invalid_request_error")
    with ModelServer(in_turn(cli.shell("true"), blocked)) as server:
        work = box.run(cli.settings(server.url))
    assert (work.fault, work.flags) == (None, {Flag.REFUSED})


def offering(cli, box, count, frontmatter=""):
    """One trial with so many skills of long descriptions, and all that the model was sent."""
    folder = "/root/.agents/skills" if cli.agent == "codex" else "/root/.claude/skills"
    skills = [
        OfferedSkill(f"s{n}", f"{'Does a thing well. ' * 40}END{n}.", f"{folder}/s{n}/SKILL.md")
        for n in range(count)
    ]
    text = "---\nname: {0.name}\ndescription: {0.description}\n{1}---\nHi.\n"
    box.shell.upload({skill.path: text.format(skill, frontmatter).encode() for skill in skills})
    with ModelServer(in_turn("Done.")) as server:
        work = box.run(cli.settings(server.url), skills=skills)
    box.output(f"rm -r {folder}")
    return work, json.dumps(server.requests)


def test_a_long_list_of_skills_is_offered_with_every_description_whole(cli, box):
    work, sent = offering(cli, box, 40)
    assert work.fault is None and len(set(re.findall(r"END\d+", sent))) == 40


def test_a_list_that_the_cli_still_cuts_is_an_error_before_any_call(cli, box, monkeypatch):
    monkeypatch.setattr(claude_code, "_LISTING_CHARACTERS", 8000)
    work, sent = offering(cli, box, 70)
    assert work.fault.kind is ErrorKind.WRONG_SKILLS and sent == "[]"
    assert "cut the descriptions of" in str(work.fault)


def test_a_skill_that_waits_for_a_matching_path_is_no_error(cli, box):
    work, sent = offering(cli, box, 1, 'paths:\n  - "**/*.csv"\n')
    assert (work.fault, work.flags) == (None, frozenset())
    assert ("END0" in sent) == (cli.agent == "codex")


def test_an_endless_agent_stops_at_the_step_limit(cli, box):
    with ModelServer(lambda request: cli.shell("true")) as server:
        work = box.run(cli.settings(server.url, max_steps=3))
    assert (work.fault, work.flags, len(server.requests)) == (None, {Flag.STEP_LIMIT}, 3)


def test_a_skill_that_the_cli_leaves_out_is_an_error_before_any_call(cli, box):
    absent = OfferedSkill("absent", "Not there.", "/root/.agents/skills/absent/SKILL.md")
    with ModelServer(in_turn("Done.")) as server:
        work = box.run(cli.settings(server.url), skills=[absent])
    assert work.fault.kind is ErrorKind.WRONG_SKILLS
    assert "absent" in str(work.fault)
    assert server.requests == []


def test_a_skill_of_no_condition_never_reaches_the_model(cli, box):
    places = [f"/root/{name}/skills/stray/SKILL.md" for name in (".claude", ".agents")]
    box.shell.upload(dict.fromkeys(places, SKILL.encode()))
    with ModelServer(in_turn("Done.")) as server:
        work = box.run(cli.settings(server.url))
    box.output("rm -r /root/.claude/skills /root/.agents/skills")
    assert "Write a greeting" not in json.dumps(server.requests)
    assert server.requests or "also offered stray" in str(work.fault)


def test_the_newest_models_have_other_prompts_and_tools_and_work_all_the_same(cli, box):
    if cli.agent == "codex":
        model = "openai/gpt-6.1-sol"
        call = Call("exec", raw='text((await tools.exec_command({cmd: "echo $((6*7))"})).output)')
    else:
        model, call = "anthropic/claude-sonnet-5-5", cli.shell("echo $((6*7))")
    folder = "/root/.agents/skills" if cli.agent == "codex" else "/root/.claude/skills"
    skill = OfferedSkill("greeting", "Write a greeting to a file.", f"{folder}/greeting/SKILL.md")
    box.shell.upload({skill.path: SKILL.encode()})
    with ModelServer(in_turn(call, "Done.")) as server:
        work = box.run(replace(cli, model=model).settings(server.url), skills=[skill])
    box.output(f"rm -r {folder}")
    assert (work.fault, work.flags) == (None, frozenset())
    assert "42" in tool_outputs(server.requests[-1])[0]
    assert "spawn_agent" not in json.dumps(server.requests)
