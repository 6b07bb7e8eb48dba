"""Reach the Docker engine, and tell its passing faults from its loss."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException

import docker
from docker.constants import DEFAULT_DOCKER_API_VERSION
from docker.errors import APIError, DockerException
from requests.utils import get_environ_proxies
from urllib3.exceptions import HTTPError

from juror.errors import JurorError
from juror.outcomes import ErrorKind, Fault

ENGINE_ERRORS = (DockerException, OSError, HTTPError, HTTPException)
_PING_PAUSES = (0, 0.5, 1.5)
_NO_SSH = (
    "juror does not reach a Docker engine over ssh://. Forward its socket with `ssh -N -L "
    "/tmp/engine.sock:/var/run/docker.sock HOST` and set DOCKER_HOST=unix:///tmp/engine.sock, or "
    "use tcp:// with TLS."
)


def connect() -> docker.APIClient:
    """The engine that the ``docker`` command would use."""
    address = os.environ.get("DOCKER_HOST", "")
    try:
        address = address or _context_address()
        if address.startswith("ssh://"):
            raise JurorError(_NO_SSH)
        return _client(_client(DEFAULT_DOCKER_API_VERSION).version(api_version=False)["ApiVersion"])
    except (*ENGINE_ERRORS, KeyError) as error:
        if address.startswith(("tcp://", "http://", "https://")):
            raise JurorError(
                f"no Docker engine answers at {address}: {reason(error)}. Check DOCKER_HOST, and "
                "for TLS, DOCKER_TLS_VERIFY and DOCKER_CERT_PATH."
            ) from error
        denied = "Permission denied" in str(error)
        cause = "permission denied; join the docker group" if denied else "start Docker"
        raise JurorError(
            f"no Docker engine answers ({cause}, or point DOCKER_HOST at one)."
        ) from error


def is_remote(api: docker.APIClient) -> bool:
    return not api.base_url.startswith("http+docker://")


def _context_address() -> str:
    context = docker.ContextAPI.get_context(os.environ.get("DOCKER_CONTEXT"))
    return (context and context.Host) or ""


def _client(version: str) -> docker.APIClient:
    api = docker.from_env(timeout=300, version=version).api
    # Looking for a proxy is most of what a request costs, and REQUESTS_CA_BUNDLE would take the
    # place of the engine's own authority.
    api.trust_env = False
    if is_remote(api):
        api.proxies = get_environ_proxies(api.base_url)
    return api


def reason(error: Exception) -> str:
    return str(error.explanation if isinstance(error, APIError) else error).strip()[:400]


def check_disk(said: str) -> None:
    if "no space left on device" in said.lower():
        raise Fault(ErrorKind.DISK_FULL, f"the engine's disk is full: {said}")


@contextmanager
def engine_faults(api: docker.APIClient) -> Iterator[None]:
    """Turn whatever the SDK raises into a fault of the right kind."""
    try:
        yield
    except ENGINE_ERRORS as error:
        said = reason(error)
        check_disk(said)
        if not _answers(api):
            raise Fault(ErrorKind.ENGINE_LOST, "the Docker engine no longer answers") from error
        raise Fault(ErrorKind.ENGINE, f"Docker: {said}") from error


def _answers(api: docker.APIClient) -> bool:
    for pause in _PING_PAUSES:
        time.sleep(pause)
        try:
            return bool(api.ping())
        except ENGINE_ERRORS:
            continue
    return False
