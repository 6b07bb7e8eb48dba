import json

import pytest

from juror.errors import JurorError
from juror.files import list_files
from juror.tasks.evals import input_files
from tests.tasks.folders import make_skill, names, suite, write

CASE = {"id": 1, "prompt": "Greet.", "expectations": ["It greets."]}


@pytest.mark.parametrize(
    "spelling",
    [
        {"expectations": ["It greets."]},
        {"assertions": ["It greets."], "expectations": None},
        {"assertions": [{"name": "greets", "text": "It greets."}]},
        {"expected_output": "It greets.", "assertions": []},
    ],
)
def test_expectations_have_several_spellings(spelling):
    (task,) = suite(make_skill(evals=[{"id": 0, "prompt": "Greet.", **spelling}])).tasks
    assert (task.name, task.expectations) == ("eval-0", ("It greets.",))
    assert "It greets." not in task.instruction


def test_the_skill_its_evals_folder_and_the_file_are_one_suite():
    skill = make_skill(evals=[CASE, CASE | {"name": "../polite"}, CASE | {"id": 3.0}])
    found = suite(skill)
    assert names(found) == ["eval-1", "polite", "eval-3"]
    assert suite(skill / "evals") == suite(found.name) == found


def test_the_agent_gets_the_inputs_and_the_skill_but_never_the_evals():
    case = CASE | {"files": ["evals/files/a.csv", "files\\b.csv"]}
    files = {"evals/files/a.csv": "a", "evals/files/b.csv": "b", "evals/files/answer.csv": ""}
    (task,) = suite(make_skill("v2", evals=[case], files=files), default_image="mine:1").tasks
    assert list_files(task.context) == [
        "Dockerfile",
        "inputs/a.csv",
        "inputs/b.csv",
        "skills/greeting/SKILL.md",
    ]
    assert task.dockerfile.read_text().startswith("FROM mine:1\n")
    assert "a.csv, b.csv" in task.instruction


@pytest.mark.parametrize(
    ("listed", "placed"),
    [
        (["evals/new/a.csv", "evals/old/a.csv"], ["new/a.csv", "old/a.csv"]),
        (["evals/files/lib/a.py", "evals/files/main.py"], ["lib/a.py", "main.py"]),
        (["assets/form.txt", "evals/data.csv"], ["assets/form.txt", "data.csv"]),
    ],
)
def test_inputs_keep_their_places_among_each_other(listed, placed):
    skill = make_skill(evals=[CASE | {"files": listed}], files=dict.fromkeys(listed, "x"))
    (task,) = suite(skill).tasks
    assert list_files(input_files(task)) == placed


def test_a_changed_expectation_is_a_changed_task():
    before = suite(make_skill(evals=[CASE])).tasks[0]
    after = suite(make_skill(evals=[CASE | {"expectations": ["It waves."]}])).tasks[0]
    assert before.path != after.path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"expectations": []}, "nothing to grade"),
        ({"prompt": " "}, "prompt"),
        ({"files": ["gone.csv"]}, "'gone.csv' is not a file in"),
        ({"files": ["../private.txt"]}, "is not a file in"),
        ({"files": ["evals"]}, "would show the agent the expectations"),
        ({"files": ["SKILL.md"]}, "would give the skill to every condition"),
    ],
)
def test_a_broken_case_is_left_out(change, message):
    write(".", {"private.txt": "private"})
    found = suite(make_skill(evals=[CASE, CASE | {"id": 2} | change]))
    assert names(found) == ["eval-1"]
    assert message in found.broken["eval-2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not valid JSON"),
        ('{"evals": []}', "no evals"),
        (json.dumps([CASE, CASE]), "2 evals are called 'eval-1'"),
    ],
)
def test_a_broken_file_is_refused(text, message):
    with pytest.raises(JurorError, match=rf"evals\.json: {message}"):
        suite(make_skill(files={"evals/evals.json": text}))
