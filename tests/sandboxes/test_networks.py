"""Who can reach whom on Docker. All traffic stays between containers that a test starts."""

import os
import subprocess
import sys
import uuid
from contextlib import ExitStack

import docker
import pytest

from juror.sandboxes.docker.backend import DockerBackend
from juror.sandboxes.shell import Shell
from juror.settings import Settings
from juror.tasks.load import load_task
from tests.support.needs import BASE_IMAGE
from tests.support.studies import (
    SKILL,
    SKILLS_AT_HOME,
    passes_if,
    results,
    run,
    write_files,
    write_task,
)

pytestmark = [pytest.mark.docker, pytest.mark.slow]

SERVE = "python3 -m http.server 8000"
SERVICE = {
    "environment/docker-compose.yaml": (
        f"services:\n  web: {{image: '{BASE_IMAGE}', command: {SERVE}}}"
    )
}
AGENT_OFFLINE = 'timeout_sec = 60\nnetwork_mode = "no-network"'


@pytest.fixture
def owner():
    name = uuid.uuid4().hex
    yield name
    DockerBackend(Settings()).remove_leftovers(name)


@pytest.fixture
def start(owner):
    """Starts a sandbox of a task with a network. All are of one run."""
    backend = DockerBackend(Settings())
    with ExitStack() as running:

        def start(*, on=backend, environment="", **parts):
            task = load_task(write_task(uuid.uuid4().hex, environment=environment, **parts))
            return Shell(running.enter_context(on.start(on.build(task), owner=owner)))

        start.stop_all = running.close
        yield start


def reaches(shell, host, tries=1):
    connect = f"timeout 2 bash -c ': </dev/tcp/{host}/8000'"
    script = f"for _ in {{1..{tries}}}; do {connect} && exit; sleep 0.2; done; exit 1"
    return shell.run(script).exit_code == 0


def serve(shell):
    """Returns the address that it serves on."""
    shell.run(f"{SERVE} >/dev/null 2>&1 &")
    address = shell.run("hostname -I").output.split()[0]
    assert reaches(shell, address, tries=100)
    return address


def has_a_way_out(shell):
    routes = shell.run("cat /proc/net/route").output.splitlines()
    gateway = any(line.split()[1] == "00000000" for line in routes)
    # Older engines give an internal network a gateway too, and drop what is sent to it.
    container = shell.run("hostname").output.strip()
    client = docker.from_env()
    joined = client.containers.get(container).attrs["NetworkSettings"]["Networks"]
    return gateway and not all(client.networks.get(name).attrs["Internal"] for name in joined)


def networks_of(owner):
    return docker.from_env().api.networks(filters={"label": f"juror.owner={owner}"})


def test_trials_share_one_network_and_cannot_reach_each_other(start, owner):
    first, second = start(), start()
    assert not reaches(second, serve(first))
    assert has_a_way_out(second)
    assert len(networks_of(owner)) == 1


def test_a_network_waits_for_the_next_trial_but_only_one_does(owner):
    backend, other = DockerBackend(Settings()), uuid.uuid4().hex
    environment = backend.build(load_task(write_task("task", environment="")))

    def after_a_trial(run_id):
        with backend.start(environment, owner=run_id):
            pass
        return [network["Id"] for network in networks_of(run_id)]

    assert after_a_trial(owner) == after_a_trial(owner) != []
    assert after_a_trial(other) != []
    assert networks_of(owner) == []
    backend.remove_leftovers(other)
    assert networks_of(other) == []


def test_a_trial_reaches_its_own_services_and_no_other_trial_does(start, owner):
    own, plain = start(files=SERVICE), start()
    assert reaches(own, "web", tries=100)
    assert not reaches(plain, own.run("getent hosts web").output.split()[0])
    assert not reaches(own, serve(plain))
    assert len(networks_of(owner)) == 2
    start.stop_all()
    assert len(networks_of(owner)) == 1


def test_a_trials_network_has_the_engines_mtu(start):
    options = docker.from_env().networks.get("bridge").attrs["Options"]
    mtu = start().run("cat /sys/class/net/eth0/mtu").output.strip()
    assert mtu == options.get("com.docker.network.driver.mtu", "1500")


@pytest.mark.parametrize("mode", ["bridge", "host"])
def test_the_network_goes_and_comes_back_while_processes_run(start, mode):
    shell = start(on=DockerBackend(Settings(network=mode)), agent=AGENT_OFFLINE)
    assert has_a_way_out(shell)
    serve(shell)
    shell.sandbox.set_online(False)
    assert shell.run("ls /sys/class/net | grep eth").output == ""
    shell.sandbox.restart()
    assert shell.run("ls /sys/class/net | grep eth").output == ""
    shell.run(f"{SERVE} >/dev/null 2>&1 &")
    shell.sandbox.set_online(True)
    assert has_a_way_out(shell)
    assert reaches(shell, "127.0.0.1", tries=100)


def test_services_stay_in_reach_while_the_network_is_off(start):
    shell = start(
        environment="allow_internet = false", verifier='network_mode = "public"', files=SERVICE
    )
    assert reaches(shell, "web", tries=100)
    assert not has_a_way_out(shell)
    shell.sandbox.set_online(True)
    assert reaches(shell, "web")
    assert has_a_way_out(shell)


def test_a_benchflow_agent_has_no_network_and_its_verifier_has_one():
    wired = "ls /sys/class/net | grep -q eth"
    waits = f"(until {wired}; do sleep 0.05; done; touch /root/late) >/dev/null 2>&1 &"
    frontmatter = f"sandbox: {{network_mode: no-network, setup_commands: ['{wired}']}}"
    files = {
        "task.md": f"---\n{frontmatter}\n---\nGreet.",
        "environment/Dockerfile": f"FROM {BASE_IMAGE}\nWORKDIR /root\n{SKILLS_AT_HOME}\n",
        "environment/skills/greeting/SKILL.md": SKILL,
        "oracle/solve.sh": f"#!/bin/bash\n{wired} || touch /root/offline\n{waits}",
        "verifier/test.sh": "#!/bin/bash\nsleep 1\n"
        + passes_if(f"{wired} && test -e /root/offline -a ! -e /root/late"),
    }
    run(write_files("task", files))
    (result,) = results()
    assert result["outcome"] == "passed"
    assert networks_of(result["run_id"]) == []


def test_no_phase_has_a_network_if_the_user_says_none(start):
    shell = start(on=DockerBackend(Settings(network="none")), agent=AGENT_OFFLINE)
    shell.sandbox.set_online(False)
    shell.sandbox.set_online(True)
    assert shell.run("ls /sys/class/net | grep eth").output == ""


def test_what_a_killed_run_left_is_named_with_a_command_that_removes_it(owner):
    script = f"""
from pathlib import Path
from juror.sandboxes.docker.backend import DockerBackend
from juror.settings import Settings
from juror.tasks.load import load_task
backend = DockerBackend(Settings())
with backend.start(backend.build(load_task(Path("task"))), owner="{owner}"):
    print(flush=True)
    input()
"""
    write_task("task", environment="")
    backend = DockerBackend(Settings())

    def listed():
        return [found for found in backend.leftovers() if found.owner == owner]

    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as killed:
        assert killed.stdout.readline() == b"\n"
        assert listed() == []
        killed.kill()
    (found,) = listed()
    assert (found.things, found.certain) == ("1 container, 1 network", os.name == "posix")
    subprocess.run(found.removal, shell=True, check=True, capture_output=True)
    assert listed() == []
