"""Aliases hide the layout, keep a file recognisable, and leave all other words alone."""

import json
from pathlib import Path

import pytest

from juror.analysis.judge.blinding import BlindedTrial
from tests.analysis.making import FILES, HOME, SHELF, bash, call, says, trial_of, write_skills
from tests.support.cli import juror

CASE = Path(__file__).with_name("cases") / "blinding"
MORE = {"scripts/docx.py": "X = 1\n", "scripts/run": "true\n", "lib/chart.js": "1\n"}
MORE |= {"assets/Price list (2024).csv": "a,b\n"}
IMPORT = bash(f"cd {HOME}/scripts && python3 -c 'import total'")


@pytest.fixture
def skills(tmp_path):
    return write_skills(tmp_path / "skills", FILES | MORE)


def blinded(*steps, skills):
    trial = trial_of(*steps, says("Done."), skills=skills)
    view = BlindedTrial(trial)
    return view, [view.case(access)[0] for access in filter(trial.assessable, trial.accesses)]


def test_a_helper_has_one_alias_whether_it_is_missed_run_or_imported():
    juror("import", CASE / "logs", "--skills", CASE / "skills")
    assert "does not hold the task" in juror("judge", "export", "cases.jsonl").err
    text = Path("cases.jsonl").read_text()
    cases = list(map(json.loads, text.splitlines()))
    assert sorted(case["kind"] for case in cases) == ["execute", "import"]
    (alias,) = {case["resource"] for case in cases}
    for case in cases:
        assert [step["agent"] for step in case["steps"]] == [
            f"Bash: cd resource && python3 {alias}",
            f"Bash: cd {SHELF}/tool && python3 {alias}",
            f'Bash: cd {SHELF}/tool/scripts && python3 -c "import {alias}"',
            "Kept for future reference.",
        ]
    assert "fill" not in text and "references" not in text


@pytest.mark.parametrize(
    ("written", "hidden"),
    [
        ("See references/rounding.md.", "See <references/rounding.md>."),
        ("[AUDIT.md](./SKILL.md#x)", "[<references/audit.md>](<SKILL.md>#x)"),
        (r"C:\Users\a\skills\ledger\references\audit.md", "<references/audit.md>"),
        (r'print("audit.md\nDone")', r'print("<references/audit.md>\nDone")'),
        ("python {baseDir}/scripts/total.py", "python <scripts/total.py>"),
        ("python /tmp/copy/scripts/total.py", "python <scripts/total.py>"),
        (f"cat '{HOME}/assets/Price list (2024).csv'", "cat '<assets/Price list (2024).csv>'"),
        ("from total import add_up", "from <scripts/total.py> import add_up"),
        ("from scripts.total import add_up", "from <scripts/total.py> import add_up"),
        ("from scripts import total as t", "from scripts import <scripts/total.py> as t"),
        (
            "import total\ntotal.add_up(x)",
            "import <scripts/total.py>\n<scripts/total.py>.add_up(x)",
        ),
        ("python3 -m scripts.total", "python3 -m <scripts/total.py>"),
        ("cat references/*.md; ls -l references", "cat resource; ls -l resource"),
        ("SKILL.md\nreferences\nscripts", "<SKILL.md>\nresource\nscripts"),
        (f"cat {HOME}/references/missing.md", "cat resource"),
    ],
)
def test_every_way_to_name_a_file_gives_its_alias(written, hidden, skills):
    view, _ = blinded(IMPORT, skills=skills)
    for path in FILES | MORE:
        hidden = hidden.replace(f"<{path}>", view.aliases.of(("ledger", path)))
    assert view.aliases.hide(written) == hidden


@pytest.mark.parametrize(
    "text",
    [
        "Kept for future reference.",
        "Check all cross references\nand the cell references.",
        "Compare each reference/hypothesis pair, and find references to it.",
        "See https://example.org/docs/reference/api and /data/reference/genome.fa.",
        "The total is in. Let it run. We import total sales.",
        "from docx import Document",
        "python3 /app/total.py > /app/audit.md",
    ],
)
def test_other_words_are_left_alone(text, skills):
    assert blinded(IMPORT, skills=skills)[0].aliases.hide(text) == text


def test_the_agents_own_file_of_the_same_name_is_not_taken_for_the_skills(skills):
    own = [call("Write", file_path="/app/total.py", content="pass"), bash("python3 total.py")]
    _, (case,) = blinded(*own, bash(f"cd {HOME}/scripts && python3 total.py"), skills=skills)
    assert case.steps[1].agent == "Bash: python3 total.py"
    assert case.steps[2].agent.endswith(f"python3 {case.resource}")


def test_files_of_one_name_in_two_skills_keep_their_own_aliases(skills):
    (write_skills(skills / "more") / "ledger").rename(skills / "payroll")
    steps = [
        bash(f"cd {SHELF}/{name} && python3 scripts/total.py") for name in ("ledger", "payroll")
    ]
    _, cases = blinded(*steps, skills=skills)
    assert cases[0].resource != cases[1].resource
    for case, step in zip(cases, cases[0].steps, strict=False):
        assert step.agent.endswith(case.resource)


@pytest.mark.parametrize(
    "step",
    [
        call("Skill", "Launching skill: ledger", skill="ledger"),
        bash(f"cat {HOME}/references/a*.md", FILES["references/audit.md"]),
        bash(f"for f in {HOME}/scripts/t*.py; do python3 $f; done"),
        bash(f"cd {HOME} && node -e \"require('./lib/chart')\""),
    ],
)
def test_the_step_of_an_access_always_shows_its_alias(step, skills):
    _, (case,) = blinded(step, skills=skills)
    assert case.resource in case.steps[0].agent + case.steps[0].result
