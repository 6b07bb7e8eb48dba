"""The Kubernetes backend: one pod a trial."""

import hashlib
import logging
import platform
import shlex
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property

from juror.errors import JurorError
from juror.sandboxes.base import IDLE, Capacity, Environment, Sandbox, Toolkit
from juror.sandboxes.consent import grant
from juror.sandboxes.kubernetes import limitations, spec
from juror.sandboxes.kubernetes.capacity import NamespaceCapacity
from juror.sandboxes.kubernetes.cluster import Cluster
from juror.sandboxes.kubernetes.images import Publisher, image_name, repository
from juror.sandboxes.kubernetes.launch import Launcher, first_process
from juror.sandboxes.kubernetes.pods import Pods
from juror.sandboxes.kubernetes.policies import Policies
from juror.sandboxes.kubernetes.probe import Probed, probe
from juror.sandboxes.kubernetes.sandbox import PodSandbox
from juror.sandboxes.kubernetes.spec import PodPlan
from juror.sandboxes.kubernetes.toolkits import ToolkitCopier, size_mb
from juror.sandboxes.leftovers import OWNER_LABEL, LabelledResource, Leftovers, find_leftovers
from juror.sandboxes.objections import foreseen_objections
from juror.settings import Settings
from juror.tasks.model import Task

_log = logging.getLogger(__name__)
#: API servers differ in whether exec over a WebSocket needs ``get`` or ``create`` as well.
_RIGHTS = {"pods": ("create", "get", "list", "watch", "delete"), "pods/exec": ("get", "create")}
_PROBE_DEADLINE_SEC = 3600


@dataclass(frozen=True, kw_only=True)
class _PodEnvironment(Environment):
    plan: PodPlan
    launcher: Launcher
    #: Its pods start with no network, and get one for a later phase.
    goes_online: bool


class KubernetesBackend:
    name = "kubernetes"
    isolated = True

    def __init__(self, settings: Settings) -> None:
        if settings.network == "host":
            raise JurorError(
                "--network host would give agents a node's own network, so pods do not take it. "
                "If only the builds need it, give it to `juror tasks build`."
            )
        repository(settings)
        spec.check_extras(settings.pod)
        self._settings = settings
        self.cluster = Cluster(settings)
        self.version = self.cluster.version()
        self._check_rights()
        self._pods = Pods(self.cluster, settings)
        self._policies = Policies(self.cluster, settings.pod.get("labels", {}))
        self._copier = ToolkitCopier(settings.cache_dir)
        self._probed: dict[PodPlan, Probed] = {}
        self._probing: defaultdict[PodPlan, threading.Lock] = defaultdict(threading.Lock)
        # Probes come before a run has an id. Whoever next uses this database sweeps them up.
        place = f"{platform.node()} {settings.db.absolute()}".encode(errors="replace")
        self._prober = f"probe-{hashlib.sha256(place).hexdigest()[:16]}"
        self._publisher: Publisher | None = None
        if settings.registry:
            with suppress(JurorError):  # With no engine here, the images may be there already.
                self._publisher = Publisher(settings)

    @cached_property
    def _room(self) -> NamespaceCapacity:
        return NamespaceCapacity(self.cluster.quotas() or [], self.cluster.nodes() or [])

    @cached_property
    def _may_relabel(self) -> bool:
        return self.cluster.allows("patch", "pods")

    def network_status(self) -> tuple[bool, str]:
        return self._policies.status()

    def capacity(self) -> Capacity:
        room = self._room
        return (room if self._settings.node_wait is None else replace(room, nodes=[])).capacity()

    def objections(self, task: Task) -> list[str]:
        settings = self._settings
        if found := limitations.objections(task):
            return found
        too_large = self._room.never_fits(task.limits, may_grow=settings.node_wait is not None)
        return [*foreseen_objections(task, settings), *filter(None, [too_large])]

    def build(self, task: Task) -> Environment:
        settings = self._settings
        granted = grant(task, settings)
        task, networked = granted.task, settings.network != "none"
        online = networked and task.online and task.agent.online is not False
        goes_online = networked and not online and bool(task.verifier.online)
        name = self._publisher.publish(task) if self._publisher else image_name(task, settings)
        plan = PodPlan(
            name, bool(settings.registry), IDLE, task.limits, online, _PROBE_DEADLINE_SEC
        )
        with self._probing[plan]:
            if plan not in self._probed:
                self._probed[plan] = probe(self._pods, plan, self._prober)
        found = self._probed[plan]
        workdir = task.workdir or found.image.workdir
        notes = [*granted.notes, *self._policies.notes(online=online)]
        if networked and task.online and not online and (task.setup_commands or task.healthcheck):
            notes.append("in a pod its set-up has no network, since its agent must have none")
        if goes_online and not self._may_relabel:
            goes_online = False
            notes.append(
                "it has no network in any phase, since these credentials may not patch pods. "
                "Apply the Role in sandboxes/kubernetes/"
            )
        return _PodEnvironment(
            task=task,
            image=found.image.id,
            architecture=found.image.architecture,
            limits=task.limits,
            has_entrypoint=bool(found.image.entrypoint),
            volumes=found.image.volumes,
            notes=(*notes, *([limitations.KILLS_ALL] if found.kills_all else [])),
            goes_online=goes_online,
            launcher=Launcher(found.image, found.switch, task.env, workdir),
            plan=replace(
                plan,
                deadline_sec=spec.deadline_sec(task, settings.retries),
                architecture=found.image.architecture,
            ),
        )

    @contextmanager
    def start(
        self,
        environment: Environment,
        *,
        owner: str,
        toolkits: Sequence[Toolkit] = (),
        blank_folders: Sequence[str] = (),
        spare: bool = False,
    ) -> Iterator[Sandbox]:
        assert isinstance(environment, _PodEnvironment)
        launcher, plan = environment.launcher, environment.plan
        command = first_process(launcher.image, blank_folders)
        plan = replace(plan, command=command, blank_folders=blank_folders, spare=spare)
        if toolkits and (layered := self._with_toolkits(plan.image, toolkits)):
            plan, toolkits = replace(plan, image=layered), ()
        if toolkits and plan.limits.storage_mb:
            storage_mb = plan.limits.storage_mb + sum(map(size_mb, toolkits))
            plan = replace(plan, limits=replace(plan.limits, storage_mb=storage_mb))
        self._policies.ensure(owner)
        with self._pods.running(plan, owner) as processes:
            for toolkit in toolkits:
                self._copier.copy(toolkit, processes)
            if script := launcher.start():
                processes.run(script)
            yield PodSandbox(processes, launcher, may_go_online=environment.goes_online)

    def remove_leftovers(self, owner: str) -> None:
        self._pods.remove(owner, self._prober)
        self._policies.remove(owner)

    def leftovers(self) -> list[Leftovers]:
        cluster, context = self.cluster, self._settings.kube_context
        listed = {"pod": cluster.pods(OWNER_LABEL)["items"], "networkpolicy": self._policies.made()}
        resources = [
            LabelledResource(kind, it["metadata"]["name"], it["metadata"]["labels"])
            for kind, items in listed.items()
            for it in items
        ]
        kubectl = ["kubectl", *(["--context", context] if context else []), "-n", cluster.namespace]
        return find_leftovers(
            resources, lambda kind, names: shlex.join([*kubectl, "delete", kind, *names])
        )

    def _with_toolkits(self, image: str, toolkits: Sequence[Toolkit]) -> str | None:
        """``None`` if they have to be copied into each pod instead."""
        publisher = self._publisher
        try:
            return publisher.with_toolkits(image, toolkits) if publisher else None
        except JurorError as error:
            self._publisher = None
            _log.warning("the agent's CLI is copied into each pod, which is slow: %s", error)
            return None

    def _check_rights(self) -> None:
        wanted = [(verb, resource) for resource, verbs in _RIGHTS.items() for verb in verbs]
        if lacking := [" ".join(right) for right in wanted if not self.cluster.allows(*right)]:
            raise JurorError(
                f"these credentials may not {', '.join(lacking)} in the namespace "
                f"'{self.cluster.namespace}'. Choose another with --namespace, or have the Role in "
                "sandboxes/kubernetes/ bound to them."
            )
