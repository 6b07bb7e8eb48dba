"""BenchFlow rollouts as older releases and wrapping harnesses leave them."""

import json

import pytest

from tests.importers.sources import (
    accesses,
    benchflow_trial,
    imported,
    lines,
    skills,
    trials,
    write,
)
from tests.support.cli import juror

RULES = [
    f"Rule {number}: a measure of kind {number} is always rounded down." for number in range(20)
]
SCRIPT = "/home/agent/.claude/skills/units/scripts/convert.py"
READ_RULES = [("read", "units/references/rules.md")]


def acp_call(kind, title, *texts, status="completed"):
    content = [{"type": "content", "content": {"type": "text", "text": text}} for text in texts]
    call = {"type": "tool_call", "tool_call_id": "c1", "kind": kind, "title": title}
    return call | {"status": status, "content": content}


def numbered(texts):
    return "```\n" + "\n".join(f"{n}\t{text}" for n, text in enumerate(texts, start=1)) + "\n```"


def import_with_skills(*calls):
    benchflow_trial("job", "a__1", events=calls)
    write(skills("skills") / "units/references/rules.md", "\n".join(RULES))
    write("skills/units/scripts/convert.py", "raise ValueError")
    imported("job", "--skills", "skills")


@pytest.mark.parametrize(
    "call",
    [
        acp_call("other", "skill", '<skill_content name="units">\n# Units'),
        acp_call("other", "Loading", "## Skill: units\n\nUse metres."),
        acp_call("other", "Get rules", "Tool: invoke_skill\nResult:\n[skill: units]\n# Units"),
        acp_call("other", 'skill {"name": "units"}'),
        acp_call("skill", "units"),
    ],
)
def test_each_agents_way_to_load_a_skill_is_an_activation(call):
    benchflow_trial("job", "a__1", events=[call])
    imported("job")
    assert accesses() == [("activate", "units/SKILL.md")]


@pytest.mark.parametrize(
    "call",
    [
        acp_call("execute", "cat notes.md", "## Skill: units"),
        acp_call("skill", "Load the rules for units"),
        acp_call("other", "Skill", "No such skill."),
    ],
)
def test_no_skill_is_made_up_from_a_title_or_a_quotation(call):
    benchflow_trial("job", "a__1", events=[call])
    imported("job")
    assert accesses() == []


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (acp_call("read", "Read File", numbered(RULES)), READ_RULES),
        (acp_call("read", "Read File", numbered(RULES[5:11])), READ_RULES),
        (acp_call("execute", "Terminal", "Show the rules", numbered(RULES)), READ_RULES),
        (acp_call("read", "Read File", numbered(RULES[:1])), []),
        (acp_call("read", "Read File", numbered(RULES[:6] + ["print(my_own_total)"] * 20)), []),
        (acp_call("read", "Read /app/copy.md", numbered(RULES)), []),
        (
            acp_call(
                "execute",
                "Terminal",
                f'Traceback (most recent call last):\n  File "{SCRIPT}", line 1\nValueError',
                status="failed",
            ),
            [("execute", "units/scripts/convert.py")],
        ),
    ],
    ids=["whole", "part", "by a command", "one line", "borrowed", "another path", "traceback"],
)
def test_a_call_without_a_path_is_known_by_what_it_showed(call, expected):
    import_with_skills(call)
    assert accesses() == expected


def test_of_two_files_with_one_text_that_of_the_loaded_skill_is_taken():
    write("skills/other/SKILL.md", "---\nname: other\ndescription: Other.\n---\n")
    write("skills/other/references/rules.md", "\n".join(RULES))
    load = acp_call("skill", "units") | {"tool_call_id": "c0"}
    import_with_skills(load, acp_call("read", "Read File", numbered(RULES)))
    assert accesses()[1:] == READ_RULES


RUN = {"command": f"python3 {SCRIPT}"}


@pytest.mark.parametrize(
    "recorded",
    [
        {"id": "c1", "function": {"name": "Bash", "arguments": json.dumps(RUN)}},
        {"type": "tool_use", "id": "c1", "name": "Bash", "input": RUN},
        {"id": "fc_1", "call_id": "c1", "name": "shell", "arguments": json.dumps(RUN)},
    ],
    ids=["chat", "messages", "responses"],
)
def test_missing_arguments_are_taken_from_the_record_of_model_calls(recorded):
    folder = benchflow_trial("job", "a__1", events=[acp_call("execute", "Terminal", "240")])
    assert "undercounted" in juror("import", "job").err
    log = lines({"response": {"body": {"output": [recorded]}}}) + '{"request": {"cut'
    write(folder / "trajectory/llm_trajectory.jsonl", log)
    assert "undercounted" not in juror("import", "job").err
    assert accesses() == [("execute", "units/scripts/convert.py")]


def test_temporary_copies_of_the_skills_name_no_condition():
    suffixes = iter(["7gl1lye_", "8s4mlzn3", "zbtavcop", "2_81_m5x", "qsg1kiwx", "muu1ddnp"])
    for job in ("base/seed0", "base/seed1", "cand_0003/seed0"):
        for name in ("a__1", "b__1"):
            copy = f"/tmp/skills_{next(suffixes)}"
            benchflow_trial(f"all/{job}/2026-01-01__10-00-00", name, requested_skills_dir=copy)
    assert imported("all")["trials"] == {"base": 4, "cand_0003": 2}


@pytest.mark.parametrize("tasks", ["a", "ab"])
def test_names_that_only_look_temporary_stay_conditions(tasks):
    for name in ("skill_original", "skill_v2_short"):
        for task in tasks:
            benchflow_trial(f"jobs/{name[-3:]}", f"{task}__1", requested_skills_dir=f"/v/{name}")
    imported("jobs")
    assert {name for (name,) in trials("condition")} == {"skill_original", "skill_v2_short"}
