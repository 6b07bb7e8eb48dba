"""Evals from end to end with Claude Code and Codex themselves. The model is scripted."""

import base64
import json
import re

import docx
import pytest

from tests.agents.test_real_clis import CLIS
from tests.grading.work import saved
from tests.support.agents import CLI_CACHE, KEY
from tests.support.model_server import Call, ModelServer, prompt_text, tool_outputs
from tests.support.studies import results, rows, run, write_task
from tests.tasks.folders import make_skill

pytestmark = [pytest.mark.docker, pytest.mark.slow]

MCP_SERVER = """
import json, sys
TOOL = {"name": "lookup", "description": "A recipe.", "inputSchema": {"type": "object"}}
for line in sys.stdin:
    asked = json.loads(line)
    if "id" in asked:
        result = {
            "initialize": {
                "protocolVersion": asked.get("params", {}).get("protocolVersion"),
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "recipes", "version": "1"},
            },
            "tools/list": {"tools": [TOOL]},
            "tools/call": {"content": [{"type": "text", "text": "Soup takes 2 cups."}]},
        }.get(asked["method"])
        error = {"error": {"code": -32601, "message": "No such method."}}
        answer = {"result": result} if result else error
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""


@pytest.fixture(params=CLIS, ids=lambda cli: cli.agent)
def cli(request, _own_folder_and_settings, monkeypatch):
    monkeypatch.setenv("JUROR_CACHE_DIR", str(CLI_CACHE))
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    request.param.toolkits("amd64")
    return request.param


def run_cli(cli, tasks, script, *flags, **options):
    with ModelServer(script) as server:
        model = ("--model", cli.model, "--api-base", server.url, "--network", "none")
        run(tasks, *model, *flags, agent=cli.agent, **options)
    return server


def graded():
    sql = "SELECT condition, name, status FROM trial_results JOIN test_results USING (attempt_id)"
    return {(row["condition"], row["name"]): row["status"] == "passed" for row in rows(sql)}


def grader(request, wanted):
    """Passes its one expectation if the request has the text, and has no verdict as a judge."""
    text = prompt_text(request)
    if "Expectations:" not in text:
        return {"verdicts": []}
    verdict = (
        {"quote": wanted, "verdict": "pass"} if wanted in text else {"quote": "", "verdict": "fail"}
    )
    return {"grades": [{"number": 1, "reason": "Scripted.", **verdict}]}


def is_agents(request):
    return bool(request.get("tools")) and "You grade the work" not in json.dumps(request)


def load_skill(cli, request):
    if cli.agent == "claude-code":
        return Call("Skill", skill="greeting")
    folder = re.search(r"`r0` = `(.*?)`", json.dumps(request))[1]
    return cli.shell(f"cat {folder}/greeting/SKILL.md")


def lookup(cli):
    if cli.agent == "claude-code":
        return Call("mcp__recipes__lookup")
    made = Call("lookup")
    made.namespace = "mcp__recipes"
    return made


def test_a_document_skill_is_graded_on_the_documents_structure(cli):
    (letter := docx.Document()).add_heading("Offer", 1)
    packed = base64.b64encode(saved(letter)).decode()
    case = {"prompt": "Write the offer.", "expectations": ["The letter has a real heading."]}
    case["assertions"] = [{"type": "file_exists", "path": "offer.docx"}]
    skill = make_skill(evals=[case | {"files": ["evals/a.b64"]}], files={"evals/a.b64": packed})

    def script(request):
        if not is_agents(request):
            return grader(request, "⟦Heading 1⟧Offer")
        write = cli.shell("base64 -d a.b64 > outputs/offer.docx")
        return "Written." if tool_outputs(request) else write

    run_cli(cli, skill, script)
    assert [(each["reward"], each["error_kind"]) for each in results()] == [(1, None)]


def test_a_skill_about_how_to_work_is_graded_on_the_steps(cli):
    case = {"prompt": "Fix it.", "should_trigger": True, "expectations": ["It runs tests first."]}
    skill = make_skill(body="Always run the tests before you edit a file.", evals=[case])

    def script(request):
        if not is_agents(request):
            assert "Expectations:" not in (text := prompt_text(request)) or "greeting" not in text
            return grader(request, "42 passed")
        turn = len(tool_outputs(request))
        if "How to greet" not in json.dumps(request) or turn == 2:
            return "Fixed."
        return cli.shell("echo $((6 * 7)) passed") if turn else load_skill(cli, request)

    run_cli(cli, skill, script, conditions="none,source")
    assert graded() == {
        (condition, name): condition == "source"
        for condition in ("none", "source")
        for name in ("It runs tests first.", "The skill is loaded (not scored)")
    }


def test_a_case_has_an_mcp_server_and_a_second_turn(cli):
    case = {
        "prompt": "How much water is in the soup?",
        "turns": ["And in millilitres?"],
        "mcp_servers": {"recipes": {"command": "python3", "args": ["evals/server.py"]}},
        "assertions": [
            {"type": "tool_used", "tool": "mcp__recipes__lookup", "max": 1},
            {"type": "contains", "value": "475 ml", "target": "last_message"},
            "It looks the recipe up.",
        ],
    }
    skill = make_skill(evals=[case], files={"evals/server.py": MCP_SERVER})

    def script(request):
        if not is_agents(request):
            return grader(request, "Agent: Two cups.\nUser: And in millilitres?")
        if not any("2 cups" in output for output in tool_outputs(request)):
            assert not tool_outputs(request), tool_outputs(request)
            return lookup(cli)
        return "475 ml." if "And in millilitres?" in json.dumps(request) else "Two cups."

    run_cli(cli, skill, script)
    assert list(graded().values()) == [True] * 3, (graded(), results())


def test_a_tasks_server_that_does_not_start_is_an_error_and_no_failure(cli):
    server = '[[environment.mcp_servers]]\nname = "x"\ntransport = "stdio"\ncommand = "false"'
    write_task("task", environment=server)
    run_cli(cli, "task", lambda request: "Done.", "--retries", 0, "--judge", "heuristic")
    assert [(each["outcome"], each["error_kind"]) for each in results()] == [("error", "setup")]


@pytest.mark.parametrize("cli", CLIS[:1], indirect=True, ids=["claude-code"])
def test_claude_code_can_hand_work_to_a_subagent(cli):
    check = {"type": "tool_used", "tool": "Bash", "input_match": "touch"}
    case = {"prompt": "Delegate.", "assertions": [check, {"type": "file_exists", "path": "made"}]}

    def script(request):
        if tool_outputs(request) or not request.get("tools"):
            return "Done."
        if "Make the file." in json.dumps(request["messages"][0]):
            return cli.shell("touch made")
        return Call("Agent", description="Make it", prompt="Make the file.")

    run_cli(cli, make_skill(evals=[case]), script, "--judge", "heuristic")
    assert [each["reward"] for each in results()] == [1]
