from pathlib import Path

import pytest

from tests.support.cli import juror
from tests.support.scores import write_skill

pytestmark = pytest.mark.usefixtures("base_install")
GUIDE = "# Guide\n\nRound to cents.\n"


def defects(body, files=None):
    write_skill("bills", body, files=files)
    (found,) = juror("score", "bills", "--json").json()
    return [(each["rule"], each["path"], each["line"]) for each in found["defects"]]


@pytest.mark.parametrize(
    "text",
    [
        "Read [the guide](guide.md).",
        "Run [it](scripts/bill.py#L3).",
        "![A chart](assets/chart.png)",
        "See `references/guide.md`.",
        "- **`references/guide.md`**: the rules",
        "Read {baseDir}/references/guide.md first.",
    ],
)
def test_a_pointer_to_a_missing_file_is_found_with_its_line(text):
    assert defects(f"# Bills\n\n{text}\n") == [("missing-file", "SKILL.md", 7)]


@pytest.mark.parametrize(
    "text",
    [
        "See [the site](https://example.com/guide.md), [this](#bills) and [a source](url).",
        "```\nSee [the guide](guide.md).\n```",
        "Read the project's CONTRIBUTING.md, and see `docs/design.md`.",
        "See [the other skill](../other/SKILL.md) and [the form](.github/form.md).",
        "Follow `references/guide.md` in the payroll skill.",
        "Long skills split their text, for example: see `references/finance.md`.",
        "When a style guide is available, see `references/style.md`.",
        "## Report template\n\n### Parts\n\n[The part](part-name.md)",
        "Link to [each page](pages/{name}.md).",
    ],
)
def test_what_may_be_meant_otherwise_is_not_reported(text):
    assert defects(f"# Bills\n\n{text}\n") == []


def test_a_link_into_the_wrong_folder_is_dead():
    found = defects("Read [the guide](references/guide.md).", {"scripts/guide.md": "Rules."})
    assert [rule for rule, *_ in found] == ["missing-file"]


@pytest.mark.parametrize(
    "text", ["[It](references/my%20guide.md)", "Read all files in references."]
)
def test_an_encoded_link_and_a_bare_folder_lead_to_a_reference(text):
    assert defects(text, {"references/my guide.md": "Rules."}) == []


def test_each_address_in_the_wrong_letter_case_is_reported_once():
    body = "For more, see REFERENCE.md.\nTo fill a form, read FORMS.md.\n\nAgain, see FORMS.md.\n"
    found = defects(body, {"reference.md": GUIDE, "forms.md": GUIDE})
    assert found == [("letter-case", "SKILL.md", 5), ("letter-case", "SKILL.md", 6)]
    assert "line 6: points to FORMS.md, but the file is forms.md." in juror("score", "bills").out


def test_the_case_of_a_folder_counts_and_a_users_file_of_the_same_name_does_not():
    files = {"scripts/bill.py": "", "agents.md": GUIDE}
    body = "Run [it](Scripts/bill.py).\n\nKeep the project's AGENTS.md short.\n"
    assert defects(body, files) == [("letter-case", "SKILL.md", 5)]


def test_references_that_lead_only_to_each_other_are_unreachable():
    files = {
        "references/first.md": "Then read [the second](second.md) and [more](more.md).",
        "references/second.md": GUIDE,
        "references/old.md": "See older.md.",
        "references/older.md": "See old.md.",
    }
    assert defects("See references/first.md.\n", files) == [
        ("missing-file", "references/first.md", 1),
        ("unreferenced", "references/old.md", None),
        ("unreferenced", "references/older.md", None),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "```\ncat references/late-fees.md\n```",
        "Apply the rule late-fees.",
        "Pick a file in `references/`.",
        "Open references/<topic>.md.",
        "Look in the references folder.",
        "Start from index.txt.",
    ],
)
def test_any_way_of_leading_to_a_reference_counts(text):
    files = {"references/late-fees.md": GUIDE, "index.txt": "late-fees.md"}
    assert defects(text, files) == []
    assert defects("Nothing.", files) == [("unreferenced", "references/late-fees.md", None)]


def test_files_for_people_private_files_and_inner_skills_need_no_pointer():
    write_skill("bills/inner", "Hello.")
    names = ("README.md", "SPEC.md", "assets/letter.md", "evals/case.md", ".env.md")
    write_skill("bills", "Nothing.", files=dict.fromkeys(names, GUIDE))
    assert [each["defects"] for each in juror("score", "bills", "--json").json()] == [[], []]


def test_defects_fail_a_check_only_if_it_asks():
    write_skill("skills/sound", "Nothing.")
    write_skill("skills/broken", "Read [the guide](guide.md).")
    assert "1 defect in 1 skill." in juror("score", "skills", "--strict").out
    out = juror("score", "skills", "--fail-on-defects", expect=1).out
    assert "skills/broken: it has 1 defect." in out
    assert "Failed: 1 of 2 skills fell short. Each needs no defects." in out
    juror("score", "skills/sound", "--fail-on-defects")


def test_a_skill_whose_files_cannot_be_checked_has_nulls_and_does_not_pass():
    write_skill("skills/real", "Nothing.")
    Path("skills/alias").mkdir()
    Path("skills/alias/SKILL.md").symlink_to("../real/SKILL.md")
    result = juror("score", "skills", "--fail-on-defects", "--json", expect=1)
    assert [(each["defects"], bool(each["parts"])) for each in result.json()] == [
        (None, False),
        ([], True),
    ]
    assert "skills/alias: its files could not be checked." in result.err


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_each_section_and_reference_has_its_tokens(start, newline):
    body = f"# Bills\n\nSee guide.md\n\n## Rules\n\n{'x' * 390}\n"
    entry = write_skill("bills", body, files={"guide.md": "y" * 80}) / "SKILL.md"
    entry.write_text(start + entry.read_text(), newline=newline)
    assert juror("score", "bills", "--json").json()[0]["parts"] == [
        {"path": "SKILL.md", "heading": "Bills", "tokens": 6},
        {"path": "SKILL.md", "heading": "Rules", "tokens": 100},
        {"path": "guide.md", "heading": None, "tokens": 20},
    ]
    out = juror("score", "bills").out
    assert "Tokens: about 106 in SKILL.md, and 20 in references and helpers." in out
    assert " 100  Rules\n" in out
