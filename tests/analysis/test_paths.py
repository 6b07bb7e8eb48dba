"""Skill folders as other agents and other systems name them, found from the log alone."""

import pytest

from tests.analysis.making import bash, call, reached, says, trial_of

WINDOWS = r"C:\Users\Jane Doe\.claude\skills\ledger"
GUIDE = rf"{WINDOWS}\references\rounding.md"
READ = ["read references/rounding.md"]


@pytest.mark.parametrize(
    "folder",
    [
        "/root/.config/opencode/skills/ledger",
        "/root/.config/opencode/skill/ledger",
        "/root/.gemini/antigravity-cli/skills/ledger",
        "/root/.claude/plugins/cache/finance/1.0/skills/ledger",
        "/Users/Jane Doe/My Project/.claude/skills/ledger",
        "/root/.claude/skills/close the books",
        "/root/.claude/skills/next.js",
    ],
)
def test_a_reference_is_known_by_its_path(folder):
    guide = f"{folder}/references/rounding.md"
    trial = trial_of(call("read", "text", filePath=guide), bash(f'cat "{guide}"'))
    assert reached(trial) == READ * 2
    assert trial.accesses[0].resource.skill == folder.rpartition("/")[2]


@pytest.mark.parametrize(
    "first",
    [
        call("Read", "text", file_path="/srv/our tools/ledger/SKILL.md"),
        says("Base directory for this skill: /srv/our tools/ledger", "user"),
        call(
            "skill", "Base directory for this skill: file:///srv/our%20tools/ledger", name="ledger"
        ),
    ],
)
def test_a_skill_in_any_folder_is_known_once_its_root_is(first):
    step = call("Read", "text", file_path="/srv/our tools/ledger/references/rounding.md")
    assert reached(trial_of(first, step))[1:] == READ


@pytest.mark.parametrize(
    "step",
    [
        call("Read", "text", file_path=GUIDE),
        call("Read", "text", file_path=GUIDE.replace("\\", "/")),
        call("Read", "text", file_path=r".claude\skills\ledger\references\rounding.md"),
        bash(f'cat "{GUIDE}"'),
        bash(f'cd "{WINDOWS}" && cat references/rounding.md'),
        bash('cat "/c/Users/Jane Doe/.claude/skills/ledger/references/rounding.md"'),
        call("PowerShell", "text", command=f"Get-Content -Raw '{GUIDE}'"),
        call("PowerShell", "text", command=r"gc ~\.claude\skills\ledger\references\rounding.md"),
        call("shell", "text", command=["powershell.exe", "-Command", f"Get-Content '{GUIDE}'"]),
    ],
)
def test_windows_paths_are_followed(step):
    assert reached(trial_of(step, workdir=r"C:\Users\Jane Doe\project")) == READ


def test_a_windows_activation_and_its_body_are_one_access():
    body = says(f"Base directory for this skill: {WINDOWS}\n\n# Ledger", "user")
    run = bash(rf'python.exe "{WINDOWS}\scripts\total.py"')
    trial = trial_of(call("Skill", "Launching", skill="ledger"), body, run)
    assert reached(trial) == ["activate SKILL.md", "execute scripts/total.py"]
    assert trial.accesses[0].text.endswith("# Ledger")


def test_a_librarys_skills_folder_under_a_hidden_one_is_no_skill():
    assert trial_of(bash("cat /app/.venv/lib/skills/magic/fire.py")).accesses == []
