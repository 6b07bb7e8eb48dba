"""A pod's life: wait for room, wait until it runs, and remove it."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from juror.outcomes import ErrorKind, Fault, Remedy
from juror.sandboxes.kubernetes import health
from juror.sandboxes.kubernetes.capacity import must_wait
from juror.sandboxes.kubernetes.cluster import Cluster, Declined
from juror.sandboxes.kubernetes.sandbox import Processes
from juror.sandboxes.kubernetes.spec import Json, PodPlan, manifest
from juror.sandboxes.kubernetes.watch import Pod, Watch
from juror.sandboxes.leftovers import OWNER_LABEL
from juror.settings import Settings

_log = logging.getLogger(__name__)
_NODE_WAIT_SEC = 180
#: A node tries a failed pull again after 10 s and after 30 s.
_SETBACK_SEC = 45
_START_SEC = 1800
_SPARE_WAIT_SEC = 900
_QUOTA_PAUSES = (0.25, 0.5, 1, 2, 5)
#: A wait is mentioned once it has lasted this long, and then no more often than the second.
_QUIET_SEC, _REMIND_SEC = 20, 600
#: A pod whose node is gone would be listed for ever, so after this long it is struck off.
_REMOVAL_SEC = 30


class Refusal(Fault):
    """The cluster will not run such a pod, however long one waits."""

    def __init__(self, detail: str) -> None:
        super().__init__(ErrorKind.ENGINE_LOST, detail)


class Pods:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self._cluster = cluster
        self._extras = settings.pod
        self._node_wait = _NODE_WAIT_SEC if settings.node_wait is None else settings.node_wait
        self._watch = Watch(cluster)
        #: Pods are made one at a time, so behind a full quota only the first in line asks again.
        self._turn = threading.Lock()
        #: The spare pods that wait for room. No other pod is made meanwhile.
        self._spares: set[str] = set()
        self._swept: defaultdict[str, threading.Event] = defaultdict(threading.Event)
        self._mentioned = float("-inf")

    @contextmanager
    def running(self, plan: PodPlan, owner: str) -> Iterator[Processes]:
        wanted, swept = manifest(plan, owner, self._extras), self._swept[owner]
        with self._watch.following(wanted) as pod:
            try:
                (self._create_spare if plan.spare else self._create)(pod, wanted, swept)
                self._await_node(pod, swept)
                self._await_start(pod, swept)
                processes = Processes(self._cluster, self._watch, pod)
                try:
                    yield processes
                except Fault as fault:
                    # A step that failed as the pod went down is the cluster's fault, and no other.
                    if fault.remedy in (Remedy.RECORD, Remedy.RETRY_VERIFIER):
                        processes.check_alive()
                    raise
            finally:
                with suppress(Fault):  # The run sweeps up at its end.
                    self._cluster.delete(pod.name)

    def remove(self, *owners: str) -> None:
        """Remove these owners' pods, those that still wait to be made included."""
        for owner in owners:
            self._swept.pop(owner, threading.Event()).set()
        self._watch.freed.set()
        if self._turn.acquire(timeout=_QUOTA_PAUSES[-1]):
            self._turn.release()
        selector, end = f"{OWNER_LABEL} in ({','.join(owners)})", time.monotonic() + _REMOVAL_SEC
        while left := self._cluster.pods(selector)["items"]:
            late = time.monotonic() > end
            for metadata in (pod["metadata"] for pod in left):
                if late or not metadata.get("deletionTimestamp"):
                    self._cluster.delete(metadata["name"], force=late)
            if late:
                return
            time.sleep(0.3 + len(left) / 100)

    def _create(self, pod: Pod, wanted: Json, swept: threading.Event) -> None:
        since, pauses = time.monotonic(), iter(_QUOTA_PAUSES)
        with self._turn:
            # If a try's answer was lost, the pod that fills the quota may be this one.
            while not pod.latest:
                _check_wanted(swept)
                self._watch.freed.clear()
                said = "a running trial needs it" if self._spares else self._try_create(wanted)
                if not said:
                    return
                self._mention(since, f"waiting for room in the namespace: {said}")
                if self._watch.freed.wait(next(pauses, _QUOTA_PAUSES[-1])):
                    pauses = iter(_QUOTA_PAUSES)

    def _create_spare(self, pod: Pod, wanted: Json, swept: threading.Event) -> None:
        """Not without end, since all trials that fill the quota may be waiting for a spare."""
        end = time.monotonic() + _SPARE_WAIT_SEC
        self._spares.add(pod.name)
        try:
            while not pod.latest and (said := self._try_create_spare(wanted)):
                if time.monotonic() > end:
                    raise Fault(ErrorKind.ENGINE, f"no room for a trial's second pod: {said}")
                swept.wait(1)
                _check_wanted(swept)
        finally:
            self._spares.discard(pod.name)

    def _try_create_spare(self, wanted: Json) -> str | None:
        try:
            return self._try_create(wanted)
        except Refusal:
            # A LimitRange may forbid requests of nothing.
            resources = wanted["spec"]["containers"][0]["resources"]
            resources["requests"] = resources["limits"]
            return self._try_create(wanted)

    def _try_create(self, wanted: Json) -> str | None:
        """Why there is no room for the pod yet, or ``None`` once it is made."""
        try:
            self._cluster.create(wanted)
        except Declined as declined:
            said = str(declined).partition("is forbidden: ")[2] or str(declined)
            if not must_wait(said):
                raise Refusal(f"the cluster refuses the pod: {said}") from declined
            return said
        return None

    def _await_node(self, pod: Pod, swept: threading.Event) -> None:
        """A busy cluster is waited for without end; one with no node for this pod is not."""
        since = hopeful = time.monotonic()
        while not (pod.started or health.is_scheduled(pod.latest)):
            self._wait(pod, swept)
            because = health.unscheduled_because(pod.latest)
            if not health.fits_no_node(because):
                hopeful = time.monotonic()
            elif time.monotonic() - hopeful > self._node_wait:
                raise Refusal(
                    f"no node can take the pod (node_wait sets how long to try): {because}"
                )
            if because:
                self._mention(since, f"waiting for room on a node: {because}")

    def _await_start(self, pod: Pod, swept: threading.Event) -> None:
        start, first_setback = time.monotonic(), float("inf")
        while not pod.started:
            self._wait(pod, swept)
            if fault := health.setback(pod.latest):
                first_setback = min(first_setback, time.monotonic())
                if time.monotonic() - first_setback > _SETBACK_SEC:
                    raise fault
            if time.monotonic() - start > _START_SEC:
                raise Fault(ErrorKind.ENGINE, f"the pod did not start in {_START_SEC} s")

    def _wait(self, pod: Pod, swept: threading.Event) -> None:
        pod.wait(1)
        _check_wanted(swept)
        # It may have come and gone while the watch was down.
        if not pod.latest or self._watch.is_deaf:
            pod.update(self._cluster.read(pod.name))
        pod.check()

    def _mention(self, since: float, message: str) -> None:
        now = time.monotonic()
        if now - since > _QUIET_SEC and now - self._mentioned > _REMIND_SEC:
            self._mentioned = now
            _log.warning(message)


def _check_wanted(swept: threading.Event) -> None:
    if swept.is_set():
        raise Fault(ErrorKind.INTERRUPTED, "the run was stopped")
