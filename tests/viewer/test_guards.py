"""Whom the viewer answers, what it serves, and how it starts and ends."""

import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from juror.store.tables.runs import Attempt, Variant
from juror.viewer.server import listen
from tests.analysis.making import HOME, bash, trajectory
from tests.report.html.reading import packs
from tests.support.cli import juror
from tests.support.studies import rows, write_files
from tests.viewer.reading import add_ledger_trial, forms, ledger_run

PAGES = ("/", "/study?id=r", "/report?run=r", "/trial?id=1", "/trial?id=1&matched=1")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "localhost.example", "Origin": "http://localhost.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_can_neither_read_nor_review(viewer, headers):
    ledger_run()
    answer = {"item": forms(viewer, 1, "grade")[0]["data-item"], "given": "passed"}
    responses = [viewer.get(path, headers=headers) for path in PAGES]
    responses.append(
        viewer.post("/review?id=1", json=answer | {"label": "failed"}, headers=headers)
    )
    assert {each.status_code for each in responses} == {403}
    assert rows("SELECT * FROM reviews") == []


def test_a_review_must_name_its_origin_and_a_forwarded_port_is_answered(viewer):
    ledger_run()
    del viewer.headers["Origin"]
    assert viewer.post("/review?id=1", json={}).status_code == 403
    assert viewer.get("/", headers={"Host": "localhost:9000"}).status_code == 200


def test_no_answer_can_be_framed_or_run_a_script_but_its_own(viewer):
    ledger_run()
    responses = [viewer.get(path) for path in (*PAGES, "/nothing")]
    responses += [viewer.post("/review"), viewer.get("/", headers={"Host": "other.example"})]
    for headers in (each.headers for each in responses):
        policy = headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and ("script-src 'sha256-" in policy or "sandbox" in policy)
        assert headers["x-content-type-options"] == "nosniff"
        assert "access-control-allow-origin" not in headers


@pytest.mark.parametrize("path", ["/juror.db", "/runs/juror.db", "/%2e%2e/juror.toml", "/r/pd-1/"])
def test_no_address_names_a_file(viewer, path):
    ledger_run()
    assert viewer.get(path).status_code == 404


@pytest.mark.parametrize("way", ["parent", "absolute", "linked folder", "linked files"])
def test_a_database_from_elsewhere_cannot_show_what_lies_outside_its_folder(viewer, way):
    run = ledger_run(trials=0, conditions=["flat", "pd"])
    log = trajectory(bash(f"cat {HOME}/references/PRIVATE.md", "PRIVATE"), bash("ls"))
    files = {"trajectory.json": log.model_dump_json(), "verifier/files/outputs/a.txt": "PRIVATE"}
    files["verifier/output.txt"] = "PRIVATE"
    outside = write_files("outside", files | {"ledger/SKILL.md": "PRIVATE"}).resolve()
    path = {"parent": "../outside", "absolute": str(outside)}.get(way, "linked")
    if way == "linked folder":
        Path("runs/linked").symlink_to(outside)
    for name in (*files, "ledger/SKILL.md") if way == "linked files" else ():
        Path("runs/linked", name).parent.mkdir(parents=True, exist_ok=True)
        Path("runs/linked", name).symlink_to(outside / name)
    own = add_ledger_trial(run, graded_by="code")
    (own / "verifier").symlink_to(outside / "verifier")
    with run.store.writing() as session:
        place = {"run_id": "r", "task": "t", "condition": "flat"}
        result = {"repeat": 1, "outcome": "passed", "reward": 1, "graded_by": "code"}
        session.add(Attempt(**place, **result, artifacts=path))
        session.add(Attempt(**place, repeat=2, outcome="failed", reward=0, artifacts=path))
        session.add(Variant(**place, path=path, evidence_path=path))

    responses = [viewer.get(each) for each in (*PAGES, "/trial?id=2", "/trial?id=3")]
    assert {each.status_code for each in responses} == {200}
    shown = "".join(each.text + "".join(packs(each.text).values()) for each in responses)
    assert "minor-digits" in shown and "cannot be read" in shown and "PRIVATE" not in shown


def test_a_busy_port_and_a_foreign_file_are_named():
    with listen(0) as taken:
        host, port = taken.getsockname()
        assert host == "127.0.0.1"
        assert f"port {port} is in use" in juror("view", "--port", port, "--no-open", expect=2).err
    Path("notes.txt").write_text("These are notes, and no database.")
    assert "not a juror database" in juror("view", "--db", "notes.txt", "--no-open", expect=2).err


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_the_command_prints_its_address_and_ends_cleanly(number):
    with subprocess.Popen(
        [sys.executable, "-m", "juror", "view", "--port", "0", "--no-open"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        try:
            with httpx.Client(trust_env=False, timeout=60) as client:
                assert "No database yet" in client.get(process.stdout.readline().strip()).text
                process.send_signal(number)
                _, said = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, len(said.splitlines())) == (0, 1), said
    assert list(Path().iterdir()) == []
