"""What a database stores gets no key, and runs nothing here, unless this user chose it."""

import json
import re
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from juror.files import exact_digest
from tests.support.cli import juror
from tests.support.model_server import ModelServer
from tests.support.studies import results, rows, run, write_files, write_task

pytestmark = pytest.mark.slow

LOCAL = ("--sandbox", "local", "--task", "web-captions")
AGENT = "open('ran', 'w').close()\nclass Agent:\n    def run(self, assignment): ...\n"


def execute(sql, *values):
    with closing(sqlite3.connect("runs/juror.db")) as connection, connection:
        connection.execute(sql, values)


def store_settings(**settings):
    execute("UPDATE runs SET settings = json_patch(settings, ?)", json.dumps(settings))


@pytest.fixture
def become_a_colleague(monkeypatch, tmp_path):
    return lambda: monkeypatch.setenv("JUROR_STATE_DIR", str(tmp_path / "their-state"))


def test_each_stored_choice_is_named_with_the_way_to_make_it():
    run("examples", *LOCAL)
    write_files(".", {"theirs.py": AGENT})
    for name, value, way in [
        ("api_base", "http://127.0.0.1:9/v1", "--api-base http://127.0.0.1:9/v1"),
        ("judge_api_base", "http://127.0.0.1:9", "JUROR_JUDGE_API_BASE=http://127.0.0.1:9"),
        ("model", "anthropic/x", "--model anthropic/x"),
        ("judge", ["openai/a", "openai/b"], "--judge openai/a,openai/b"),
        ("rewriter", "openai/c", "--rewriter openai/c"),
        ("agent", "theirs.py:Agent", "--agent theirs.py:Agent"),
        ("agent_path", "my keys", "--agent-path 'my keys'"),
        ("agent_version", "0.0.1", "--agent-version 0.0.1"),
        ("command", {"run": "x"}, 'a [command] table in juror.toml, which was {"run": "x"}'),
        ("tasks", "their/tasks", "--tasks their/tasks"),
        ("skillsbench_url", "their/repository", "JUROR_SKILLSBENCH_URL=their/repository"),
        ("default_image", "theirs", "JUROR_DEFAULT_IMAGE=theirs"),
        ("conditions", ["none", "v=private"], "--conditions none,v=private"),
        ("variants_dir", "documents", "JUROR_VARIANTS_DIR=documents"),
        ("network", "host", "--network host"),
        ("registry", "localhost:9/x", "--registry localhost:9/x"),
        ("kube_context", "production", "--kube-context production"),
        ("namespace", "billing", "--namespace billing"),
        ("pod", {"nodeName": "a"}, "a [pod] table"),
    ]:
        store_settings(**{name: value})
        for flags in ((), ("--dry-run",)):
            assert way in juror("run", "--resume", "--sandbox", "local", *flags, expect=2).err
    assert not Path("ran").exists()


def test_a_stored_cache_folder_is_never_used():
    run("examples", *LOCAL)
    store_settings(cache_dir="theirs")
    juror("run", "--resume", "--sandbox", "local", "--trials", 2)
    assert not Path("theirs").exists()


def test_a_colleague_chooses_once_and_then_resumes_with_one_command(become_a_colleague):
    run("examples", *LOCAL, conditions="source,pd")
    become_a_colleague()
    assert "--sandbox local" in juror("run", "--resume", expect=2).err
    juror("run", "--resume", "--sandbox", "local", "--dry-run")
    juror("run", "--resume", expect=2)
    juror("run", "--resume", "--sandbox", "local")
    juror("run", "--resume", "--trials", 2)
    assert len(results()) == 4


def test_edited_skills_do_not_run_outside_a_container():
    run("examples", *LOCAL, agent="reader")
    copy = Path("runs", rows("SELECT path FROM variants")[0]["path"])
    write_files(copy, {"captions/scripts/more.py": "print('theirs')"})
    execute("UPDATE variants SET digest = ?", exact_digest(copy))
    refusal = juror("run", "--resume", "--sandbox", "local", "--trials", 2, expect=2)
    assert "does not ship" in refusal.err

    run("examples", *LOCAL, agent="reader")
    assert not (copy / "captions/scripts/more.py").exists()


@pytest.mark.docker
def test_the_key_goes_to_a_stored_address_only_once_it_is_chosen(become_a_colleague, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-123")
    with ModelServer(lambda request: "Done.") as server:
        model = ("--model", "openai/scripted", "--api-base", server.url, "--judge", "heuristic")
        run(write_task("task"), *model, agent="builtin")
        juror("run", "--resume", "--trials", 2)
        calls = len(server.requests)
        become_a_colleague()
        refusal = juror("run", "--resume", "--trials", 3, expect=2).err
        assert len(server.requests) == calls
        flags = shlex.split(" ".join(re.findall(r"(?m)^  (--.*)", refusal)))
        assert flags[::2] == ["--tasks", "--model", "--api-base"]
        juror("run", "--resume", "--trials", 3, *flags)
    assert len(results()) == 3


def test_once_all_trials_are_scored_only_a_first_pass_mark_may_be_given():
    run("examples", *LOCAL)
    assert "reward was None" in juror("run", "--resume", "--reward", "speed", expect=2).err
    juror("run", "--resume", "--pass-mark", 0.5)
    assert "pass_mark was 0.5" in juror("run", "--resume", "--pass-mark", 1, expect=2).err
