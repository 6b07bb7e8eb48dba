import os
import shutil
from contextlib import closing

import docker
import pytest
from hypothesis import settings
from typer.main import get_command

from juror.cli import app
from juror.sandboxes.leftovers import PROCESS_LABEL, labels_for
from juror.store.database import Store
from tests.support import cluster as clusters
from tests.support.needs import docker_problem, need

settings.register_profile("juror", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("juror")


@pytest.fixture(scope="session", autouse=True)
def _own_state_folder(tmp_path_factory):
    """No run is recorded in the user's state folder, not even by a fixture of a wider scope."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUROR_STATE_DIR", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _one_command_line():
    """Thousands of calls share one parser, which is slow to build and keeps no state."""
    command = get_command(app.build_app())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(app, "build_app", lambda: command)
        yield


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("empty") / "juror.db", create=True).path


@pytest.fixture(autouse=True)
def quick_databases(empty_database, monkeypatch):
    """A new database is a copy of an empty one, which saves running every migration again."""
    upgrade = Store._upgrade

    def copy_or_upgrade(store):
        if not store.path.exists():
            store.folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(empty_database, store.path)
        upgrade(store)

    monkeypatch.setattr(Store, "_upgrade", copy_or_upgrade)


@pytest.fixture(autouse=True)
def _own_folder_and_settings(tmp_path, tmp_path_factory, monkeypatch):
    """No test sees the user's settings, keys, cluster or cache, or writes into the checkout."""
    for name in os.environ.keys() - {"JUROR_STATE_DIR"}:
        if name.startswith(("JUROR_", "OPENAI_", "ANTHROPIC_", "CLAUDE_")) or name.endswith(
            "_API_KEY"
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("JUROR_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    monkeypatch.setenv("COLUMNS", "160")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _no_network_is_left(request):
    """A run removes its network when it ends, but some tests start sandboxes outside a run."""
    if not request.node.get_closest_marker("docker"):
        yield
        return
    with closing(docker.from_env()) as client:
        yield
        client.networks.prune({"label": f"{PROCESS_LABEL}={labels_for('')[PROCESS_LABEL]}"})


@pytest.fixture(scope="session")
def shared_namespace():
    clusters.load_test_images()
    with clusters.namespace() as made:
        yield made


@pytest.fixture
def cluster(_own_folder_and_settings, shared_namespace, monkeypatch):
    """Sandboxes are pods in this namespace."""
    monkeypatch.setenv("KUBECONFIG", str(shared_namespace.kubeconfig))
    monkeypatch.setenv("JUROR_SANDBOX", "kubernetes")
    return shared_namespace


@pytest.fixture
def crowded_cluster(cluster, monkeypatch):
    """Pods keep their limits but reserve little CPU, or tests would queue for a node's two."""
    from juror.sandboxes.kubernetes import pods, spec

    def modest(*args):
        made = spec.manifest(*args)
        resources = made["spec"]["containers"][0]["resources"]
        resources["requests"] = resources["requests"] | {"cpu": "50m"}
        return made

    monkeypatch.setattr(pods, "manifest", modest)
    return cluster


def pytest_xdist_auto_num_workers():
    """One more than there are processors, since many tests wait for a container or a server."""
    return (os.cpu_count() or 1) + 1


def pytest_runtest_setup(item):
    if item.get_closest_marker("cluster"):
        problem = clusters.cluster_problem()
        need(not problem, problem)
    if item.get_closest_marker("docker"):
        problem = docker_problem()
        need(not problem, problem)
