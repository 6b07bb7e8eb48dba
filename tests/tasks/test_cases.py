"""Small tasks, each of a kind that is met in public suites, run from start to end."""

import json
from pathlib import Path

import pytest

from tests.support.cli import juror
from tests.support.studies import outcomes, results, rows, run

pytestmark = pytest.mark.docker
CASES = Path(__file__).with_name("cases")


@pytest.mark.parametrize("name", ["targetarch", "unused-stage", "user-workdir"])
@pytest.mark.slow
def test_a_task_written_for_buildkit_passes_with_the_classic_builder(name, monkeypatch):
    """``tests/sandboxes/test_builds.py`` compares the two builders on the same things."""
    monkeypatch.setenv("DOCKER_BUILDKIT", "0")
    run(CASES / name)
    assert outcomes() == {"source": "passed"}


def test_a_task_with_several_rewards_asks_which_one_counts_and_stores_all():
    stopped = run(CASES / "multi-reward", "--concurrency", 1, trials=2, expect=2)
    assert "--reward NAME" in stopped.err
    assert len(rows("SELECT * FROM attempts")) == 1
    juror("run", "--resume", "--reward", "right")
    assert [(t["outcome"], t["attempts"]) for t in results()] == [("passed", 1)] * 2
    stored = [json.loads(row["rewards"]) for row in rows("SELECT rewards FROM attempts")]
    assert stored == [{"right": 1, "fast": 1}] * 2


def test_a_verifier_that_cannot_download_its_data_gives_an_error():
    run(CASES / "verifier-download", "--retries", 0)
    [attempt] = rows("SELECT outcome, error_kind, error FROM attempts")
    assert (attempt["outcome"], attempt["error_kind"]) == ("error", "verifier_install")
    assert "could not fetch its own data" in attempt["error"]
