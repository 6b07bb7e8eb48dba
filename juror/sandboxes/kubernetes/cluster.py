"""Reach one namespace of a cluster, and tell its passing faults from its refusals and its loss."""

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from kubernetes import client, config
from kubernetes.stream import ws_client
from urllib3.exceptions import HTTPError
from websocket import WebSocketBadStatusException, WebSocketException

from juror.errors import JurorError
from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.kubernetes.spec import CONTAINER, Json
from juror.settings import Settings

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_NETWORK_ERRORS = (OSError, HTTPError, HTTPException, WebSocketException)
_TIMEOUT = (10, 60)
#: Long enough for an API server to restart.
_PAUSES = (0, 0.5, 2, 5, 10, 15)
_KEPT_CONNECTIONS = 64
WATCH_SEC = 20


class Declined(JurorError):
    """The API server's answer to a request that it understood, and will not carry out."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Cluster:
    """Objects are plain JSON: the client's models cost more than the requests do."""

    def __init__(self, settings: Settings) -> None:
        self._config = client.Configuration()
        namespace = _load(self._config, settings.kube_context)
        self._config.connection_pool_maxsize = _KEPT_CONNECTIONS
        self._config.retries = False
        self._client = client.ApiClient(self._config)
        self._core = client.CoreV1Api(self._client)
        self._networking = client.NetworkingV1Api(self._client)
        self.namespace: str = settings.namespace or namespace
        self.address: str = self._config.host

    def version(self) -> str:
        """The first request, so it does not wait for a server that may be the wrong one."""
        try:
            return str(_call(client.VersionApi(self._client).get_code, pauses=(0,))["gitVersion"])
        except JurorError as error:
            raise JurorError(
                f"{self.address}: {error}. Check KUBECONFIG, or choose a cluster with "
                "--kube-context."
            ) from error

    def allows(self, verb: str, resource: str, group: str = "") -> bool:
        kind, _, part = resource.partition("/")
        asked = {"namespace": self.namespace, "verb": verb, "resource": kind, "subresource": part}
        asked["group"] = group
        review = client.AuthorizationV1Api(self._client).create_self_subject_access_review
        return bool(_call(review, {"spec": {"resourceAttributes": asked}})["status"]["allowed"])

    def create(self, pod: Json) -> None:
        _create(self._core.create_namespaced_pod, self.namespace, pod)

    def label(self, name: str, labels: dict[str, str]) -> None:
        patch = {"metadata": {"labels": labels}}
        _unless(404, lambda: _call(self._core.patch_namespaced_pod, name, self.namespace, patch))

    def read(self, name: str) -> Json | None:
        return _unless(404, lambda: _call(self._core.read_namespaced_pod, name, self.namespace))

    def delete(self, name: str, *, force: bool = False) -> None:
        delete, grace = self._core.delete_namespaced_pod, 0 if force else None
        _unless(404, lambda: _call(delete, name, self.namespace, grace_period_seconds=grace))

    def pods(self, selector: str) -> Json:
        listing = partial(_call, self._core.list_namespaced_pod, label_selector=selector)
        return _unless(None, lambda: listing(self.namespace)) or {}

    def changes(self, selector: str, since: str) -> Iterator[Json]:
        """The events of the next ``WATCH_SEC``."""
        response = self._core.list_namespaced_pod(
            self.namespace,
            label_selector=selector,
            resource_version=since,
            watch=True,
            allow_watch_bookmarks=True,
            timeout_seconds=WATCH_SEC,
            _preload_content=False,
            _request_timeout=(10, WATCH_SEC + 10),
        )
        with response:
            yield from map(json.loads, response)

    def quotas(self) -> list[Json] | None:
        """``None``, here and below, if these credentials may not look."""
        return _visible(self._core.list_namespaced_resource_quota, self.namespace)

    def nodes(self) -> list[Json] | None:
        return _visible(self._core.list_node)

    def network_policies(self) -> list[Json] | None:
        return _visible(self._networking.list_namespaced_network_policy, self.namespace)

    def create_policy(self, policy: Json) -> None:
        _create(self._networking.create_namespaced_network_policy, self.namespace, policy)

    def delete_policy(self, name: str) -> None:
        delete = self._networking.delete_namespaced_network_policy
        _unless(404, lambda: _call(delete, name, self.namespace))

    def exec(self, name: str, command: Sequence[str]) -> Any:
        """A WebSocket to a new process. ``kubernetes.stream`` is not safe across threads."""
        query = [("container", CONTAINER), *(("command", word) for word in command)]
        query += [(stream, "true") for stream in ("stdin", "stdout", "stderr")]
        path = f"/api/v1/namespaces/{self.namespace}/pods/{name}/exec?{urlencode(query)}"
        url = ws_client.get_websocket_url(self.address.rstrip("/") + path)
        headers = {it["key"]: it["value"] for it in self._config.auth_settings().values()}
        try:
            return ws_client.create_websocket(self._config, url, headers)
        except WebSocketBadStatusException as error:
            raise Declined(error.status_code, _message(error.resp_body, error)) from error
        except _NETWORK_ERRORS as error:
            raise Declined(0, _message(None, error)) from error


def _load(into: Any, context: str | None) -> str:
    """Take the credentials that kubectl would, and return their namespace."""
    files = os.environ.get("KUBECONFIG") or str(Path("~/.kube/config").expanduser())
    found = any(Path(file).expanduser().is_file() for file in files.split(os.pathsep))
    try:
        if found:
            merged = config.kube_config.KubeConfigMerger(files).config
            loader = config.kube_config.KubeConfigLoader(merged, context, config_base_path=None)
            loader.load_and_set(into)
            return str(loader.current_context["context"].get("namespace") or "default")
        if not (context or os.environ.get("KUBECONFIG")) and _OWN_NAMESPACE.is_file():
            config.load_incluster_config(into)
            return _OWN_NAMESPACE.read_text().strip()
    except Exception as error:  # The loader lets through whatever a malformed file causes.
        # A parser's own message would quote the file, and so its keys.
        cause = error if isinstance(error, config.ConfigException) else "it is not a kubeconfig"
        raise JurorError(f"{files}: {str(cause).rstrip('.')}.") from error
    raise JurorError(f"{files} does not exist. Point KUBECONFIG at your cluster's credentials.")


def _call(
    request: Callable[..., Any], *args: object, pauses: Sequence[float] = _PAUSES, **options: object
) -> Json:
    for pause in pauses:
        time.sleep(pause)
        try:
            response = request(*args, **options, _preload_content=False, _request_timeout=_TIMEOUT)
            answer: Json = json.loads(response.data)
            return answer
        except client.ApiException as error:
            said = _message(error.body, error.reason)
            if error.status == 401:
                raise Fault(ErrorKind.ENGINE_LOST, "the cluster refuses the credentials") from error
            if 400 <= error.status < 500 and error.status != 429:
                raise Declined(error.status, said) from error
        except (*_NETWORK_ERRORS, ValueError) as error:
            said = _message(None, error)
    raise Fault(ErrorKind.ENGINE_LOST, f"the cluster does not answer ({said})")


def _create(request: Callable[..., Any], namespace: str, body: Json) -> None:
    try:
        _call(request, namespace, body)
    except Declined as declined:
        # The name is new, so this is an earlier try whose answer was lost.
        if not str(declined).endswith("already exists"):
            raise


def _unless(status: int | None, request: Callable[[], Json]) -> Json | None:
    """``None`` for this one refusal. After any other, no trial could run."""
    try:
        return request()
    except Declined as declined:
        if declined.status == status:
            return None
        raise Fault(ErrorKind.ENGINE_LOST, f"the cluster refuses: {declined}") from declined


def _visible(request: Callable[..., Any], *args: object) -> list[Json] | None:
    listing = _unless(403, lambda: _call(request, *args))
    return None if listing is None else listing["items"] or []


def _message(body: str | bytes | None, otherwise: object) -> str:
    try:
        return str(json.loads(body or "")["message"])
    except (ValueError, KeyError, TypeError):
        text = body.decode(errors="replace") if isinstance(body, bytes) else body
        return " ".join(str(text or otherwise).split())[:300]
