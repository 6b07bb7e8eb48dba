"""A Docker engine behind DOCKER_HOST."""

import os
import shutil
import ssl
import subprocess

import certifi
import pytest

from juror.sandboxes.registry import open_backend
from juror.sandboxes.shell import Shell
from juror.settings import Settings
from juror.tasks.load import load_task
from tests.support.cli import juror
from tests.support.engine_proxy import EngineProxy
from tests.support.needs import need
from tests.support.studies import outcomes, run, write_task


@pytest.fixture
def remote(tmp_path, monkeypatch):
    """One throwaway certificate serves as authority, server and client."""
    need(shutil.which("openssl"), "needs openssl")
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=engine"
    address = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert]
    subprocess.run([*make.split(), *address], check=True, capture_output=True)
    shutil.copy(cert, tmp_path / "ca.pem")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=cert)
    tls.load_cert_chain(cert, key)
    tls.verify_mode = ssl.CERT_REQUIRED
    with EngineProxy(tls) as proxy:
        monkeypatch.setenv("DOCKER_HOST", proxy.url)
        monkeypatch.setenv("DOCKER_TLS_VERIFY", "1")
        monkeypatch.setenv("DOCKER_CERT_PATH", str(tmp_path))
        # As behind a company's proxy. It must not take the place of the engine's authority.
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", certifi.where())
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield proxy


@pytest.mark.docker
def test_a_run_works_over_tls(remote):
    run(write_task("task"))
    assert outcomes() == {"source": "passed"}


@pytest.mark.docker
def test_bytes_pass_both_ways_at_once_over_tls(remote):
    backend, data = open_backend(Settings()), os.urandom(5_000_000)
    with backend.start(backend.build(load_task(write_task("task"))), owner="tls") as sandbox:
        assert Shell(sandbox).run("cat", stdin=data, limit=2 * len(data)).data == data


@pytest.mark.docker
def test_a_task_that_needs_a_folder_of_this_machine_is_refused(remote, tmp_path):
    compose = f"services:\n  main:\n    volumes: ['{tmp_path}/data:/data']\n"
    task = write_task("task", files={"environment/docker-compose.yaml": compose})
    refused = run(task, "--allow-mount", tmp_path, expect=2)
    assert "which a remote engine does not have" in refused.err


@pytest.mark.docker
def test_a_missing_certificate_is_named_as_the_likely_cause(remote, monkeypatch):
    monkeypatch.delenv("DOCKER_TLS_VERIFY")
    monkeypatch.delenv("DOCKER_CERT_PATH")
    said = juror("run", "--agent", "nop", expect=2).err
    assert remote.url in said
    assert "DOCKER_CERT_PATH" in said


def test_ssh_is_refused_with_the_way_round(monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", "ssh://someone@engine.invalid")
    assert "ssh -N -L" in juror("run", "--agent", "nop", expect=2).err
