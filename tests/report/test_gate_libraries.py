from pathlib import Path

import pytest

from juror.store.tables.runs import RunTask
from juror.tasks.trigger import SHOULD, SHOULD_NOT
from tests.support.cli import juror
from tests.support.synthetic import marked_run

ALL, NONE = "1" * 20, "0" * 20


def stored(marks, tasks, run_id="marked"):
    """``tasks`` maps each task to its fields in ``RunTask``."""
    with marked_run(marks, run_id=run_id).writing() as session:
        session.add_all(RunTask(run_id=run_id, task=name, **it) for name, it in tasks.items())


def gate(*flags, expect):
    return juror("gate", "--margin", 0.2, "--these-tasks", "--json", *flags, expect=expect).json()


def statuses(document):
    return {each["skill"]: each["status"] for each in document["checks"]}


@pytest.mark.parametrize("category", ["b", None], ids=["no image", "unreadable evals"])
def test_a_skill_whose_tasks_were_all_refused_has_too_little_evidence(category):
    tasks = {"a--1": {"category": "a"}, "b--1": {"category": category, "refusal": "Broken."}}
    stored({"old": {"a--1": ALL}, "new": {"a--1": ALL}}, tasks)
    document = gate("--markdown", "gate.md", "--junit", "gate.xml", expect=1)
    assert statuses(document) == {"a": "passed", "b": "too_little_evidence"}
    assert "b--1: Not run: Broken." in str(document["warnings"])
    assert "None of its tasks could be run" in Path("gate.md").read_text()


@pytest.mark.parametrize(
    "names", [("a--1", "b--1", "b--2"), ("a", "b", "c")], ids=["skill", "suite"]
)
def test_a_refused_task_among_others_is_only_a_warning(names):
    first, second, refused = names
    tasks = {first: {"category": "a"}, second: {"category": "b"}, refused: {"refusal": "Broken."}}
    stored({name: {first: ALL, second: ALL} for name in ("old", "new")}, tasks)
    assert f"{refused}: Not run: Broken." in str(gate(expect=0)["warnings"])


def test_each_skill_must_pass_against_an_earlier_run_too():
    tasks = {f"{skill}--1": {"category": skill} for skill in "abcdefghij"}
    before = dict.fromkeys(tasks, ALL * 2)
    stored({"source": before}, tasks, "main")
    stored({"source": before | {"c--1": NONE * 2}}, tasks, "branch")
    found = statuses(gate("--against", "main", expect=1))
    assert found == dict.fromkeys("abdefghij", "passed") | {"c": "regression"}


def trigger_run(changed, before="1" * 10):
    """Ten skills, with three queries each that should trigger and three that should not."""
    tasks = {
        f"{skill}-{kind}-{n}": {
            "category": category,
            "query": {"text": "Go.", "skills": [skill], "should_trigger": category == SHOULD},
        }
        for skill in "abcdefghij"
        for kind, category in (("yes", SHOULD), ("no", SHOULD_NOT))
        for n in range(3)
    }
    new = {task: changed.get(task[:-2], before) for task in tasks}
    stored({"old": dict.fromkeys(tasks, before), "new": new}, tasks)


@pytest.mark.parametrize(
    ("changed", "failures"),
    [
        ({}, {}),
        ({"c-yes": "0" * 10}, {SHOULD: "regression"}),
        ({"c-no": "10" * 5}, {SHOULD_NOT: "regression"}),
        ({"c-yes": "1" * 9 + "0"}, {}),
        ({"c-yes": "E" * 10}, {SHOULD: "too_little_evidence"}),
    ],
    ids=["same", "lost recall", "false triggers", "within the margin", "errors"],
)
def test_the_other_skills_queries_hide_no_clear_loss_of_one(changed, failures):
    trigger_run(changed)
    document = gate(expect=int(bool(failures)))
    assert statuses(document) == {SHOULD: "passed", SHOULD_NOT: "passed"} | failures
    assert ("on the queries of c" in str(document["checks"])) == bool(failures)


def test_three_trials_of_each_query_show_that_a_skill_stopped_triggering():
    trigger_run({"c-yes": "000"}, before="111")
    assert "on the queries of c (-100.0 points)" in str(gate(expect=1)["checks"])
