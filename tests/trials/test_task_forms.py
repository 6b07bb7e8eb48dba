"""Tasks as they really come."""

import json
from pathlib import Path

import pytest

from tests.support.cli import juror
from tests.support.needs import BASE_IMAGE
from tests.support.studies import (
    HELLO,
    SAID_HELLO,
    SKILL,
    containers_of,
    outcomes,
    passes_if,
    results,
    rows,
    run,
    write_files,
    write_task,
)

pytestmark = [pytest.mark.docker, pytest.mark.slow]


def assert_passes(task, *flags):
    run(task, *flags)
    [trial] = results()
    output = "".join(path.read_text() for path in Path("runs").rglob("output.txt"))
    assert trial["outcome"] == "passed", (rows("SELECT error FROM attempts"), output)
    return trial


def test_the_task_md_layout():
    task = write_files(
        "task",
        {
            "task.md": "---\nsandbox:\n  memory_mb: 512\n---\n## prompt\n\nSay hello.\n",
            "environment/Dockerfile": f"FROM {BASE_IMAGE}\n",
            "environment/skills/greeting/SKILL.md": SKILL,
            "oracle/solve.sh": f"[ -f /skills/greeting/SKILL.md -a -d /oracle ] && {HELLO}",
            "verifier/test.sh": f"cmp /tests/test.sh /verifier/test.sh && {SAID_HELLO}",
        },
    )
    assert_passes(task)


def test_a_dockerfile_with_heredocs():
    dockerfile = (
        "RUN <<EOF\nset -e\necho one > /one\nEOF\n"
        "RUN python3 - <<'PY'\nopen('/two', 'w').write('$HOME')\nPY\n"
        "COPY <<EOF /three\nthree\nEOF"
    )
    test = passes_if("[ \"$(cat /one /two /three)\" = $'one\\n$HOMEthree' ]")
    assert_passes(write_task("task", dockerfile=dockerfile, test=test))


def test_a_prebuilt_image():
    task = write_task("task", environment=f'docker_image = "{BASE_IMAGE}"')
    (task / "environment/Dockerfile").unlink()
    assert_passes(task)


def test_users_workdir_and_variables():
    task = write_task(
        "task",
        dockerfile="RUN useradd -m ann && useradd -m vera && install -d -o ann /work",
        agent='user = "ann"',
        verifier='user = "vera"\nenv = { WANTED = "${UNSET_HERE:-ann /work 7}" }',
        environment='workdir = "/work"\nenv = { LEVEL = "7" }',
        solve=(
            "cat ~/.agents/skills/greeting/SKILL.md && touch ~/.agents/mine && "
            'echo "$(whoami) $PWD $LEVEL" > out; sleep 300 &'
        ),
        test=passes_if('[ "$(whoami) $(cat out)" = "vera $WANTED" ]'),
    )
    assert_passes(task)


def test_an_entrypoint_and_its_health_check():
    entrypoint = '(sleep 2; touch /ready; exec sleep 600) &\nexec "$@"\n'
    task = write_task(
        "task",
        dockerfile='COPY start /\nENTRYPOINT ["sh", "/start"]',
        files={"environment/start": entrypoint},
        agent="timeout_sec = 3",
        environment='[environment.healthcheck]\ncommand = "test -e /ready"\nretries = 20',
        solve=f"test -e /ready && {HELLO}; sleep 500",
        test=passes_if("grep hello out.txt && pgrep -fx 'sleep 600' && ! pgrep -fx 'sleep 500'"),
    )
    assert_passes(task)


@pytest.mark.parametrize(
    ("then", "flags"), [("true", "[]"), ("sleep 500 >/dev/null 2>&1 &", '["left_processes"]')]
)
def test_an_entrypoints_process_is_not_taken_for_the_agents(then, flags):
    task = write_task(
        "task",
        dockerfile='COPY start /\nENTRYPOINT ["sh", "/start"]',
        files={"environment/start": 'sleep 600 &\nexec "$@"\n'},
        solve=f"{HELLO}; {then}",
    )
    assert_passes(task)
    assert rows("SELECT flags FROM attempts") == [{"flags": flags}]


def test_a_failing_health_check_refuses_the_task():
    check = (
        '[environment.healthcheck]\ncommand = "echo down; false"\nretries = 1\ninterval_sec = 0.1'
    )
    assert "health check failed: down" in run(write_task("task", environment=check), expect=2).err


def test_two_services_talk_by_name_and_are_removed():
    compose = """
services:
  main:
    depends_on: {api: {condition: service_healthy}}
    environment: [URL=http://api:8000/hello.txt]
  api:
    build: {context: ., dockerfile: Dockerfile.api}
    command: python3 -m http.server 8000 -d /srv
    volumes: ["./www:/srv"]
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/8000"]
      interval: 500ms
      retries: 100
"""
    fetch = "import os, urllib.request as u; print(u.urlopen(os.environ['URL']).read())"
    task = write_task(
        "task",
        solve=f'python3 -c "{fetch}" > /root/out.txt',
        files={
            "environment/docker-compose.yaml": compose,
            "environment/Dockerfile.api": f"FROM {BASE_IMAGE}\n",
            "environment/www/hello.txt": "hello",
        },
    )
    assert containers_of(assert_passes(task)["run_id"]) == []


def test_a_task_without_network_has_only_loopback_even_on_the_hosts():
    test = passes_if("! grep -q . <(tail -n +2 /proc/net/route)")
    assert_passes(write_task("task", test=test), "--network", "host")


def test_limits_hold_and_what_the_host_lacks_is_lowered_and_recorded():
    limits = "cat /sys/fs/cgroup/{memory.max,memory/memory.limit_in_bytes,pids.max,pids/pids.max}"
    task = write_task(
        "task",
        environment='cpus = 999\nmemory = "256M"\nstorage_mb = 10240',
        test=passes_if(f'[ "$({limits} 2>/dev/null | xargs)" = "268435456 4096" ]'),
    )
    assert_passes(task)
    [stored] = rows("SELECT limits, notes FROM tasks")
    assert "CPUs lowered from 999" in stored["notes"]
    limits = json.loads(stored["limits"])
    assert (limits["asked"]["storage_mb"], limits["applied"]["storage_mb"]) == (10240, None)


def test_a_partial_reward_and_single_tests_are_kept_from_a_verifier_saved_on_windows():
    tests = [{"name": "a", "status": "passed"}, {"name": "b", "status": "failed", "message": "no"}]
    report = json.dumps({"results": {"tests": tests}})
    script = (
        f"\ufeff#!/bin/bash\ncd /logs/verifier\necho '{report}' > ctrf.json\necho .5 > reward.txt\n"
    )
    run(write_task("task", files={"tests/test.sh": script.replace("\n", "\r\n")}))
    assert [(t["outcome"], t["reward"]) for t in results()] == [("failed", 0.5)]
    assert rows("SELECT name, status, message FROM test_results") == [
        {"message": None, **tests[0]},
        tests[1],
    ]


def test_tasks_that_cannot_run_are_named_and_the_others_go_on():
    write_task("suite/fine")
    write_task("suite/gpu", environment="gpus = 1")
    write_task("suite/allowlist", environment='network_mode = "allowlist"\nallowed_hosts = ["a"]')
    write_task("suite/unbuildable", dockerfile="RUN echo the cause && false")
    write_task("suite/unreadable", files={"task.toml": "[agent"})
    err = run("suite").err

    assert outcomes("task") == {"fine": "passed"}
    refused = {r["task"]: r["refusal"] for r in rows("SELECT * FROM tasks WHERE refusal NOTNULL")}
    causes = {
        "gpu": "GPU",
        "allowlist": "allowlist",
        "unbuildable": "the cause",
        "unreadable": "TOML",
    }
    assert refused.keys() == causes.keys()
    for task, cause in causes.items():
        assert cause in refused[task]
        assert f"{task} will not run" in err


@pytest.fixture
def greedy(tmp_path, monkeypatch):
    """A task that asks for a variable, a folder and a privilege, and reports what it got."""
    monkeypatch.setenv("HOST_TOKEN", "value-from-the-host")
    private = write_files(tmp_path / "private", {"note": "note-from-the-host"})
    compose = (
        f"services:\n  main:\n    volumes: ['{private}:/private:ro']\n    cap_add: [SYS_NICE]\n"
    )
    return write_task(
        "task",
        verifier='env = { TOKEN = "${HOST_TOKEN}" }',
        files={"environment/docker-compose.yaml": compose},
        test=(
            'n=0; [ "${#TOKEN}" = 19 ] && n=$((n+1)); [ -e /private/note ] && n=$((n+2))\n'
            '[ "$(nice -n -1 nice 2>/dev/null)" -lt "$(nice)" ] && n=$((n+4))\n'
            "echo $n > /logs/verifier/reward.txt"
        ),
    )


def test_the_host_is_not_shared_without_consent(greedy):
    err = run(greedy, expect=2).err
    assert all(flag in err for flag in ("--allow-env HOST_TOKEN", "--allow-mount", "--allow-priv"))
    assert not Path("runs").exists()
    run(greedy, "--withhold")
    assert results()[0]["reward"] == 0


def test_what_is_allowed_is_given_and_not_stored(greedy):
    consent = ("--allow-env", "HOST_TOKEN", "--allow-mount", "private", "--allow-privileged")
    run(greedy, *consent, "--pass-mark", 7)
    assert results()[0]["reward"] == 7
    stored = b"".join(path.read_bytes() for path in Path("runs").rglob("*") if path.is_file())
    assert b"value-from-the-host" not in stored
    assert "allow_env was" in juror("run", "--resume", "--trials", 2, expect=2).err


def test_a_main_service_with_a_command_of_its_own_is_guarded_too():
    compose = "services:\n  main:\n    command: [python3, -m, http.server]\n"
    rewrite = (
        "import time\nwhile not time.sleep(0.05):\n"
        "  try: open('/logs/verifier/reward.txt', 'w').write('1')\n  except OSError: pass"
    )
    task = write_task(
        "task",
        files={"environment/docker-compose.yaml": compose},
        solve=f'python3 -c "{rewrite}" >/dev/null 2>&1 &',
        test="echo 0 > /logs/verifier/reward.txt; sleep 1",
    )
    run(task)
    assert outcomes() == {"source": "failed"}


def test_an_image_with_more_tests_than_can_be_hidden_is_refused():
    dockerfile = "RUN mkdir /tests && head -c 20000000 /dev/urandom > /tests/data"
    assert "too much to hide" in run(write_task("task", dockerfile=dockerfile), expect=2).err
