"""What a pod gives a task, and what becomes of a command when the pod is taken away."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from juror.errors import JurorError
from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.registry import open_backend
from juror.sandboxes.shell import Shell
from juror.settings import Settings
from juror.tasks.load import load_task
from juror.trials.sandbox_setup import entrypoint_hands_over
from tests.support.cluster import NO_SWITCH, PARTICULAR, SMALL, WAYS, admin, namespace, until
from tests.support.studies import write_task

pytestmark = pytest.mark.cluster
SECRET = "s3cret of the host's"


@pytest.fixture(scope="module")
def own(shared_namespace):
    """A namespace whose quota may change."""
    with namespace() as made:
        yield made


@pytest.fixture(scope="module")
def backend(own, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pods")
    settings = Settings(sandbox="kubernetes", db=folder / "db", allow_env=["TOKEN"], node_wait=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(own.kubeconfig))
        return open_backend(settings)


@pytest.fixture(scope="module")
def plain(backend, tmp_path_factory):
    return backend.build(load_task(write_task(tmp_path_factory.mktemp("t"), environment=SMALL)))


@pytest.fixture(scope="module")
def particular(backend, tmp_path_factory):
    limits = SMALL + '\nstorage_mb = 100\nenv = {TOKEN = "${TOKEN}"}'
    task = write_task(tmp_path_factory.mktemp("t"), dockerfile=PARTICULAR, environment=limits)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOKEN", SECRET)
        return backend.build(load_task(task))


def fault_of(work):
    with pytest.raises(Fault) as raised:
        work()
    return raised.value


def test_the_images_user_folder_volume_and_entrypoint_hold_with_no_secret_in_the_spec(
    backend, particular, own
):
    with backend.start(particular, owner="particular") as sandbox:
        shell = Shell(sandbox)
        wait = 'until [ "$(cat /data/starts 2>&- | wc -l)" = {} ]; do sleep 0.1; done; '
        seen = shell.run(wait.format(1) + 'id -Gn; echo "$HOME $PWD"; cat /data/{seed,starts}')
        assert seen.output == f"ada lab\n/home/ada /work\nseed\nada /work {SECRET}\n"
        assert particular.volumes == ("/data",)
        sandbox.restart()
        assert shell.run(wait.format(2), timeout=60).exit_code == 0
        traces = "ls /var/run/secrets 2>&-; env | grep -E 'KUBERNETES|JUROR'; ls -A /dev | grep jur"
        assert shell.as_root().run(traces).output == ""
        [pod] = own.pods("juror.owner=particular")

    assert "s3cret" not in json.dumps(pod)
    asked = {"cpu": "300m", "memory": "512Mi", "ephemeral-storage": "100Mi"}
    assert pod["spec"]["containers"][0]["resources"] == {"requests": asked, "limits": asked}
    assert pod["spec"]["activeDeadlineSeconds"] > 60 + 3 * 60
    assert pod["spec"]["enableServiceLinks"] is pod["spec"]["automountServiceAccountToken"] is False


def test_either_program_changes_user_and_group_as_docker_does(backend, particular):
    wanted = {
        "0": "0 0 /root",
        "ada": "1234 1234 4321 /home/ada",
        "ada:lab": "1234 4321 /home/ada",
        "0:50123": "0 50123 /root",
        "777": "777 0 /",
    }
    by_chroot = replace(particular.launcher, switch="/usr/sbin/chroot")
    with backend.start(particular, owner="users") as sandbox:
        for launcher in (particular.launcher, by_chroot):
            sandbox._launcher = launcher
            for user, ids in wanted.items():
                assert Shell(sandbox, user).run("echo $(id -u; id -G) $HOME").output == f"{ids}\n"
        assert "has no user bob" in str(fault_of(lambda: Shell(sandbox, "bob").run(":")))
        odd = Shell(sandbox).run("env | grep -F a.b; printenv UID", env={"a.b": "c", "UID": "7"})
        assert odd.output == "a.b=c\n7\n"


def test_an_entrypoint_that_fails_ends_the_sandbox(backend, particular):
    failing = replace(particular, launcher=replace(particular.launcher, env={"FAIL": "exit 1"}))

    def work():
        with backend.start(failing, owner="failing") as sandbox:
            Shell(sandbox).run("sleep 60")

    fault = fault_of(work)
    assert (fault.kind, str(fault)) == (ErrorKind.SANDBOX_BROKEN, "the container exited with 1")


def test_an_entrypoint_that_is_killed_does_not_pass_for_a_finished_start(backend, particular):
    dying = replace(particular.launcher, env={"FAIL": "kill -9 $$"})
    with backend.start(replace(particular, launcher=dying), owner="dying") as sandbox:
        until(lambda: Shell(sandbox).run("pgrep -f 'sleep 9999[d]'").exit_code == 0)
        assert not entrypoint_hands_over(Shell(sandbox), seconds=1)


@pytest.mark.parametrize("way", WAYS)
def test_a_pod_that_is_taken_away_is_never_a_commands_exit(backend, plain, own, way):
    with backend.start(plain, owner=way) as sandbox:

        def remove(_):
            own.remove(own.pods(f"juror.owner={way}")[0], way)

        fault = fault_of(lambda: Shell(sandbox).run("echo go; sleep 300", on_output=remove))
        assert fault.kind is ErrorKind.ENGINE
        assert ("evicted" if way == "evict" else "deleted") in str(fault)
        assert fault_of(sandbox.restart) is fault


def test_a_cut_stream_is_never_a_commands_exit(backend, plain):
    with backend.start(plain, owner="cut") as sandbox:
        channel = Shell(sandbox).open(["sleep", "300"])
        channel._socket.shutdown()
        fault = fault_of(lambda: channel.receive(60))
    assert (fault.kind, str(fault)) == (ErrorKind.ENGINE, "the connection to the pod was cut")


def test_a_node_with_another_build_of_the_image_runs_no_trial(backend, plain):
    image = plain.launcher.image.model_copy(update={"id": "sha256:other"})

    def work():
        other = replace(plain, launcher=replace(plain.launcher, image=image))
        with backend.start(other, owner="other") as sandbox:
            Shell(sandbox).run("sleep 60")

    assert "another build" in str(fault_of(work))


def test_a_full_quota_means_waiting_and_a_sweep_ends_the_wait(backend, plain, own, monkeypatch):
    refused, create = threading.Event(), backend.cluster.create

    def noting(pod):
        try:
            create(pod)
        except JurorError:
            refused.set()
            raise

    def work(owner):
        with backend.start(plain, owner=owner) as sandbox:
            return Shell(sandbox).run("echo ran").output

    until(lambda: not own.pods())
    monkeypatch.setattr(backend.cluster, "create", noting)
    own.limit(pods="1")
    try:
        with ThreadPoolExecutor() as pool:
            with backend.start(plain, owner="first"):
                refused.clear()
                stopped = pool.submit(work, "stopped")
                assert refused.wait(60)
                waiting = pool.submit(work, "second")
                backend.remove_leftovers("stopped")
                assert stopped.exception(60).kind is ErrorKind.INTERRUPTED
                assert not waiting.done()
            assert waiting.result(120) == "ran\n"
    finally:
        own.limit(pods="64")


def test_a_spare_pod_reserves_nothing_and_keeps_its_limits(backend, plain, own):
    with backend.start(plain, owner="spare", spare=True) as sandbox:
        assert Shell(sandbox).run("echo ran").output == "ran\n"
        resources = own.pods("juror.owner=spare")[0]["spec"]["containers"][0]["resources"]
    assert resources["requests"] == {"cpu": "0", "memory": "0"}
    assert resources["limits"] == {"cpu": "300m", "memory": "512Mi"}


def test_a_pod_whose_agent_has_no_network_gets_one_for_its_verifier(backend, own):
    task = write_task("task", environment=SMALL, agent='network_mode = "no-network"')

    def label():
        return own.pods("juror.owner=switch")[0]["metadata"]["labels"]["juror.network"]

    with backend.start(backend.build(load_task(task)), owner="switch") as sandbox:
        assert label() == "none"
        sandbox.set_online(True)
        assert label() == "open"
        assert Shell(sandbox).run("echo ran").output == "ran\n"
    task = write_task("task", environment=SMALL, verifier='network_mode = "no-network"')
    assert "must lose the agent's network" in backend.objections(load_task(task))[0]


def test_a_run_makes_the_policies_that_its_namespace_lacks_and_removes_them(monkeypatch):
    """The test cluster accepts policies and enforces none, so only their life is checked."""
    from kubernetes.client import NetworkingV1Api

    policies = NetworkingV1Api(admin().api_client)
    task = load_task(write_task("task", environment=SMALL))
    with namespace() as bare:
        policies.delete_collection_namespaced_network_policy(bare.name)
        monkeypatch.setenv("KUBECONFIG", str(bare.kubeconfig))
        notes = open_backend(Settings(sandbox="kubernetes")).build(task).notes
        assert any(note.startswith("trials may reach each other") for note in notes)

        monkeypatch.setenv("KUBECONFIG", os.environ["TEST_KUBECONFIG"])
        backend = open_backend(Settings(sandbox="kubernetes", namespace=bare.name))
        with backend.start(backend.build(task), owner="apart"):
            made = policies.list_namespaced_network_policy(bare.name).items
            labels = bare.pods("juror.owner=apart")[0]["metadata"]["labels"]
            assert [it.owner for it in backend.leftovers()] == []
            monkeypatch.setattr("juror.sandboxes.leftovers._MACHINE", "another")
            left = {it.owner: (it.things, it.certain) for it in backend.leftovers()}
            assert left["apart"] == ("1 pod, 2 networkpolicies", False)
        specs = {policy.spec.policy_types[0]: policy.spec for policy in made}
        assert specs["Ingress"].pod_selector.match_labels.items() <= labels.items()
        assert specs["Egress"].pod_selector.match_labels["juror.network"] == "none"
        assert specs["Ingress"].ingress is specs["Egress"].egress is None
        backend.remove_leftovers("apart")
        assert policies.list_namespaced_network_policy(bare.name).items == []


@pytest.mark.parametrize(
    ("task", "saying"),
    [
        ({"environment": "cpus = 65"}, "exceeded quota"),
        ({"environment": "cpus = 60"}, "no node can take the pod.*Insufficient cpu"),
        ({"environment": SMALL, "dockerfile": "RUN never built"}, "juror tasks build"),
        ({"environment": SMALL, "dockerfile": NO_SWITCH}, "needs setpriv"),
    ],
)
def test_a_task_whose_pod_could_never_run_is_refused_before_any_trial(backend, task, saying):
    with pytest.raises(JurorError, match=saying) as raised:
        backend.build(load_task(write_task("task", **task)))
    assert not isinstance(raised.value, Fault), "only this task is refused"


def test_the_role_sees_its_quota_and_no_node(backend):
    assert backend.cluster.nodes() is None
    assert (backend.capacity().cpus, backend.capacity().memory_mb) == (64, 256 * 1024)
    [objection] = backend.objections(load_task(write_task("task", environment="cpus = 65")))
    assert "more than the namespace's whole quota" in objection
