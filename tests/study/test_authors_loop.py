"""An author's day: edit, run, read, gate. The scripted model repeats what its skill says."""

import json
import re
from pathlib import Path

import pytest

from tests.support.cli import juror
from tests.support.judging import UNUSED, always
from tests.support.model_server import Call, ModelServer, tool_outputs
from tests.support.studies import results, rows
from tests.tasks.folders import commit, git, make_skill, skill_text

CASE = {"prompt": "Greet.", "must_have": ["hello", "Ada", "Done"], "must_not_have": ["bye"]}


def model(request):
    if not request.get("tools"):
        return always(UNUSED)(request)
    skill = re.search("<location>(.*)</location>", request["messages"][0]["content"])
    if skill and not tool_outputs(request):
        return Call("shell", command=f"cat {skill[1]}; tail -1 {skill[1]} > outputs/note.txt")
    return "Done."


@pytest.fixture
def server():
    Path("juror.toml").write_text('[prices."openai/m"]\ninput = 100\noutput = 1000\n')
    with ModelServer(model) as started:
        yield started


def run(server, tasks, *flags, **options):
    connection = ("--model", "openai/m", "--api-base", server.url, "--network", "none")
    return juror("run", "--tasks", tasks, *connection, "--trials", 2, *flags, **options)


def edit(body, folder="greeting"):
    Path(folder, "SKILL.md").write_text(skill_text(Path(folder).name, body))


def agent_runs(server):
    return sum(bool(each.get("tools")) and not tool_outputs(each) for each in server.requests)


@pytest.mark.docker
@pytest.mark.slow
def test_an_edit_gets_one_screen_of_what_changed_and_the_next_edit_reuses_two_arms(
    server,
):
    make_skill(body="hello", evals=[CASE])
    commit("greeting")
    edit("Ada")
    conditions = ("--conditions", "none,old=HEAD,new=greeting", "--reuse")
    shown = run(server, "greeting", *conditions).out

    assert len(shown.splitlines()) < 25
    for line in (
        r'contains "hello" +0/2 +2/2 +0/2 +broke',
        r'contains "Ada" +0/2 +0/2 +2/2 +fixed',
        r'contains "Done" +2/2 +2/2 +2/2 +always',
        "2 expectations told no conditions apart",
        r"Share met: none 50.0%, old 75.0%, new 75.0%",
        "Skill loaded: old 2/2, new 2/2",
        r"Cost: \$0.\d+ in all",
        "new against old is undecided in the share of expectations met",
    ):
        assert re.search(line, shown), line
    assert "By condition" in juror("report", "--full").out
    first = juror("report", "--json").json()
    assert first["metric"] == "mean_reward" and agent_runs(server) == 6

    juror("report", "--html", "page.html")
    edit("hello Ada")
    assert run(server, "greeting", *conditions, "--dry-run", "--json").json()["trials"] == 2
    second = run(server, "greeting", *conditions, "--json").json()
    assert agent_runs(server) == 8
    assert [each["values"]["mean_reward"] for each in second["conditions"]] == [0.5, 0.75, 1]
    assert (
        second["spend"]["attempts"] == 2
        and second["spend"]["total_usd"] < first["spend"]["total_usd"] / 2
    )
    (note,) = (each["text"] for each in second["notes"] if each["kind"] == "reused")
    assert f"2 of old from run {first['run']['id']}" in note


@pytest.mark.docker
@pytest.mark.slow
def test_reuse_takes_only_what_is_the_same_and_gives_no_trial_to_two_arms(server):
    make_skill(body="hello", evals=[CASE])
    run(server, "greeting", "--conditions", "source")

    def to_pay(*flags, conditions="source"):
        plan = run(
            server, "greeting", "--conditions", conditions, "--reuse", "--dry-run", "--json", *flags
        )
        return plan.json()["trials"]

    assert [to_pay(), to_pay("--trials", 3), to_pay(conditions="a=greeting,b=greeting")] == [
        0,
        1,
        2,
    ]
    assert [to_pay("--max-steps", 5), to_pay("--seed", 1), to_pay(conditions="none")] == [2] * 3
    again = run(server, "greeting", "--conditions", "source", "--reuse", "--json").json()
    assert (again["run"]["status"], again["conditions"][0]["trials"], agent_runs(server)) == (
        "complete",
        2,
        2,
    )
    make_skill(body="hello", evals=[CASE | {"must_have": ["hi"]}])
    assert to_pay() == 2
    assert "fresh trials" in run(server, "greeting", "--reuse", "--until-decided", expect=2).err


@pytest.mark.docker
@pytest.mark.slow
def test_a_pull_request_tests_the_changed_skills_and_each_must_pass_by_itself(server):
    for name in ("broken", "typo", "same"):
        make_skill(f"skills/{name}", "hello Ada", [CASE], name)
    commit(".")
    edit("bye", "skills/broken")
    edit("hello, Ada", "skills/typo")
    make_skill("skills/added", "hello Ada", [CASE], "added")
    make_skill("skills/same", "hello Ada", [CASE, CASE], "same")

    shown = run(server, "skills", "--changed", "HEAD", "--trials", 8, "--these-tasks")
    assert "'old' has no version of added" in shown.err
    assert {(each["task"], each["condition"]): each["reward"] for each in results()} == {
        (f"{skill}--eval-1", condition): reward
        for skill, rewards in {"added": (0.5, 1), "broken": (1, 0.25), "typo": (1, 1)}.items()
        for condition, reward in zip(("old", "new"), rewards, strict=True)
    }
    gate = juror("gate", "--margin", 0.5, "--json", "--markdown", "gate.md", expect=1).json()
    statuses = {each["message"].split()[0]: each["status"] for each in gate["checks"]}
    assert statuses == {"added": "passed", "broken": "regression", "typo": "passed"}
    assert re.search(r'contains "hello" \| 8/8 \| 0/8 \| broke', Path("gate.md").read_text())

    commit(".")
    run(server, "skills", "--resume", "--trials", 8)
    assert len(rows("SELECT id FROM attempts")) == 48


def test_with_nothing_changed_there_is_nothing_to_run_and_a_new_skill_meets_none(server):
    make_skill("skills/a", evals=[CASE], name="a")
    commit(".")
    assert "No skill with evals differs" in run(server, "skills", "--changed", "HEAD").err
    assert not Path("runs").exists()
    make_skill("skills/b", evals=[CASE], name="b")
    plan = run(server, "skills/b", "--changed", "HEAD", "--dry-run", "--json").json()
    assert plan["conditions"] == ["none", "new"]


def test_a_changed_skill_without_evals_is_named_as_untested(server):
    make_skill("skills/a", evals=[CASE], name="a")
    for name in ("bare", "same"):
        make_skill(f"skills/{name}", name=name)
    commit(".")
    untested = "bare differs from HEAD, but has no evals"
    edit("Other words.", "skills/bare")
    assert untested in run(server, "skills", "--changed", "HEAD").err
    edit("Other words.", "skills/a")
    shown = run(server, "skills", "--changed", "HEAD", "--dry-run").err
    assert untested in shown and shown.count("has no evals") == 1
    assert "juror evals draft" in run(server, "skills/bare", expect=2).err


def test_a_shallow_clone_is_explained(server):
    for body in ("one", "two"):
        make_skill("origin/a", body, [CASE])
        commit("origin")
    git(".", "clone", "--depth=1", Path("origin").resolve().as_uri(), "clone")
    for flags in (["--changed", "HEAD~1"], ["--conditions", "old=HEAD~1,new=clone/a"]):
        assert "fetch-depth: 0" in run(server, "clone/a", *flags, expect=2).err


def test_identical_arms_are_pointed_out_before_they_are_paid_for(server):
    commit(make_skill(evals=[CASE]))
    shown = run(server, "greeting", "--conditions", "old=HEAD,new=greeting", "--dry-run").err
    assert "new, old have identical skills for every task" in shown


DRAFT = {
    "cases": [
        {
            "name": "a guest",
            "prompt": "Greet who is in lists/guests.txt.",
            "files": [{"path": "lists/guests.txt", "content": "Ada"}],
            "expectations": ["It greets Ada."],
        }
    ],
    "queries": [{"query": f"Query {n}", "should_trigger": n % 2 == 0} for n in range(8)],
}


def test_a_draft_is_marked_loads_as_it_was_meant_and_replaces_nothing():
    make_skill(files={".env": "SECRET=1", "references/a.md": "Bow."})
    escaping = json.loads(json.dumps(DRAFT).replace('"lists/guests.txt"', '"../../SKILL.md"'))
    answers = [escaping, DRAFT]
    with ModelServer(lambda request: answers.pop(0)) as server:
        flags = ("greeting", "--model", "openai/m", "--api-base", server.url)
        juror("evals", "draft", *flags)
        assert "exists already" in juror("evals", "draft", *flags, expect=2).err
    asked = json.dumps(server.requests)
    assert "Bow." in asked and "SECRET" not in asked and "own relative path" in asked
    assert "openai/m" in json.loads(Path("greeting/evals/evals.json").read_text())["written_by"]
    assert len(json.loads(Path("greeting/evals/trigger_eval.json").read_text())) == 8
    listed = juror("tasks", "list", "--tasks", "greeting", "--json")
    (task,) = listed.json()
    assert Path(task["path"], "environment/inputs/lists/guests.txt").read_text() == "Ada"
    assert task["name"] == "a-guest" and "does not act" not in listed.err
