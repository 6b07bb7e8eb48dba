"""What every sandbox backend must do."""

import os
import threading
import time
import uuid
from dataclasses import replace

import pytest

from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.base import Toolkit
from juror.sandboxes.persistent_shell import PersistentShell
from juror.sandboxes.registry import BACKENDS, open_backend
from juror.sandboxes.shell import Shell
from juror.settings import Settings
from juror.tasks.load import load_task
from tests.support.cluster import SMALL
from tests.support.studies import write_files, write_task

MARKS = {"docker": pytest.mark.docker, "kubernetes": pytest.mark.cluster}


@pytest.fixture(
    scope="module", params=[pytest.param(name, marks=MARKS.get(name, ())) for name in BACKENDS]
)
def start(request, tmp_path_factory):
    """Starts sandboxes of one backend."""
    folder = tmp_path_factory.mktemp("conformance")
    settings = Settings(sandbox=request.param, cache_dir=folder / "cache", db=folder / "juror.db")
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "kubernetes":
            patch.setenv("KUBECONFIG", str(request.getfixturevalue("shared_namespace").kubeconfig))
        backend = open_backend(settings)
    task = write_task(folder / "task", environment=f"{SMALL}\nallow_internet = false")
    environment = backend.build(load_task(task))

    def start(owner=None, **options):
        return backend.start(environment, owner=owner or uuid.uuid4().hex, **options)

    start.backend = backend
    return start


@pytest.fixture(scope="module")
def shell(start):
    with start() as sandbox:
        yield Shell(sandbox)


def is_alive(shell, pid):
    """Gives a killed process a moment to go."""
    probe = f"for _ in 1 2 3 4 5 6; do ps -o stat= -p {pid} | grep -qv Z || exit 1; sleep 0.2; done"
    return shell.run(probe).exit_code == 0


def test_a_command_gives_its_exit_code_and_both_streams_in_order(shell):
    result = shell.run("echo out; echo err >&2; printf end; exit 7")
    assert (result.exit_code, result.output) == (7, "out\nerr\nend")


def test_commands_start_in_the_workdir_with_the_images_files(shell):
    assert shell.run("pwd").output.strip() == shell.sandbox.root + "/root"
    assert shell.run("test -f .claude/skills/greeting/SKILL.md").exit_code == 0


def test_variables_and_quotes_arrive_as_text(shell):
    value = "a 'b' \"c\" $(echo d) `e` é\nf"
    assert shell.run('printf %s "$VALUE"', env={"VALUE": value}).output == value


def test_the_hosts_variables_stay_outside(shell, start, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "not-for-the-sandbox")
    with start() as sandbox:
        assert "not-for-the-sandbox" not in Shell(sandbox).run("env").output


def test_bytes_pass_unchanged_both_ways(shell):
    data = os.urandom(600_000) + b"\x00\x01\xff"
    assert shell.run("cat", stdin=data).data == data


def test_a_command_that_reads_no_input_sees_its_end_or_ignores_it(shell):
    assert shell.run("cat; echo done").output == "done\n"
    assert shell.run("echo early", stdin=b"x" * 3_000_000).output == "early\n"


def test_programs_earlier_on_the_path_do_not_carry_a_commands_input_or_output(shell):
    shell.run(
        "mkdir own; for name in cat head; do echo 'echo no' > own/$name; done; chmod +x own/*"
    )
    path = f"{shell.sandbox.workdir}/own:/usr/bin:/bin"
    assert shell.run("tr a b", stdin=b"aa", env={"PATH": path}).output == "bb"


def test_a_script_may_be_longer_than_a_command_line(shell):
    assert shell.run(f"x={'a' * 200_000}; echo ${{#x}}").output == "200000\n"


def test_a_syntax_error_is_the_commands_own_failure(shell):
    result = shell.run("if then")
    assert result.exit_code == 2
    assert "syntax error" in result.output


def test_long_output_keeps_its_start_and_end(shell):
    result = shell.run("echo first; head -c 20000000 /dev/zero; echo last", limit=1000)
    assert result.output.startswith("first\n")
    assert result.output.endswith("last\n")
    assert (result.omitted, len(result.data) < 1100) == (20_000_011 - 1000, True)


def test_a_timeout_kills_the_command_and_its_children(shell):
    # Started beforehand, since on a busy node that alone may outlast the timeout.
    started = replace(shell, persistent=PersistentShell(patience=60))
    started.run(":")
    result = started.run("sleep 300 & echo $!; wait", timeout=3)
    assert result.timed_out
    assert not is_alive(shell, int(result.output))


def test_nothing_starts_past_the_deadline(shell):
    assert replace(shell, deadline=time.monotonic()).run("touch late").timed_out
    assert shell.run("test -e late").exit_code == 1


def test_a_child_that_keeps_printing_neither_holds_up_the_call_nor_dies(shell):
    result = shell.run("(while echo tick; do sleep 0.05; done) & echo pid $!")
    pid = next(line for line in result.output.splitlines() if line.startswith("pid")).split()[1]
    shell.run("sleep 2.5")
    assert is_alive(shell, pid)
    shell.run(f"kill {pid}")


def test_a_command_that_kills_its_own_shell_still_returns(shell):
    assert shell.run("kill -9 $$").exit_code == 137


def test_removing_the_workdir_does_not_block_later_commands(start):
    with start() as sandbox:
        Shell(sandbox).run('rm -rf "$PWD"')
        assert Shell(sandbox).run("echo still").output == "still\n"


def test_cancelling_ends_a_wait(shell):
    cancelled = threading.Event()
    with pytest.raises(Fault) as raised:
        replace(shell, cancelled=cancelled).run(
            "echo go; sleep 300", on_output=lambda _: cancelled.set()
        )
    assert raised.value.kind is ErrorKind.INTERRUPTED


def test_files_go_in_with_their_modes_and_come_out_without_links(shell, tmp_path):
    folder = write_files(tmp_path / "in", {"run": "echo ran", "a b/é.txt": "text"})
    (folder / "run").chmod(0o755)
    target = shell.sandbox.root + "/data/in"
    shell.upload({target: folder})
    assert shell.run("ln -s /etc/passwd link; mkfifo pipe; ./run", cwd=target).output == "ran\n"
    assert shell.download(target) == {"run": b"echo ran", "a b/é.txt": b"text"}
    assert shell.download(target + "/missing") == {}


def test_a_download_is_bounded(shell):
    shell.run("mkdir big; head -c 3000000 /dev/zero > big/file")
    assert shell.download(shell.sandbox.workdir + "/big", limit=100_000) == {}


def test_commands_in_one_shell_never_see_each_others_input_output_or_variables(shell):
    persistent = PersistentShell()
    shell = replace(shell, persistent=persistent)
    assert shell.run("export X=1; head -c 2", stdin=b"abc").output == "ab"
    assert shell.run("echo $X-; cat; exit 3").output == "-\n"
    assert shell.run("echo $X", env={"X": "2"}).output == "2\n"
    assert shell.run("echo unread", stdin=b"exit\n" * 500_000).output == "unread\n"
    shell.run("(for _ in {1..100}; do sleep 0.02; echo late; done) &")
    assert shell.run("sleep 0.3; echo $X-").output == "-\n"
    assert shell.run("sleep 300", timeout=0.5).timed_out
    assert shell.run("cat", stdin=b"whole").output == "whole"
    persistent.close()


def test_a_process_can_be_talked_to(shell):
    channel = shell.open(["bash", "-c", "while read -r line; do echo got $line; done"])
    assert channel.receive(0.05) is None
    channel.send(b"one\n")
    assert channel.receive(30) == b"got one\n"
    channel.close()


def test_a_restart_ends_processes_and_keeps_files(start):
    with start() as sandbox:
        shell = Shell(sandbox)
        shell.run("echo kept > file; (while :; do date +%N >> beats; sleep 0.05; done) &")
        sandbox.restart()
        assert shell.run("rm -f beats; sleep 0.3; cat file beats 2>/dev/null").output == "kept\n"


def test_sandboxes_share_no_files(shell, start):
    shell.run("touch mine")
    with start() as other:
        assert Shell(other).run("test -e mine").exit_code == 1


def test_blank_folders_are_empty_and_toolkits_are_there(start, tmp_path):
    tools = write_files(tmp_path / "tools", {"bin/tool": "echo tool"})
    (tools / "bin/tool").chmod(0o700)
    toolkits = [Toolkit("conformance-1", tools, "/opt/kit")]
    with start(toolkits=toolkits, blank_folders=["/root/.claude/skills"]) as sandbox:
        listing = Shell(sandbox).run(f"ls -A .claude/skills; {sandbox.root}/opt/kit/bin/tool")
    assert listing.output == "tool\n"


def test_only_an_owners_leftovers_are_removed(shell, start):
    owner = uuid.uuid4().hex
    with start(owner) as sandbox:
        start.backend.remove_leftovers(owner)
        with pytest.raises((Fault, OSError)):
            Shell(sandbox).run("true")
    assert shell.run("true").exit_code == 0
