"""A namespace on a throwaway cluster, used with no more rights than the manifests give.

``TEST_KUBECONFIG`` holds the path of its administrator's kubeconfig, so that no test can reach
your own cluster. ``TEST_CLUSTER_IMPORT`` is a command that loads ``docker save``'s output on its
nodes.
"""

import functools
import json
import os
import shlex
import subprocess
import tempfile
import time
import tomllib
import uuid
from contextlib import contextmanager
from pathlib import Path

import yaml
from filelock import FileLock

from juror.events import Observer
from juror.extras import has_extra
from juror.preflight.images import publish_images
from juror.settings import Settings
from tests.support.needs import REPO, docker_problem
from tests.support.studies import SKILLS_AT_HOME, write_task

#: Small, so that several pods fit on a node of two cores.
SMALL = "cpus = 0.3\nmemory_mb = 512"
#: An image with all that exec cannot be told.
PARTICULAR = """COPY skills /home/ada/.claude/skills
RUN groupadd -g 4321 lab && useradd -u 1234 -G lab ada && mkdir /data /work && \\
  echo seed > /data/seed && chown -R ada /home/ada /data /work && \\
  echo 'echo "$(id -un) $PWD $TOKEN" >> /data/starts; eval "$FAIL"; exec "$@"' > /start
VOLUME /data
WORKDIR /work
USER ada
ENTRYPOINT ["sh", "/start"]"""
WAYS = ("delete", "force", "evict")
NO_SWITCH = "RUN rm /usr/bin/setpriv /usr/sbin/chroot"


def cluster_problem():
    if not (os.environ.get("TEST_KUBECONFIG") and os.environ.get("TEST_CLUSTER_IMPORT")):
        return "needs a throwaway cluster: $TEST_KUBECONFIG and $TEST_CLUSTER_IMPORT"
    return docker_problem() if has_extra("kubernetes") else "needs the kubernetes extra"


def until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.1)
    return found


@functools.cache
def admin():
    from kubernetes import client, config

    return client.CoreV1Api(config.new_client_from_config(os.environ["TEST_KUBECONFIG"]))


class Namespace:
    """Made from ``sandboxes/kubernetes``, under a name of its own."""

    def __init__(self, folder):
        from kubernetes.utils import create_from_dict

        self.name = f"juror-test-{uuid.uuid4().hex[:8]}"
        for file in ("namespace", "role", "network"):
            text = (REPO / f"sandboxes/kubernetes/{file}.yaml").read_text()
            for made in yaml.safe_load_all(text.replace("space: juror", f"space: {self.name}")):
                if made["kind"] == "Namespace":
                    made["metadata"]["name"] = self.name
                create_from_dict(admin().api_client, made)
        until(lambda: len(admin().list_namespaced_service_account(self.name).items) == 2)
        request = {"spec": {"audiences": [], "expirationSeconds": 7200}}
        token = admin().create_namespaced_service_account_token("juror", self.name, request)
        self.config = yaml.safe_load(Path(os.environ["TEST_KUBECONFIG"]).read_text())
        self.config["users"][0]["user"] = {"token": token.status.token}
        self.config["contexts"][0]["context"]["namespace"] = self.name
        self.kubeconfig = Path(folder, f"{self.name}.json")
        self.kubeconfig.write_text(json.dumps(self.config))

    def pods(self, selector=""):
        found = admin().list_namespaced_pod(
            self.name, label_selector=selector, _preload_content=False
        )
        return json.loads(found.data)["items"]

    def remove(self, pod, way="delete"):
        """In one of the ``WAYS``. Says whether the pod was still there."""
        from kubernetes.client import ApiException

        name = pod["metadata"]["name"]
        try:
            if way == "evict":
                eviction = {"metadata": {"name": name}}
                admin().create_namespaced_pod_eviction(name, self.name, eviction)
            else:
                grace = 0 if way == "force" else None
                admin().delete_namespaced_pod(name, self.name, grace_period_seconds=grace)
        except ApiException as error:
            assert error.status in (404, 409)
            return False
        return True

    def limit(self, **hard):
        """Change the quota, and wait until it holds."""
        admin().patch_namespaced_resource_quota("juror", self.name, {"spec": {"hard": hard}})
        read = functools.partial(admin().read_namespaced_resource_quota, "juror", self.name)
        until(lambda: hard.items() <= (read().status.hard or {}).items())


@contextmanager
def namespace():
    with tempfile.TemporaryDirectory() as folder:
        made = Namespace(folder)
        try:
            yield made
        finally:
            admin().delete_namespace(made.name)


def load(*suites):
    """Put on the nodes exactly the images that ``juror tasks build`` names."""
    built = [publish_images(Settings(tasks=suite), Observer()) for suite in suites]
    names = {found.image for images in built for found in images}
    with subprocess.Popen(["docker", "save", *sorted(names)], stdout=subprocess.PIPE) as saving:
        importer = shlex.split(os.environ["TEST_CLUSTER_IMPORT"])
        subprocess.run(importer, stdin=saving.stdout, check=True, capture_output=True)


@functools.cache
def load_test_images():
    """All in one go, and once for all workers: their base image is most of the cost."""
    cases = tomllib.loads((REPO / "tests/trials/faults.toml").read_text()).values()
    dockerfiles = {PARTICULAR, NO_SWITCH, *(it.get("dockerfile", SKILLS_AT_HOME) for it in cases)}
    cluster = admin().read_namespace("default").metadata.uid
    done = Path(tempfile.gettempdir(), f"juror-test-images-{cluster}")
    with FileLock(f"{done}.lock"), tempfile.TemporaryDirectory() as suite:
        if not done.exists():
            for number, dockerfile in enumerate(sorted(dockerfiles)):
                write_task(Path(suite, f"task-{number}"), dockerfile=dockerfile)
            load(suite, "examples")
            done.touch()
