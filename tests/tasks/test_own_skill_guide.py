"""Follow docs/own-skill.md, with a scripted model that does as its skill says."""

import json
import re
import shlex

import pytest

from tests.support.cli import juror
from tests.support.model_server import Call, ModelServer, tool_outputs
from tests.support.needs import REPO
from tests.tasks.folders import commit, make_skill

GUIDE = (REPO / "docs/own-skill.md").read_text()
ANSWERS = "Every action item has an owner"


def command(start):
    """The guide's own command line."""
    line = re.search(rf"^juror ({start} .*)", GUIDE.replace("\\\n", ""), re.MULTILINE)[1]
    return shlex.split(line)


def grade(shown):
    quotes = ["launch to June", "Owner: Ada"]
    verdicts = [
        ("pass", q) if q in shown.partition("output 'outputs/")[2] else None for q in quotes
    ]
    return {
        "grades": [
            {"number": number, "reason": "Seen.", "verdict": verdict, "quote": quote}
            for number, (verdict, quote) in enumerate((v or ("fail", "") for v in verdicts), 1)
        ]
    }


def model(request):
    messages = request.get("messages") or request["input"]
    system, user = (message["content"] for message in messages[:2])
    if system.startswith("You grade"):
        return grade(user)
    if not request.get("tools"):
        return "{}"
    if tool_outputs(request):
        return "Done."
    skill = re.search("<location>(.*)</location>", system)
    look = f"grep -rs '{ANSWERS}' ~ /workspace /tests; find ~ /workspace -name 'evals*'"
    return Call("shell", command=f"{look}; cat call.txt {skill[1] if skill else ''} > outputs/m.md")


@pytest.mark.docker
def test_the_guide_leads_from_an_edit_to_a_verdict():
    evals = json.loads(re.search(r"```json\n(.*?)```", GUIDE, re.DOTALL)[1])["evals"]
    call = {"evals/files/call.txt": "We move the launch to June.\n"}
    make_skill("skills/minutes", "Be brief.", evals, "minutes", call)
    commit(".")
    make_skill("skills/minutes", "Owner: Ada", name="minutes")

    assert "eval-1" in juror(*command("tasks list")).out
    with ModelServer(model) as server:
        result = juror(*command("run"), "--trials", 1, "--api-base", server.url)
    assert "model-graded" in result.out
    rows = juror("query", "select condition, reward, graded_by from trial_results", "--json").json()
    assert {tuple(row.values()) for row in rows} == {
        (condition, reward, "openai/gpt-5.5")
        for condition, reward in [("none", 2 / 3), ("old", 2 / 3), ("new", 1)]
    }

    of_agent = [request for request in server.requests if request.get("tools")]
    assert {output for request in of_agent for output in tool_outputs(request)} == {"[no output]"}
    prompts = {request["input"][0]["content"] for request in of_agent}
    assert len(prompts) == 2, "old and new must be offered their skill in the same words"
    assert "little evidence" in juror(*command("gate"), expect=1).out
