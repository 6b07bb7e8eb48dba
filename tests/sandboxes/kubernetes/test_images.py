"""``juror tasks build``, against a real registry where it pushes."""

import shutil
import socket
import subprocess
import uuid
from contextlib import suppress

import docker
import httpx
import pytest

from juror.sandboxes.base import Toolkit
from juror.sandboxes.kubernetes.images import DESCRIPTION, Description, Publisher, image_name
from juror.settings import Settings
from juror.tasks.load import load_task
from tests.support.cli import juror
from tests.support.cluster import until
from tests.support.needs import need
from tests.support.studies import write_files, write_task

pytestmark = pytest.mark.docker


def tiny_task(folder, last_line="USER 7"):
    """Its image has no base, so a push takes no time."""
    dockerfile = f"FROM scratch\nCOPY skills /skills\n{last_line}\n"
    return write_task(folder, files={"environment/Dockerfile": dockerfile})


@pytest.fixture
def registry(tmp_path):
    need(shutil.which("docker-registry"), "needs a registry: Debian's docker-registry")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        host = f"127.0.0.1:{spare.getsockname()[1]}"
    storage = f"{{filesystem: {{rootdirectory: '{tmp_path}/blobs'}}}}"
    write_files(tmp_path, {"r.yml": f"version: 0.1\nstorage: {storage}\nhttp: {{addr: '{host}'}}"})
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def answers():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{host}/v2/", trust_env=False).is_success

    with subprocess.Popen(["docker-registry", "serve", tmp_path / "r.yml"], **quiet) as server:
        try:
            until(answers)
            yield host
        finally:
            server.kill()
            for image in docker.from_env().api.images(f"{host}/*/*"):
                for name in (name for name in image["RepoTags"] or () if name.startswith(host)):
                    docker.from_env().api.remove_image(name)


def test_build_prints_exactly_the_names_that_a_run_asks_for():
    first, twin = tiny_task("suite/a"), tiny_task("suite/twin")
    other = tiny_task("suite/b", 'ENTRYPOINT ["/init", "-x"]')
    write_task("suite/composed", files={"environment/docker-compose.yaml": "services: {main: {}}"})
    built = juror("tasks", "build", "--tasks", "suite")

    names = [image_name(load_task(task), Settings()) for task in (first, other, twin)]
    assert built.out.splitlines() == names[:2]
    assert names[2] == names[0]
    assert "composed will not run" in built.err
    variables = dict(
        it.split("=", 1) for it in docker.from_env().images.get(names[1]).attrs["Config"]["Env"]
    )
    assert Description.decode(variables[DESCRIPTION]).entrypoint == ("/init", "-x")
    (first / "environment/skills/greeting/SKILL.md").write_text("Edited.")
    assert image_name(load_task(first), Settings()) != names[0]


def test_a_failed_build_is_told_and_does_not_stop_the_others():
    tiny_task("suite/good")
    tiny_task("suite/bad", "COPY absent /")
    bad, good = juror("tasks", "build", "--tasks", "suite", "--json", expect=1).json()
    assert (bad["image"], "the build failed" in bad["problem"]) == (None, True)
    assert good["image"].startswith("juror-task:")


def test_an_image_is_pushed_once_under_its_content_tag(registry, monkeypatch, tmp_path):
    command = ("tasks", "build", "--tasks", tiny_task("task"), "--registry", f"{registry}/team/")
    [name] = juror(*command).out.split()
    tools = write_files(tmp_path / "tools", {"bin/tool": "echo tool"})
    publisher = Publisher(Settings(registry=f"{registry}/team"))
    with_tools = publisher.with_toolkits(name, [Toolkit(uuid.uuid4().hex, tools, "/opt/kit")])

    listed = httpx.get(f"http://{registry}/v2/team/juror-task/tags/list", trust_env=False).json()
    assert {f"{registry}/team/juror-task:{tag}" for tag in listed["tags"]} == {name, with_tools}
    monkeypatch.setattr(Publisher, "_derive", lambda *_: pytest.fail("built again"))
    assert juror(*command).out.split() == [name]


@pytest.mark.parametrize("registry", ["https://r.example", "team", "u:pw@r.example", "r.example/A"])
def test_a_registry_that_docker_would_misread_is_refused(registry):
    said = juror("tasks", "build", "--registry", registry, expect=2).err
    assert "--registry must be a host" in said
    assert "pw" not in said
