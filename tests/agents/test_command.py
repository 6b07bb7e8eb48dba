"""A CLI of the user's own, and through it what all hosted CLIs share: tunnel, clock and endings."""

import hashlib
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from juror.agents.base import OfferedSkill
from juror.agents.hosted.tunnel import Tunnel
from juror.outcomes import ErrorKind, Fault, Flag
from juror.settings import Settings
from tests.support.agents import bench, shown
from tests.support.model_server import Call, HttpError, ModelServer, Reply, in_turn, tool_outputs
from tests.support.studies import outcomes, results, rows, run, write_task

pytestmark = [pytest.mark.docker, pytest.mark.slow]

#: Like many in-house agents, it takes whatever comes of a broken call for the end of its work.
TINY_AGENT = """#!/usr/bin/env python3
import glob, json, os, subprocess, sys, urllib.request
env = os.environ
skills = glob.glob(env["JUROR_SKILLS"] + "/*/SKILL.md")
messages = [{"role": "system", "content": " ".join(skills)}, {"role": "user", "content": input()}]
while True:
    body = {"model": env["JUROR_MODEL"], "messages": messages, "tools": [{"name": "bash"}]}
    body["stream"] = "--stream" in sys.argv
    request = urllib.request.Request(
        env["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps(body).encode(),
        {"authorization": "Bearer " + env["OPENAI_API_KEY"]},
    )
    try:
        message = json.load(urllib.request.urlopen(request))["choices"][0]["message"]
    except Exception:
        break
    messages.append(message)
    if not message.get("tool_calls"):
        print(message["content"])
        break
    for call in message["tool_calls"]:
        output = subprocess.getoutput(json.loads(call["function"]["arguments"])["command"])
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
"""


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    with bench(tmp_path_factory.mktemp("bench")) as bench_:
        bench_.shell.upload({"/tiny.py": TINY_AGENT.encode()})
        yield bench_


def work_on(box, script, command="python3 /tiny.py", settings=None, **options):
    with ModelServer(script) as server:
        given = {"model": "scripted", "api_base": server.url, "command": {"run": command}}
        return box.run(Settings(agent="command", **given | (settings or {})), **options)


def test_a_cli_described_in_juror_toml_runs_a_study_and_its_accesses_are_seen():
    def script(request):
        skill, seen = request["messages"][0]["content"], tool_outputs(request)
        if not skill or len(seen) == 2:
            return "Done."
        helper = skill.replace("SKILL.md", "scripts/greet.py")
        return Call("bash", command=f"python3 {helper} > out.txt" if seen else f"cat {skill}")

    Path("tiny").write_text(TINY_AGENT)
    Path("juror.toml").write_text(
        'agent_path = "tiny"\n[command]\nname = "tiny"\nrun = "tiny"\nskills = "~/.tiny/skills"\n'
    )
    with ModelServer(script) as server:
        flags = ("--model", "scripted", "--api-base", server.url, "--judge", "heuristic")
        run(write_task("task"), *flags, agent="command", conditions="none,source")

    assert outcomes() == {"none": "failed", "source": "passed"}
    assert [(row["tokens_in"], row["cost_usd"]) for row in results()] == [(100, None), (300, None)]
    accesses = rows("SELECT path, kind FROM resource_accesses WHERE witness != 'filesystem'")
    assert {tuple(row.values()) for row in accesses} == {
        ("SKILL.md", "read"),
        ("scripts/greet.py", "execute"),
    }


def test_a_cut_stream_that_the_cli_shrugs_off_is_still_the_provider_s_fault(box):
    work = work_on(
        box,
        in_turn(Reply("Half.", [Call("bash"), Call("bash")], cut=True)),
        "python3 /tiny.py --stream",
    )
    assert work.fault.kind is ErrorKind.PROVIDER
    assert work.trajectory.extra["unmetered_calls"] == 1


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("no-such-cli", "not found"),
        ("JUROR_MODEL=other python3 /tiny.py", "not other"),
        ("python3 /tiny.py; echo | JUROR_MODEL=other python3 /tiny.py; exit 1", "not other"),
    ],
)
def test_a_cli_that_cannot_reach_the_model_is_an_error_not_a_failure(box, command, says):
    work = work_on(box, in_turn("Done."), command)
    assert work.fault.kind is ErrorKind.SETUP and says in str(work.fault)


def test_a_cli_that_was_not_shown_a_skill_is_an_error_unless_it_lists_none(box):
    skills = [OfferedSkill("absent", "", "/elsewhere/absent/SKILL.md")]
    assert work_on(box, in_turn("Done."), skills=skills).fault.kind is ErrorKind.WRONG_SKILLS
    lazy = {"command": {"run": "python3 /tiny.py", "lists-skills": False}}
    assert work_on(box, in_turn("Done."), settings=lazy, skills=skills).fault is None


@pytest.mark.parametrize(
    "mishap",
    [
        "kill -KILL $PPID",
        "kill $(grep -l juror-relay /proc/[0-9]*/comm | cut -d/ -f3); sleep 20",
    ],
    ids=["itself", "the relay"],
)
def test_an_agent_that_kills_what_it_runs_on_has_crashed(box, mishap):
    work = work_on(box, in_turn(Call("bash", command=mishap)))
    assert (work.flags, work.fault) == ({Flag.AGENT_CRASHED}, None)


def test_a_time_out_ends_the_cli_and_the_relay_and_keeps_the_log(box):
    work = work_on(box, in_turn("Started."), "python3 /tiny.py; exec tail -f /dev/null", seconds=6)
    assert (work.flags, work.fault) == ({Flag.TIMED_OUT}, None)
    assert Path("logs/output.txt").read_text().startswith("Started.\n")
    assert not {"tail", "juror-relay"} & set(box.output("cat /proc/*/comm").split())


def test_a_silent_provider_is_not_the_cli_s_time_out(box):
    release = threading.Event()
    work = work_on(box, lambda request: release.wait() and "Late.", seconds=6)
    release.set()
    assert work.fault.kind is ErrorKind.PROVIDER


def test_the_cli_s_clock_stands_still_during_a_rate_limit(box):
    limited = HttpError(429, headers={"retry-after": "6"})
    work = work_on(box, in_turn(limited, Call("bash", command="echo on"), "Done."), seconds=6)
    assert (work.flags, work.fault, shown(work.trajectory)[0].content) == (frozenset(), None, "on")
    assert work.waited >= 6


def test_stopping_the_run_ends_the_trial(box):
    cancelled = threading.Event()
    limited = HttpError(429, headers={"retry-after": "250"})
    work = work_on(box, lambda request: cancelled.set() or limited, cancelled=cancelled)
    assert work.fault.kind is ErrorKind.INTERRUPTED


class Without:
    """The same sandbox, as if its image lacked these programs."""

    def __init__(self, box, *programs):
        self._sandbox = box.shell.sandbox
        kept = " ".join({"perl", "python3"} - set(programs))
        self._path = box.output(
            f'cd "$(mktemp -d)"; for p in bash {kept}; do ln -s "$(command -v $p)"; done; pwd'
        ).strip()

    def open(self, argv, *, user, env):
        return self._sandbox.open(argv, user=user, env={"PATH": self._path, "LC_ALL": "xx_XX"})


@pytest.mark.parametrize("missing", ["perl", "python3"])
def test_the_tunnel_carries_large_bodies_both_ways_at_once_in_either_language(box, missing):
    size = 1_000_000

    def answer_reversed(connection):
        with connection, connection.makefile("rb") as stream:
            connection.sendall(stream.read(size)[::-1])

    client = f"""
import concurrent.futures, hashlib, socket, sys
def ask(number):
    with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as connection:
        connection.sendall(hashlib.shake_128(bytes([number])).digest({size}))
        return hashlib.sha256(connection.makefile("rb").read()[::-1]).hexdigest()
print(*concurrent.futures.ThreadPoolExecutor(4).map(ask, range(4)))
"""
    with Tunnel(replace(box.shell, sandbox=Without(box, missing)), answer_reversed) as tunnel:
        echoed = box.shell.run(f"python3 - {tunnel.port}", stdin=client.encode(), timeout=60)
    sent = [hashlib.shake_128(bytes([number])).digest(size) for number in range(4)]
    assert echoed.output.split() == [hashlib.sha256(data).hexdigest() for data in sent]
    assert tunnel.ended.is_set()


def test_an_image_with_neither_language_is_named_as_the_cause(box):
    shell = replace(box.shell, sandbox=Without(box, "perl", "python3"))
    with pytest.raises(Fault, match="neither perl nor python3"), Tunnel(shell, print):
        pass
