import json

import pytest

from juror.errors import JurorError
from juror.files import list_files
from juror.tasks.expectations import FileExists, SkillUsed, TextMatch, ToolOrder, ToolUsed
from tests.support.cli import juror
from tests.tasks.folders import make_skill, names, skill_text, suite, write

CASE = {"id": 1, "prompt": "Greet.", "expectations": ["It greets."]}


def task_of(case, files=None, **settings):
    (task,) = suite(make_skill(evals=[case], files=files), **settings).tasks
    return task


def texts(task):
    return [each.text for each in task.expectations]


def inputs(task):
    return list_files(task.context / "inputs")


@pytest.mark.parametrize(
    "spelling",
    [
        {"expectations": ["It greets."]},
        {"assertions": ["It greets."], "expectations": None},
        {"assertions": [{"name": "greets", "text": "It greets."}]},
        {"assertions": [{"type": "semantic", "text": "It greets."}]},
        {"assertions": [{"check": "It greets."}]},
        {"expected_output": "It greets.", "assertions": []},
        {"expected_behavior": "It greets.", "ground_truth": "Hello"},
    ],
)
def test_expectations_have_several_spellings(spelling):
    task = task_of({"id": 0, "prompt": "Greet.", **spelling})
    assert (task.name, texts(task), task.notes) == ("eval-0", ["It greets."], ())
    assert task.model_graded and "It greets." not in task.instruction


NVIDIA = {"id": "hi", "question": "Greet.", "ground_truth": "Hi", "expected_behavior": ["Polite."]}


@pytest.mark.parametrize("document", [[NVIDIA], NVIDIA, {"version": "1", "cases": [NVIDIA]}])
def test_a_file_is_a_list_or_one_case_or_has_cases(document):
    (task,) = suite(make_skill(files={"evals/evals.json": json.dumps(document)})).tasks
    assert (task.name, texts(task), task.expected_output) == ("hi", ["Polite."], "Hi")
    assert task.instruction.startswith("Greet.")


def test_defaults_hold_for_each_case_unless_it_has_its_own():
    cases = [CASE, CASE | {"id": 2, "timeout_sec": 5, "environment": {"MODE": "dry"}}]
    document = {"defaults": {"timeout_sec": 60, "judge_model": "x"}, "cases": cases}
    found = suite(make_skill(files={"evals/evals.json": json.dumps(document)}))
    assert [(t.agent.timeout_sec, t.agent.env) for t in found.tasks] == [
        (60, {}),
        (5, {"MODE": "dry"}),
    ]
    assert found.notes == ("eval-1 and 1 more: juror does not act on the key 'judge_model'",)


@pytest.mark.parametrize(
    ("assertion", "check"),
    [
        ({"type": "not_contains", "text": "ounces"}, TextMatch("(?i)ounces", least=0, most=0)),
        ({"type": "contains_phrase", "phrase": "C++", "text": "In C++"}, TextMatch(r"(?i)C\+\+")),
        ({"check": "contains", "value": 475, "case_sensitive": True}, TextMatch("475")),
        ({"type": "not-contains-pattern", "pattern": r"\d"}, TextMatch(r"\d", least=0, most=0)),
        (
            {"type": "regex", "value": "^a", "flags": "gm", "path": "a"},
            TextMatch("(?m)^a", "file", "a"),
        ),
        ({"type": "file_exists", "path": "*.pdf"}, FileExists("*.pdf")),
        ({"type": "file_not_exists", "value": "a"}, FileExists("a", exists=False)),
        ({"type": "tool_used", "tool": "Bash", "max": 2}, ToolUsed("Bash", most=2)),
        ({"type": "tool_not_used", "value": "Bash"}, ToolUsed("Bash", least=0, most=0)),
        (
            {"type": "tool_order", "before": "A", "after": "B"},
            ToolOrder(ToolUsed("A"), ToolUsed("B")),
        ),
        ({"type": "skill_used"}, SkillUsed()),
    ],
)
def test_typed_assertions_become_checks(assertion, check):
    task = task_of({"prompt": "Greet.", "assertions": [assertion]})
    assert [(each.check, each.weight) for each in task.expectations] == [(check, 1)]
    assert not task.model_graded and not task.notes


def test_a_sentence_in_a_typed_check_goes_to_the_model_with_its_type():
    assertion = {"type": "not_contains", "text": "Any mention of the old price list"}
    task = task_of({"prompt": "Greet.", "assertions": [assertion]})
    assert texts(task) == ["A check of the type 'not_contains': Any mention of the old price list"]
    assert task.model_graded and task.notes


@pytest.mark.parametrize(
    ("keys", "shown"),
    [
        ({"type": "not_mentions"}, "'not_mentions'"),
        ({"type": "never_says"}, "'never_says'"),
        ({"type": "mentions", "max": 0}, "'mentions', max 0"),
        ({"type": "contains", "match": "not_contains"}, "'contains', match not_contains"),
    ],
)
def test_a_model_is_shown_what_reverses_the_words_that_it_grades(keys, shown):
    words = "Any mention of the old price"
    task = task_of({"prompt": "Greet.", "assertions": [keys | {"text": words}]})
    assert texts(task) == [f"A check of the type {shown}: {words}"]


@pytest.mark.parametrize(
    "assertion",
    [
        {"type": "not_tool_order", "before": "A", "after": "B"},
        {"type": "tool_order", "before": "A", "after": {"tool": "B", "max": 0}},
        {"type": "not_contains", "value": "x", "match": "count:2"},
        {"type": "not_tool_used", "tool": "Bash", "min": 3},
        {"type": "not_tool_used", "tool": "Bash", "pattern": "rm"},
        {"type": "tool_used", "tool": "Skill", "min": 2},
        {"type": "not_llm", "text": "It is rude."},
        {"text": "It is rude.", "match": "not_contains"},
        {"type": "contains", "value": "x", "negate": True},
        {"type": "file_exists", "path": "a", "expected": False},
        {"type": "file_exists", "path": "a", "exists": "false"},
        {"type": "skill_used", "value": False},
    ],
    ids=str,
)
def test_a_check_that_would_grade_something_other_than_it_says_is_refused(assertion):
    with pytest.raises(JurorError, match=r"revers|counted|input_match|true or false"):
        task_of({"prompt": "Greet.", "assertions": [assertion]})


def test_must_have_takes_text_and_patterns():
    case = {"prompt": "Go.", "expected_output": "Code.", "must_have": ["C++", r"\bint\b"]}
    task = task_of(case | {"must_not_have": ["ounce"]})
    assert texts(task) == [
        'The result contains "C++"',
        r"The result matches /(?m)\bint\b/",
        'The result does not contain "ounce"',
    ]


@pytest.mark.parametrize(
    ("keys", "shown"),
    [
        ({"expected_skill": "greeting"}, [("The skill is loaded", 0)]),
        ({"should_trigger": True, "expected_skill": None}, [("The skill is loaded", 0)]),
        ({"expected_skill": None, "expected_script": None}, [("The skill is not loaded", 1)]),
        ({"expected_script": "greet.py"}, [("greet.py is used", 0)]),
    ],
)
def test_what_only_an_arm_with_the_skill_could_meet_is_not_scored(keys, shown):
    assert [(each.text, each.weight) for each in task_of(CASE | keys).expectations[1:]] == shown


def test_a_key_that_is_not_honoured_is_named_before_anything_is_spent():
    case = CASE | {"max_tokens": 5, "trap": "Waves.", "expected_skill": "other"}
    case["expectations"] = [{"text": "It greets.", "threshold": 0.5}]
    shown = juror("run", "--tasks", make_skill(evals=[case]), "--dry-run", "--agent", "nop").err
    assert all(word in shown for word in ("'max_tokens'", "'threshold'", "other is not installed"))
    assert "trap" not in shown and "a model must grade" in shown


def test_the_skill_its_evals_folder_and_the_file_are_one_suite():
    skill = make_skill(evals=[CASE, CASE | {"name": "../polite"}, CASE | {"id": 3.0}])
    found = suite(skill)
    assert names(found) == ["eval-1", "polite", "eval-3"]
    assert suite(skill / "evals") == suite(found.name) == found


def test_the_agent_gets_the_inputs_and_the_skill_but_never_the_evals():
    case = CASE | {"files": ["evals/files/a.csv", "files\\b.csv", {"path": "c", "content": "c"}]}
    files = {"evals/files/a.csv": "a", "evals/files/b.csv": "b", "evals/files/answer.csv": ""}
    task = task_of(case, files, default_image="mine:1")
    assert list_files(task.context) == [
        "Dockerfile",
        "inputs/a.csv",
        "inputs/b.csv",
        "inputs/c",
        "skills/greeting/SKILL.md",
    ]
    assert task.dockerfile.read_text().startswith("FROM mine:1\n")
    assert "a.csv, b.csv, c" in task.instruction


@pytest.mark.parametrize(
    ("listed", "placed"),
    [
        (["evals/new/a.csv", "evals/old/a.csv"], ["new/a.csv", "old/a.csv"]),
        (["evals/files/lib/a.py", "evals/files/main.py"], ["lib/a.py", "main.py"]),
        (["assets/form.txt", "evals/data.csv"], ["assets/form.txt", "data.csv"]),
    ],
)
def test_inputs_keep_their_places_among_each_other(listed, placed):
    assert inputs(task_of(CASE | {"files": listed}, dict.fromkeys(listed, "x"))) == placed


@pytest.mark.parametrize(
    ("prompt", "listed", "placed"),
    [
        ("Convert evals/files/soup.txt.", ["evals/files/soup.txt"], "inputs/evals/files/soup.txt"),
        ("Convert `./evals/files/soup.txt`", [], "inputs/evals/files/soup.txt"),
        ("Convert files/soup.txt", ["evals/files/soup.txt"], "inputs/files/soup.txt"),
        ("Convert /workspace/input/soup.txt", [], "inputs/input/soup.txt"),
        ("Convert /srv/files/soup.txt", ["files/soup.txt"], "elsewhere/srv/files/soup.txt"),
        ("Write it to out/soup.txt", ["evals/files/soup.txt"], "inputs/soup.txt"),
        ("Write it to files/soup.txt", [], None),
    ],
)
def test_a_path_that_the_prompt_names_works(prompt, listed, placed):
    task = task_of(CASE | {"prompt": prompt, "files": listed}, {"evals/files/soup.txt": "2 cups"})
    assert [name for name in list_files(task.context) if "soup" in name] == [placed][: bool(placed)]


def test_a_folder_that_the_prompt_names_keeps_its_files_in_it():
    files = dict.fromkeys(["evals/app/a.py", "evals/app/lib/b.py"], "pass")
    task = task_of(CASE | {"prompt": "Review evals/app/.", "files": list(files)}, files)
    assert inputs(task) == list(files)


@pytest.mark.parametrize(
    ("listed", "why"),
    [
        ("references/table.md", "a part of the skill"),
        ("SKILL.md", "a part of the skill"),
        ("evals/files/copy.md", "a part of the skill"),
        ("scripts", "a part of the skill"),
        ("evals/evals.json", "the expectations"),
        ("evals/more.json", "the expectations"),
    ],
)
def test_files_bring_no_arm_the_skill_or_the_expectations_and_the_case_still_runs(listed, why):
    files = {"references/table.md": "237 ml", "evals/files/copy.md": "237 ml", "evals/a.txt": "a"}
    files |= {"scripts/convert.py": "print(237)", "evals/more.json": json.dumps([CASE])}
    task = task_of(CASE | {"files": [listed, "evals/a.txt"]}, files)
    assert [name.rpartition("/")[2] for name in inputs(task)] == ["a.txt"]
    assert why in task.notes[0] and listed not in task.instruction


@pytest.mark.parametrize("name", ["evals-v2.json", "tests/cases.json"])
def test_evals_under_another_name_are_not_installed_with_the_skill(name):
    files = {name: json.dumps({"evals": [CASE]}), "config.json": '{"tests": [1]}'}
    (task,) = suite(make_skill(files=files) / name).tasks
    assert list_files(task.skills) == ["greeting/SKILL.md", "greeting/config.json"]


def test_an_authors_dockerfile_makes_the_image_and_cannot_copy_the_expectations():
    own = "FROM python:3.12-slim\nCOPY . /opt/all\nUSER nobody\n"
    task = task_of(CASE, {"evals/Dockerfile": own, "evals/setup.sh": "true"})
    assert (
        task.dockerfile.read_text() == f"{own}WORKDIR /workspace\nCOPY --chown=nobody inputs/ ./\n"
    )
    assert list_files(task.context) == ["Dockerfile", "setup.sh", "skills/greeting/SKILL.md"]


def test_requirements_are_installed():
    task = task_of(CASE, {"evals/requirements.txt": "\ufeffpypdf\r\n"})
    assert "pip install" in task.dockerfile.read_text()
    assert (task.context / "requirements.txt").read_text() == "pypdf\n"


def test_turns_and_servers_are_honoured():
    config = {"mcpServers": {"recipes": {"command": "python3", "args": ["evals/mcp/s.py", "-v"]}}}
    files = {"evals/.mcp.json": json.dumps(config), "evals/mcp/s.py": "", "evals/mcp/db": "x"}
    turns = ["Two cups.", {"role": "user", "content": "Thanks."}]
    task = task_of(CASE | {"turns": turns, "mcp_servers": ["recipes"]}, files)
    assert task.follow_ups == ("Two cups.", "Thanks.")
    assert task.mcp_servers[0].command == ("python3", "/opt/mcp/evals/mcp/s.py", "-v")
    assert list_files(task.context / "elsewhere/opt/mcp") == ["evals/mcp/db", "evals/mcp/s.py"]


def test_a_plugin_has_a_folder_for_each_case_and_its_skills_in_skills():
    case_yaml = (
        "expected_outcome: A review.\ncontext: {add_dirs: [fixture], scaffold_script: make.sh}\n"
        "execution: {prompt: Review it., timeout_seconds: 30}\n"
        "graders: [{type: file_exists, path: review.md, name: wrote}]"
    )
    files = {
        "skills/a/SKILL.md": skill_text("a"),
        "skills/b/SKILL.md": skill_text("b"),
        "evals/ask/prompt.md": "---\r\nruns: 3\r\n---\r\nWhat is it?\r\n",
        "evals/ask/graders/clear.md": "---\ntype: llm\nweight: 2\n---\nIt is clear.",
        "evals/ask/graders/fired.md": "---\ntype: tool_used\ntool: Skill\n---\n",
        "evals/ask/graders/no-pip.md": "---\ntype: regex\nmatch: not_contains\n---\npip\n",
        "evals/group/review/case.yaml": case_yaml,
        "evals/group/review/fixture/a.sol": "contract",
        "evals/group/review/make.sh": "touch b",
    }
    ask, review = suite(write("plugin", files)).tasks
    assert list_files(ask.skills) == ["a/SKILL.md", "b/SKILL.md"]
    assert (ask.instruction, ask.notes) == ("What is it?", ("--trials takes the place of 'runs'",))
    assert [(each.text, each.check, each.weight) for each in ask.expectations] == [
        ("clear: It is clear.", None, 2),
        ("fired", SkillUsed(), 0),
        ("no-pip", TextMatch("pip", "message", least=0, most=0), 1),
    ]
    assert (inputs(review), review.agent.timeout_sec) == (["fixture/a.sol"], 30)
    assert "RUN bash /tmp/scaffold.sh" in review.dockerfile.read_text()


def test_a_library_has_the_cases_of_each_skill_with_that_skill_alone():
    for name in ("a", "b"):
        make_skill(f"skills/group/{name}", name=name, evals=[CASE])
    make_skill("skills/c", files={"evals/evals.json": "{"})
    make_skill("skills/without")
    found = suite("skills")
    assert [(t.name, t.category, list_files(t.skills)) for t in found.tasks] == [
        ("a--eval-1", "a", ["a/SKILL.md"]),
        ("b--eval-1", "b", ["b/SKILL.md"]),
    ]
    assert "not valid JSON" in found.broken["c--evals"]


@pytest.mark.parametrize(
    "change", [{"expectations": ["It waves."]}, {"turns": ["Again."]}, {"must_have": ["Hi"]}]
)
def test_a_changed_case_is_a_changed_task(change):
    assert task_of(CASE).path != task_of(CASE | change).path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"expectations": []}, "nothing to grade"),
        ({"prompt": " "}, "prompt"),
        ({"files": ["gone.csv"]}, "'gone.csv' is not a file in"),
        ({"files": ["../private.txt"]}, "is not a file in"),
        ({"files": [{"path": "../a", "content": ""}]}, "leads out of the working directory"),
        ({"assertions": [{"type": "regex", "pattern": "("}]}, "is no regular expression"),
        ({"assertions": [{"type": "json_schema", "value": "a"}]}, "no check of the type"),
        ({"assertions": [{"type": "contains", "value": ["a", "b"]}]}, "must be one text"),
        ({"turns": [{"role": "assistant", "content": "Hi"}]}, "what the user says next"),
        ({"mcp_servers": ["recipes"]}, "nothing says how to start the MCP server 'recipes'"),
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
        ('[{"query": "Hi", "should_trigger": true}]', "these are trigger queries"),
    ],
)
def test_a_broken_file_is_refused(text, message):
    with pytest.raises(JurorError, match=rf"evals\.json: {message}"):
        suite(make_skill(files={"evals/evals.json": text}))
