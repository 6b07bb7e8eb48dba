"""Follow all of this process's pods over one connection, so that none has to be polled."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from juror.outcomes import Fault
from juror.sandboxes.kubernetes import health
from juror.sandboxes.kubernetes.cluster import WATCH_SEC, Cluster
from juror.sandboxes.kubernetes.spec import Json

_WATCH_LABEL = "juror.coordinator"
#: After this long without a word from the cluster, an agent's silence proves nothing.
_DEAF_SEC = 3 * WATCH_SEC


class Pod:
    """What is known of one pod. Its first fault stands for good."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.latest: Json = {}
        #: Kept apart from ``latest``, which a slow answer may set back.
        self.started = False
        self.fault: Fault | None = None
        self.changed = threading.Event()

    def update(self, latest: Json | None) -> None:
        self.latest = latest or {}
        self.started = self.started or health.is_running(self.latest)
        self.fault = self.fault or health.ending(latest)
        self.changed.set()

    def fail(self, fault: Fault) -> Fault:
        self.fault = self.fault or fault
        self.changed.set()
        return self.fault

    def wait(self, seconds: float) -> None:
        """Until something is heard of it."""
        self.changed.wait(seconds)
        self.changed.clear()

    def check(self, patience: float = 0) -> None:
        """Raise its fault. A node reports a container's end some seconds late."""
        end = time.monotonic() + patience
        while not self.fault and (left := end - time.monotonic()) > 0:
            self.wait(min(left, 0.25))
        if self.fault:
            raise self.fault


class Watch:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._id = secrets.token_hex(8)
        self._pods: dict[str, Pod] = {}
        self._lock = threading.Lock()
        self._listening = False
        self._heard = 0.0
        #: Set whenever a pod has gone, and so made room for another.
        self.freed = threading.Event()

    @contextmanager
    def following(self, manifest: Json) -> Iterator[Pod]:
        """Label a pod that is about to be made, and keep up with it."""
        manifest["metadata"]["labels"][_WATCH_LABEL] = self._id
        pod = Pod(manifest["metadata"]["name"])
        with self._lock:
            self._pods[pod.name] = pod
            if not self._listening:
                self._listening, self._heard = True, time.monotonic()
                threading.Thread(target=self._listen, daemon=True).start()
        try:
            yield pod
        finally:
            with self._lock:
                del self._pods[pod.name]

    @property
    def is_deaf(self) -> bool:
        return time.monotonic() - self._heard > _DEAF_SEC

    def _listen(self) -> None:
        selector, version = f"{_WATCH_LABEL}={self._id}", ""
        while self._is_needed():
            try:
                version = version or self._catch_up(selector)
                for event in self._cluster.changes(selector, version):
                    version = self._take(event["type"], event["object"])
                self._heard = time.monotonic()
            except Exception:  # Whatever broke, the remedy is to list the pods anew.
                version = ""
                time.sleep(1)

    def _is_needed(self) -> bool:
        with self._lock:
            self._listening = bool(self._pods)
            return self._listening

    def _catch_up(self, selector: str) -> str:
        with self._lock:
            seen_before = [pod for pod in self._pods.values() if pod.latest]
        listing = self._cluster.pods(selector)
        present = {item["metadata"]["name"]: item for item in listing["items"] or ()}
        for item in present.values():
            self._take("ADDED", item)
        for pod in seen_before:
            if pod.name not in present:
                pod.update(None)
        self._heard = time.monotonic()
        return str(listing["metadata"]["resourceVersion"])

    def _take(self, kind: str, item: Json) -> str:
        """Returns the version to go on from; none if the server has forgotten that far back."""
        self._heard = time.monotonic()
        if kind == "ERROR":
            return ""
        if pod := self._pods.get(item["metadata"].get("name")):
            pod.update(item)
            if kind == "DELETED":
                pod.update(None)
        if kind == "DELETED":
            self.freed.set()
        return str(item["metadata"]["resourceVersion"])
