import pytest


@pytest.fixture(autouse=True)
def _no_step_summary(monkeypatch):
    """On GitHub, a test's gate must not write into the real job's summary."""
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
