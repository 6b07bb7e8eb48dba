"""What juror makes of a cluster's words and of its own settings, with no cluster."""

import json
import socket
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml

from juror.errors import JurorError
from juror.extras import has_extra
from juror.outcomes import ErrorKind
from juror.sandboxes.base import IDLE, OutOfMemory
from juror.sandboxes.kubernetes import health, spec
from juror.tasks.model import Limits
from tests.support.cli import juror
from tests.support.needs import REPO, need

OOM = {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}
KILLED = {"terminated": {"exitCode": 137, "reason": "Error"}}
RUNNING = {"running": {}}


@pytest.fixture
def client():
    need(has_extra("kubernetes"), "needs the kubernetes extra")


def pod(state, *, deleted=False, conditions=None, **status):
    status["containerStatuses"] = [{"name": "mesh", "state": OOM}, {"name": "main", "state": state}]
    status["conditions"] = [{"type": k, "status": v} for k, v in (conditions or {}).items()]
    return {"metadata": {"deletionTimestamp": deleted}, "spec": {}, "status": status}


@pytest.mark.parametrize(
    "ended",
    [
        None,
        pod(KILLED),
        pod(RUNNING, deleted=True),
        pod(RUNNING, conditions={"Ready": "False", "ContainersReady": "True"}),
        pod(RUNNING, phase="Unknown"),
        pod({}, phase="Failed", reason="OutOfcpu"),
        pod({"waiting": {"reason": "ErrImageNeverPull"}}),
        pod({"terminated": {"exitCode": 255, "reason": "Unknown"}}),
        # The runtime says OOMKilled of a container in which any process ever was.
        pod(OOM, deleted=True),
        pod(OOM, conditions={"DisruptionTarget": "True"}),
        pod(OOM, reason="Evicted", message="The node was low on resource: ephemeral-storage."),
    ],
)
def test_what_the_cluster_does_to_a_pod_is_retried(ended):
    assert health.ending(ended).kind is ErrorKind.ENGINE


def test_what_a_pod_does_to_itself_is_not_retried():
    assert isinstance(health.ending(pod(OOM, phase="Failed")), OutOfMemory)
    said = "Pod ephemeral local storage usage exceeds the total limit of containers 100Mi."
    full = pod(KILLED, reason="Evicted", message=said, conditions={"DisruptionTarget": "True"})
    assert health.ending(full).kind is ErrorKind.SANDBOX_BROKEN


def test_a_pod_that_starts_or_runs_has_not_ended():
    pulling = pod({"waiting": {"reason": "ImagePullBackOff"}}, conditions={"Ready": "False"})
    assert health.ending(pulling) is None
    assert health.setback(pulling).kind is ErrorKind.ENGINE
    assert health.ending(pod(RUNNING, conditions={"Ready": "True"})) is None


@pytest.mark.parametrize(
    ("said", "tries", "stops_run"),
    [
        ("dial tcp: i/o timeout", 5, True),
        ("429 Too Many Requests", 5, True),
        ("r.example/juror-task:pod-1: not found", 1, False),
        ("pull access denied", 1, False),
    ],
)
def test_only_a_registrys_no_drops_a_task_and_its_outage_is_retried(client, said, tries, stops_run):
    from juror.sandboxes.kubernetes.probe import probe

    failing = pod({"waiting": {"reason": "ErrImagePull", "message": said}})
    pods = Mock(**{"running.side_effect": health.ending(failing) or health.setback(failing)})
    with pytest.raises(JurorError, match=said) as raised:
        probe(pods, spec.PodPlan("image", True, IDLE, Limits(), False, 60), "owner")
    assert pods.running.call_count == tries
    assert getattr(raised.value, "kind", None) is (ErrorKind.ENGINE_LOST if stops_run else None)


def test_only_a_quota_that_could_ever_hold_the_pod_is_waited_for(client):
    from juror.sandboxes.kubernetes.capacity import must_wait

    said = (
        "exceeded quota: q, requested: limits.cpu={},pods=1, used: limits.cpu=2,pods=3, limited: "
    )
    said += "limits.cpu=2,pods={}"
    assert must_wait(said.format("1500m", 3))
    assert not must_wait(said.format("2500m", 3))
    assert not must_wait(said.format("1", 0))
    assert not must_wait('violates PodSecurity "restricted:latest"')


def test_a_run_takes_its_quota_or_else_a_modest_share(client):
    from juror.sandboxes.kubernetes.capacity import NamespaceCapacity

    quota = {"spec": {"hard": {"requests.cpu": "100", "limits.memory": "1Ti"}}}
    node = {"status": {"allocatable": {"cpu": "3900m", "memory": "16Gi"}}}
    rooms = [
        NamespaceCapacity([], []),
        NamespaceCapacity([], [node] * 99),
        NamespaceCapacity([quota], []),
        NamespaceCapacity([quota], [node] * 2),
    ]
    assert [room.capacity().cpus for room in rooms] == [32, 32, 100, 7]
    assert "no node has" in rooms[1].never_fits(Limits(cpus=4), may_grow=False)
    assert rooms[1].never_fits(Limits(cpus=4), may_grow=True) is None


def policy(name, direction, selector=None, **rules):
    spec = {"policyTypes": [direction], "podSelector": selector or {}, **rules}
    return {"metadata": {"name": name}, "spec": spec}


def policies_of(found, *, may_make=False, pod_labels=None):
    need(has_extra("kubernetes"), "needs the kubernetes extra")
    from juror.sandboxes.kubernetes.policies import Policies

    cluster = Mock(**{"network_policies.return_value": found, "allows.return_value": may_make})
    return Policies(cluster, pod_labels or {})


CLOSED = [policy("no-in", "Ingress"), policy("no-out", "Egress")]
NOT_DB = {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["db"]}]}


@pytest.mark.parametrize(
    ("found", "may_make", "problem"),
    [
        (CLOSED, False, None),
        ([], True, None),
        (
            [*CLOSED, policy("db", "Ingress", {"matchLabels": {"app": "db"}}, ingress=[{}])],
            False,
            None,
        ),
        (None, False, "trials may reach each other: juror sees no NetworkPolicy"),
        (CLOSED[:1], False, "no network, but may have one: juror sees no"),
        ([*CLOSED, policy("open", "Ingress", NOT_DB, ingress=[{}])], True, "open lets traffic in"),
        ([*CLOSED, policy("dns", "Egress", egress=[{}])], True, "dns lets traffic out"),
    ],
)
def test_a_policy_that_allows_traffic_overrules_those_that_deny_it(found, may_make, problem):
    ok, said = policies_of(found, may_make=may_make).status()
    assert ok == (problem is None)
    assert (problem or "if the cluster enforces them, which juror cannot confirm") in said


def test_the_shipped_policies_cover_all_trials_unless_a_pods_own_label_opens_it():
    shipped = list(yaml.safe_load_all((REPO / "sandboxes/kubernetes/network.yaml").read_text()))
    assert policies_of(shipped).notes(online=True) == []
    team = policy("team", "Ingress", {"matchLabels": {"team": "a"}}, ingress=[{}])
    assert policies_of([*shipped, team]).status()[0]
    assert not policies_of([*shipped, team], pod_labels={"team": "a"}).status()[0]


def test_the_pod_table_places_a_pod_but_cannot_take_its_owner():
    extras = {"labels": {"team": "a", "juror.owner": "x"}, "tolerations": [{"key": "spot"}]}
    made = spec.manifest(spec.PodPlan("image", False, IDLE, Limits(), False, 60), "run", extras)
    wanted = {"team": "a", "juror.owner": "run", "juror.network": "none"}
    assert wanted.items() <= made["metadata"]["labels"].items()
    assert made["spec"]["tolerations"] == [{"key": "spot"}]


@pytest.mark.parametrize(
    ("files", "flags", "saying"),
    [
        ({}, (), "no-kubeconfig does not exist"),
        ({"no-kubeconfig": "token: 's3cret\n  [:"}, (), "it is not a kubeconfig"),
        ({"no-kubeconfig": ""}, (), "no-kubeconfig"),
        ({}, ("--network", "host"), "pods do not take it"),
        ({}, ("--namespace", "a/../b"), "namespace"),
        ({"juror.toml": "[pod]\nhostNetwork = true"}, (), "[pod] has no 'hostNetwork'"),
        ({"juror.toml": "[pod]\nlabels = 'a'"}, (), "labels must be a table"),
    ],
)
def test_bad_settings_are_refused_before_any_request(client, files, flags, saying):
    for name, text in files.items():
        Path(name).write_text(text)
    said = juror("run", "--agent", "nop", "--sandbox", "kubernetes", *flags, expect=2).err
    assert saying in said
    assert "s3cret" not in said


def test_a_cluster_that_does_not_answer_is_named(client):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{unheard.getsockname()[1]}"
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": server}}],
        }
        Path("no-kubeconfig").write_text("\ufeff" + json.dumps(config), encoding="utf-8")
        said = juror("run", "--agent", "nop", "--sandbox", "kubernetes", expect=2).err
    assert f"{server}: the cluster does not answer" in said
