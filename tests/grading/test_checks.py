import docx
import pytest

from juror.grading import checks
from juror.grading.grade import grade
from juror.outcomes import Fault
from tests.grading.work import SKILLS, TABLE, call, saved, work
from tests.tasks.folders import skill_text

LOAD = call("read_file", skill_text(), path=f"{SKILLS}/greeting/SKILL.md")
READ = call("shell", TABLE, command=f"cat {SKILLS}/greeting/references/table.md")
TEST = call("exec_command", "ok", cmd="pytest -q")
FILES = {"outputs/note.txt": "475 ml, 475 ml", "notes/a.md": "# A"}


@pytest.mark.parametrize(
    ("check", "holds"),
    [
        ({"type": "contains", "value": "ALL DONE"}, True),
        ({"type": "contains", "value": "475"}, True),
        ({"type": "contains", "value": "475", "target": "last_message"}, False),
        ({"type": "not_contains", "text": "ounces"}, True),
        ({"type": "not_contains", "text": "ml"}, False),
        ({"type": "regex", "pattern": r"(?<n>\d+) ml", "match": "count:2"}, True),
        ({"type": "regex", "pattern": "ml", "match": "count:1"}, False),
        ({"type": "regex", "pattern": "^475", "path": "note.txt"}, True),
        ({"type": "not_contains", "value": "x", "path": "gone.txt"}, False),
        ({"type": "regex", "pattern": r"\.md$", "target": "files", "flags": "m"}, True),
        ({"type": "regex", "pattern": '"cmd":"pytest', "target": "trace"}, True),
        ({"type": "file_exists", "path": "/workspace/**/*.md"}, True),
        ({"type": "file_exists", "path": "recipe.txt"}, False),
        ({"type": "file_exists", "path": "*.txt", "exists": False}, False),
        ({"type": "tool_used", "tool": "Bash", "input_match": "pytest"}, True),
        ({"type": "tool_used", "tool": "Bash", "max": 1}, False),
        ({"type": "tool_not_used", "tool": "Write"}, True),
        ({"type": "tool_order", "before": "Read", "after": "Bash"}, True),
        ({"type": "tool_order", "before": "Bash", "after": "Read"}, False),
        ({"type": "tool_used", "tool": "Skill", "input_match": "plugin:greeting"}, True),
        ({"type": "skill_used", "skill": "other"}, False),
        ({"type": "skill_not_used"}, False),
        ({"type": "not_skill_used", "value": "greet"}, True),
        ({"type": "not_skill_used", "value": "skill"}, True),
        ({"type": "not_skill_used", "value": "my-plugin:Greeting"}, False),
        ({"type": "skill_used", "pattern": "^greet"}, True),
        ({"type": "skill_used", "max": 0}, False),
        ({"type": "skill_used", "expected": True}, True),
        ({"type": "tool_used", "tool": "Skill", "value": "greet"}, False),
        ({"type": "tool_used", "tool": "Bash", "match": "not_contains"}, False),
        ({"type": "contains", "value": "ml", "max": 0}, False),
        ({"type": "contains", "value": "ml", "min": 3}, False),
        ({"type": "file_not_exists", "path": "*.txt", "exists": False}, False),
    ],
)
def test_code_decides_typed_checks_with_no_model(check, holds):
    done = work({"assertions": [check]}, FILES, [LOAD, READ, TEST], before={"recipe.txt": "ounces"})
    result = grade(None, done)
    assert (result.rewards["reward"], result.graded_by) == (holds, "code")


def test_loading_the_skill_is_shown_and_earns_no_arm_anything():
    case = {
        "must_have": ["done", "475"],
        "should_trigger": True,
        "expected_references": ["table.md"],
    }
    used, without = (
        grade(None, work(case, calls=[LOAD, READ])),
        grade(None, work(case, with_skill=False)),
    )
    assert used.rewards == without.rewards == {"reward": 0.5}
    assert [(each.name, each.status) for each in used.tests[2:]] == [
        ("The skill is loaded (not scored)", "passed"),
        ("table.md is used (not scored)", "passed"),
    ]
    assert {each.status for each in without.tests[2:]} == {"failed"}


def test_weights_set_the_shares():
    listed = [
        {"type": "contains", "value": word, "weight": n} for word, n in (("done", 3), ("x", 1))
    ]
    assert grade(None, work({"assertions": listed})).rewards["reward"] == 0.75


def test_a_documents_text_is_searched():
    (letter := docx.Document()).add_paragraph("Dear Ada")
    assert (
        grade(None, work({"must_have": ["Ada"]}, {"a.docx": saved(letter)})).rewards["reward"] == 1
    )


@pytest.mark.parametrize(
    "checks",
    [
        {"assertions": [{"type": "not_contains", "value": "secret", "path": "big.log"}]},
        {"must_not_have": ["secret"]},
        {"must_have": ["secret"]},
    ],
)
def test_a_file_that_was_too_large_to_fetch_gives_no_false_grade(checks):
    with pytest.raises(Fault, match="too large"):
        grade(None, work(checks, {"big.log": None}))


def test_a_large_file_is_no_obstacle_where_it_cannot_change_the_grade():
    found = work({"must_have": ["Ada"]}, {"big.log": None, "note.txt": b"Ada"})
    assert grade(None, found).rewards["reward"] == 1
    picture = work({"must_not_have": ["secret"]}, {"big.png": None})
    assert grade(None, picture).rewards["reward"] == 1


def test_a_pattern_that_never_ends_is_a_fault(monkeypatch):
    monkeypatch.setattr(checks, "_MATCH_SEC", 0.05)
    case = {"assertions": [{"type": "regex", "pattern": r"(a|aa)+\1\1$"}]}
    with pytest.raises(Fault, match="simpler"):
        grade(None, work(case, answer="a" * 3000 + "!"))
