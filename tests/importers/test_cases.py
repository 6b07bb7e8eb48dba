"""Each folder of ``cases/`` stands for a way in which real jobs and logs differ from the ideal."""

from pathlib import Path

import pytest

from tests.importers.sources import accesses, imported, rows, trials

CASES = Path(__file__).with_name("cases")
ACTIVATED = ("activate", "units/SKILL.md")
READ_TABLE = ("read", "units/references/table.md")


@pytest.mark.parametrize(
    ("case", "kind"), [("provider-fault", "credentials"), ("verifier-install", "verifier_install")]
)
def test_a_reward_of_0_that_is_not_the_agents_doing_is_an_error(case, kind):
    imported(CASES / case)
    assert trials("outcome, reward, error_kind") == [("error", None, kind)]


@pytest.mark.parametrize("skills", [[], ["--skills", CASES / "skills"]], ids=["alone", "skills"])
@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("benchflow-skill-calls", [ACTIVATED]),
        ("opencode-folder", [ACTIVATED, READ_TABLE]),
        ("terminus-episodes", [ACTIVATED]),
        ("codex-replayed-history", [("read", "units/SKILL.md")]),
        ("claude-branch", [READ_TABLE, READ_TABLE]),
    ],
)
def test_accesses_are_found_once(case, expected, skills):
    imported(CASES / case, *skills)
    assert accesses() == expected


def test_a_windows_path_is_read():
    imported(CASES / "windows-paths")
    assert accesses() == [("read", "pdf/SKILL.md")]


@pytest.mark.parametrize(
    ("case", "tokens"), [("codex-replayed-history", 1400), ("claude-branch", 2000)]
)
def test_copied_history_is_not_paid_for_again(case, tokens):
    imported(CASES / case)
    assert rows("SELECT count(*), sum(tokens_in) FROM trial_results") == [(1, tokens)]
