"""What `ablate` and `improve` claim and write is what their trials showed."""

import json
from pathlib import Path

import pytest

from juror.outcomes import ErrorKind, Fault
from tests.support.studies import rows
from tests.tasks.folders import make_skill, write

BODY = "## Words\n\nhello\n\n## Lore\n\nold"


def cases(*words):
    return [
        {"id": f"c{n:02}", "prompt": f"Task {n}.", "must_have": [word]}
        for n, word in enumerate(words)
    ]


def improve(mocked, skill, *flags, trials=16, out="better", **how):
    return mocked.juror("improve", skill, "--max-trials", trials, "--out", out, *flags, **how)


def test_a_candidate_is_installed_when_the_tasks_are_a_librarys(mocked):
    for name in "ab":
        make_skill(f"skills/{name}", "Wave.", cases("hello"), name)
    make_skill("versions/v", "hello", name="a")
    found = improve(mocked, "skills/a", "--tasks", "skills", "--candidates", "versions").json()
    assert (found["decision"], found["delta"]) == ("improved", 1)


def described(folder, description, name="s", **queries):
    """``queries`` counts those that should trigger (``yes``) and those that should not (``no``)."""
    listed = [
        {"query": f"{kind} {n}", "should_trigger": kind == "yes"}
        for kind, count in queries.items()
        for n in range(count)
    ]
    text = f"---\nname: {name}\ndescription: {description}\n---\n\nThe body of the skill {name}.\n"
    evals = json.dumps(listed) if listed else None
    write(folder, {"SKILL.md": text, "evals/trigger_eval.json": evals})


def test_a_result_is_not_repeated_once_a_rival_skill_has_changed(mocked):
    described("s", "Weak.", yes=2)
    described("versions/v", "Strong.")
    mocked.agent = lambda prompt, skills: (
        "s" if "Strong" in skills["s"] and "Quiet" in skills["rival"] else None
    )
    flags = ["--for", "triggers", "--library", "library", "--candidates", "versions"]
    for rival, decision in (("Quiet", "improved"), ("Greedy", "not_shown")):
        described("library/rival", rival, "rival")
        assert improve(mocked, "s", *flags, out=rival).json()["decision"] == decision


def test_improve_refuses_a_folder_that_holds_another_searchs_result(mocked):
    make_skill("s", "Wave.", cases("hello"), "s")
    for name in ("first", "second"):
        make_skill(f"{name}/v", f"hello {name}", name="s")
        for _ in range(2):
            improve(mocked, "s", "--candidates", name, out=f"of-{name}")
    said = improve(mocked, "s", "--candidates", "second", out="of-first", expect=2).err
    assert "holds something else" in said and "Wrote" not in said
    assert "first" in Path("of-first/SKILL.md").read_text()
    assert "+hello first" in Path("of-first.diff").read_text()


@pytest.mark.slow
def test_the_lean_folder_holds_what_this_command_cut_or_is_refused(mocked):
    checks = [
        {"type": "contains", "value": word, "weight": weight}
        for word, weight in (("hello", 7), ("rude", 3))
    ]
    checks[1]["type"] = "not_contains"
    make_skill("s", f"{BODY}\n\n## Mood\n\nrude", [{"prompt": "Greet.", "assertions": checks}], "s")
    mocked.juror("ablate", "s", "--max-trials", 85, "--margin", 0.001, "--out", "first")
    assert "old" in (first := Path("first/s/SKILL.md").read_text())
    again = ["ablate", "s", "--resume", "--margin", 0.3, "--out"]
    assert "holds something else" in mocked.juror(*again, "first", expect=2).err
    assert Path("first/s/SKILL.md").read_text() == first
    mocked.juror(*again, "second")
    assert "old" not in Path("second/s/SKILL.md").read_text()


def test_the_better_skill_has_the_originals_evals_and_can_be_improved_again(mocked):
    make_skill("s", "Wave.", cases("hello", "bye"), "s", {"references/old.md": "Old."})
    make_skill("first/v", "hello", cases("other"), "s")
    make_skill("second/v", "hello, bye", name="s")
    improve(mocked, "s", "--candidates", "first", trials=40)
    assert Path("better/evals/evals.json").read_text() == Path("s/evals/evals.json").read_text()
    assert not Path("better/references").exists() and "evals" not in Path("better.diff").read_text()
    found = improve(mocked, "better", "--candidates", "second", trials=40, out="best").json()
    assert (found["decision"], found["delta"]) == ("improved", 0.5)


@pytest.mark.slow
def test_the_lean_test_draws_its_tasks_from_those_that_changed_and_counts_them(mocked):
    make_skill("skills/a", BODY, cases(*["hello"] * 20), "a")
    make_skill("skills/b", "hello", cases(*["hello"] * 4), "b")
    flags = ["--tasks", "skills", "--max-trials", 96, "--margin", 0.3, "--out", "lean"]
    lean = mocked.juror("ablate", *flags).json()["lean"]
    assert "That covers 12 of 20 tasks, and no other." in lean["sentence"]
    tasks = {each["task"] for each in rows("SELECT task FROM attempts WHERE condition = 'lean'")}
    assert len(tasks) == 12 and "a--c11" < max(tasks) < "b"


def test_an_ablation_with_fewer_trials_than_tasks_does_not_take_the_first_ones(mocked):
    make_skill("s", BODY, cases(*["hello"] * 12), "s")
    mocked.juror("ablate", "s", "--max-trials", 4)
    tasks = {each["task"] for each in rows("SELECT task FROM attempts")}
    assert len(tasks) == 4 and max(tasks) > "c03"


def test_both_kinds_of_query_run_before_nothing_is_found_to_mend(mocked):
    described("s", "Broad.", yes=50, no=10)
    mocked.agent = lambda prompt, skills: (
        "s" if "Broad" in skills["s"] or prompt.startswith("yes") else None
    )
    found = improve(mocked, "s", "--for", "triggers", trials=40).json()
    assert found["decision"] == "improved" and "covers 10 of 30 tasks" in found["sentence"]
    described("s", "Exact.", yes=50, no=10)
    found = improve(mocked, "s", "--for", "triggers", trials=40, out="best").json()
    assert "nothing to mend. That covers 5 of 60 tasks, and no other." in found["sentence"]


def test_a_refused_task_is_not_counted_as_covered(mocked):
    first, *others = cases("hello", "hello", "hello")
    refused = [each | {"mcp_servers": {"x": {"command": "x"}}} for each in others]
    make_skill("s", "Wave.", [first, *refused], "s")
    make_skill("versions/v", "hello", name="s")
    assert "covers 1 of 3 tasks" in improve(mocked, "s", "--candidates", "versions").out


@pytest.mark.parametrize(
    ("versions", "decision", "recall"),
    [(["Never"], "not_shown", "recall 0"), (["Never", "Some"], "improved", "recall 100")],
)
def test_fewer_false_triggers_do_not_make_up_for_lost_recall(mocked, versions, decision, recall):
    described("s", "Broad.", yes=2, no=8)
    for name in versions:
        described(f"versions/{name}", name)

    def agent(prompt, skills):
        avoided = "Never" in skills["s"] or ("Some" in skills["s"] and "no 3" <= prompt < "yes")
        return None if avoided else "s"

    mocked.agent = agent
    found = improve(mocked, "s", "--for", "triggers", "--candidates", "versions", trials=80).json()
    assert (found["decision"], found["candidate"]) == (decision, versions[-1])
    assert found["ci_low"] > 0 and f"{versions[-1]}: {recall}" in found["sentence"]
    assert "false triggers 100" in found["sentence"]


@pytest.mark.slow
def test_a_part_is_not_dispensable_when_the_task_that_needs_it_ends_in_errors(mocked):
    make_skill("s", BODY, cases("hello", "old"), "s")

    def agent(prompt, skills):
        if "Task 1" in prompt:
            raise Fault(ErrorKind.GRADER, "it could not see enough")
        return skills["s"]

    mocked.agent = agent
    found = mocked.juror("ablate", "s", "--max-trials", 96, "--margin", 0.4).json()
    assert [part["verdict"] for part in found["parts"]] == ["needed", "undecided"]
    assert found["parts"][1]["ci_high"] < 0.4
