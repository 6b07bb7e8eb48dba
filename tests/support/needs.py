"""What some tests need from the machine. Without it they skip, except in CI, where they fail."""

import functools
import os
from pathlib import Path

import docker
import pytest

from juror.errors import JurorError
from juror.models.hub import fetch_model

REPO = Path(__file__).resolve().parents[2]
BASE_IMAGE = "python:3.12-slim"


def need(present, reason):
    if present:
        return
    if os.environ.get("TESTS_MUST_RUN"):
        pytest.fail(f"this test may not be skipped here: {reason}")
    pytest.skip(reason)


def shared(name):
    """A path in the folder of shared test material that CI has beside the checkout."""
    path = REPO.parent / "shared" / name
    need(path.exists(), f"needs ../shared/{name}")
    return path


@functools.cache
def docker_problem():
    try:
        docker.from_env().images.get(BASE_IMAGE)
    except docker.errors.ImageNotFound:
        return f"needs an image: docker pull {BASE_IMAGE}"
    except (docker.errors.DockerException, OSError):
        return "needs a running Docker engine"
    return None


@functools.cache
def _model_problem(name):
    try:
        fetch_model(name)
    except JurorError as error:
        return str(error)
    return None


def model(name="sentence-transformers/all-MiniLM-L6-v2"):
    """The name of a Hugging Face model, once it is on this machine."""
    problem = _model_problem(name)
    need(not problem, problem)
    return name
