"""Turn the cases of ``tests/trials/*.toml`` into tasks, and play their agent."""

import functools
import hashlib
import io
import tarfile
import tomllib
from importlib.metadata import distribution

import docker

from tests.support.needs import BASE_IMAGE, REPO
from tests.support.studies import HELLO, SAID_HELLO, SKILLS_AT_HOME, write_task

SCRIPT_AGENT = "tests.support.cases:ScriptAgent"
_PYTEST = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")
# Stands in for a package index: `publish NAME VERSION FILE=TEXT...` makes a wheel that pip finds.
_PUBLISH = r"""#!/usr/bin/env python3
import sys, zipfile
name, version, *files = sys.argv[1:]
info = f"{name}-{version}.dist-info"
texts = dict(file.replace("INFO/", f"{info}/").split("=", 1) for file in files)
texts[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
texts[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
import base64, hashlib
digest = lambda text: base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode()
record = "".join(f"{path},sha256={digest(text).rstrip('=')},\n" for path, text in texts.items())
with zipfile.ZipFile(f"/wheels/{name}-{version}-py3-none-any.whl", "w") as wheel:
    for path, text in {**texts, f"{info}/RECORD": record}.items():
        wheel.writestr(path, text)
"""
_DOCKERFILE = f"""FROM {BASE_IMAGE}
COPY . /staged
RUN site=$(python3 -c 'import site; print(site.getsitepackages()[0])') && mkdir -p $site /wheels \\
  && cp -r /staged/site/. $site && install /staged/bin/* /usr/local/bin && rm -r /staged \\
  && python3 -m compileall -q $site/_pytest $site/pytest $site/pluggy
ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels PIP_ROOT_USER_ACTION=ignore
"""


class ScriptAgent:
    """Runs the task's instruction as a bash script."""

    name, version = "script", "1"

    def run(self, assignment):
        return assignment.shell.run(assignment.task.instruction).output


def read_cases(name):
    return tomllib.loads((REPO / "tests/trials" / name).read_text())


def write_case(folder, case, **more):
    """A case with an ``agent`` is played by ``ScriptAgent``, and any other by its solution."""
    dockerfile, files = case.get("dockerfile", SKILLS_AT_HOME), {}
    if "agent" in case:
        files = {
            "instruction.md": case["agent"],
            "environment/Dockerfile": f"FROM {image_with_pytest()}\nWORKDIR /root\n{dockerfile}\n",
        }
    task = write_task(
        folder,
        solve=case.get("solve", HELLO),
        test=case.get("test", SAID_HELLO),
        dockerfile=dockerfile,
        agent=f"timeout_sec = {case.get('agent_timeout', 60)}",
        verifier=f"timeout_sec = {case.get('verifier_timeout', 60)}\n{case.get('verifier', '')}",
        files=files | case.get("files", {}),
        **more,
    )
    if case.get("solve") == "":
        (task / "solution/solve.sh").unlink()
        (task / "solution").rmdir()
    return task


@functools.cache
def image_with_pytest():
    """The base image and this environment's own pytest, so that nothing is downloaded."""
    files = {
        "Dockerfile": _DOCKERFILE.encode(),
        "bin/publish": _PUBLISH.encode(),
        "bin/pytest": b"#!/usr/bin/env python3\nimport pytest\nexit(pytest.console_main())\n",
    }
    for package in _PYTEST:
        for file in distribution(package).files:
            if file.parts[0] != ".." and file.suffix != ".pyc":
                files[f"site/{file}"] = file.read_binary()
    client = docker.from_env()
    content = repr((files, client.images.get(BASE_IMAGE).id)).encode()
    name = f"juror-test-pytest:{hashlib.sha256(content).hexdigest()[:12]}"
    if not client.images.list(name):
        context = io.BytesIO()
        with tarfile.open(fileobj=context, mode="w") as archive:
            for path, data in files.items():
                member = tarfile.TarInfo(path)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
        context.seek(0)
        client.images.build(fileobj=context, custom_context=True, tag=name, rm=True)
    return name
