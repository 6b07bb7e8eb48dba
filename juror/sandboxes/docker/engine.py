"""Reach the Docker engine, and tell its passing faults from its loss."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException

import docker
from docker.errors import APIError, DockerException
from urllib3.exceptions import HTTPError

from juror.errors import JurorError
from juror.outcomes import ErrorKind, Fault

ENGINE_ERRORS = (DockerException, OSError, HTTPError, HTTPException)
_PING_PAUSES = (0, 0.5, 1.5)


def connect() -> docker.APIClient:
    """The engine that the ``docker`` command would use."""
    try:
        api = docker.from_env(timeout=300).api
    except ENGINE_ERRORS as error:
        denied = "Permission denied" in str(error)
        cause = "permission denied; join the docker group" if denied else "start Docker"
        raise JurorError(
            f"no Docker engine answers ({cause}, or point DOCKER_HOST at one)."
        ) from error
    # No proxy applies to a socket, and looking for one is most of what a request costs.
    api.trust_env = not api.base_url.startswith("http+docker://")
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
