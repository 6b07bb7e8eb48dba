from pathlib import Path

import pytest

from juror.quality.spec import check_format
from juror.skills.load import load_skill
from tests.support.studies import write_files

GOOD = "name: pdf-forms\ndescription: Fill PDF forms.\n"


def check(head, folder="pdf-forms", body="Fill it.\n", file="SKILL.md"):
    text = body if head is None else f"---\n{head}---\n{body}"
    return check_format(load_skill(write_files(Path(folder), {file: text})))


def broken(validity):
    return [(each.rule, each.line) for each in validity.violations]


@pytest.mark.parametrize(
    "extra",
    [
        "",
        "license: MIT\ncompatibility: Needs git\nallowed-tools: Bash(git:*) Read\n",
        "metadata:\n  version: 1.0\n  updated: 2031-01-01\n",
        "allowed-tools:\n  - Read\n",
        'license: "See\nname: below"\n',
    ],
)
def test_what_the_specification_allows_scores_one(extra):
    validity = check(GOOD + extra)
    assert (validity.score, validity.violations, validity.advice) == (1, (), ())


@pytest.mark.parametrize(
    "name", ["PDF", "-pdf", "pdf-", "pdf--forms", "pdf_forms", "a b", "a" * 65]
)
def test_a_malformed_name_breaks_one_rule(name):
    validity = check(f"name: {name}\ndescription: Fill.\n", folder=name)
    assert (broken(validity), validity.score) == ([("name-form", 2)], 0.9)


@pytest.mark.parametrize("name", ["a" * 64, "3d-scan", "表单", "café"])
def test_names_of_any_script_up_to_the_limit_are_valid(name):
    assert check(f"name: {name}\ndescription: {'x' * 1024}\n", folder=name).score == 1


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("name: other\ndescription: Fill.\n", ("name-folder", 2)),
        ("description: Fill.\n", ("name", 1)),
        ("name: pdf-forms\ndescription:\n", ("description", 3)),
        ("name: pdf-forms\ndescription: [to do]\n", ("description", 3)),
        (f"name: pdf-forms\ndescription: {'x' * 1025}\n", ("description-length", 3)),
        ("name: pdf-forms\ndescription: Use when: always\n", ("yaml", 3)),
        ("Name: pdf-forms\ndescription: Fill.\n", ("yaml", 2)),
        (GOOD + "description: Again.\n", ("yaml", 4)),
        (GOOD + f"compatibility: {'x' * 501}\n", ("optional-fields", 4)),
        (GOOD + "metadata:\n  tags: [a, b]\n", ("optional-fields", 4)),
        (GOOD + "license:\n  kind: MIT\n", ("optional-fields", 4)),
        (GOOD + "allowed-tools:\n  Read: yes\n", ("optional-fields", 4)),
    ],
)
def test_a_violation_names_its_rule_and_line(head, expected):
    assert broken(check(head)) == [expected]


def test_the_file_needs_its_exact_name_and_a_body():
    assert broken(check(GOOD, file="skill.md", body="\n")) == [("file-name", 1), ("body", 5)]


def test_leaving_something_out_never_scores_above_getting_it_wrong():
    wrong = check("name: Bad Name\ndescription: Fill.\n").score
    assert check(None).score < check("description: Fill.\n").score < wrong


@pytest.mark.parametrize(("value", "lines"), [("Fix issue #12.", [3]), ('"Fix #12." # ok', [])])
def test_a_description_that_a_comment_cuts_short_gets_advice(value, lines):
    assert [each.line for each in check(f"name: pdf-forms\ndescription: {value}\n").advice] == lines


def test_other_fields_and_great_length_are_advice_only():
    validity = check(GOOD + "version: 2\n", body="Fill it.\n" * 600)
    assert validity.score == 1
    assert [each.line for each in validity.advice] == [4, 501]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_valid(encoding):
    saved = f"---\n{GOOD}---\nFill it.\n".replace("\n", "\r\n").encode(encoding)
    assert check_format(load_skill(write_files(Path("pdf-forms"), {"SKILL.md": saved}))).score == 1
