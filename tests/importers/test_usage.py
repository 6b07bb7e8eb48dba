import json
from pathlib import Path

from tests.support.cli import juror
from tests.tasks.folders import make_skill, write

FOLDER = "/home/ada/.claude/skills/pdf"
BODY = f"Base directory for this skill: {FOLDER}\n\nSee references/forms.md and references/ocr.md."


def lines(events):
    return "\n".join(map(json.dumps, events))


def claude_session(name, *, uses):
    def said(role, *content):
        message = {"role": role, "id": f"{name}{len(events)}", "content": list(content)}
        events.append({"type": role, "sessionId": name, "uuid": message["id"], "message": message})

    def called(tool, output, **arguments):
        said("assistant", {"type": "tool_use", "id": tool, "name": tool, "input": arguments})
        said("user", {"type": "tool_result", "tool_use_id": tool, "content": output})

    listing = {"type": "skill_listing", "names": ["pdf", "office:pptx"]}
    listing["content"] = "- pdf: Reads PDFs:\n- forms: too\n- office:pptx: Makes slides."
    events = [{"type": "attachment", "sessionId": name, "attachment": listing}]
    said("user", {"type": "text", "text": "A private question."})
    if uses:
        called("Skill", "Launching skill: pdf", skill="pdf")
        said("user", {"type": "text", "text": BODY})
        called("Read", "1\tFill each field.", file_path=f"{FOLDER}/references/forms.md")
    said("assistant", {"type": "text", "text": "Done."})
    return lines(events)


def codex_session():
    listing = (
        "### Available skills\n- pdf: Reads PDFs. (file: /s/skills/pdf/SKILL.md)\n### How to use"
    )
    command = json.dumps({"cmd": "cat /s/skills/pdf/SKILL.md"})
    items = [
        {
            "type": "message",
            "role": "developer",
            "content": [{"type": "input_text", "text": listing}],
        },
        {"type": "function_call", "name": "exec_command", "call_id": "1", "arguments": command},
        {"type": "function_call_output", "call_id": "1", "output": "---\nname: pdf\n---"},
    ]
    meta = {"type": "session_meta", "payload": {"id": "c", "cwd": "/w"}}
    return lines([meta, *({"type": "response_item", "payload": each} for each in items)])


def usage(*arguments):
    return {each.pop("skill"): each for each in juror("usage", *arguments, "--json").json()}


def test_sessions_of_both_agents_are_counted_once_and_nothing_is_stored():
    logs = {"a.jsonl": claude_session("a", uses=True), "b.jsonl": claude_session("b", uses=False)}
    write("logs", logs | {"x/rollout-1.jsonl": codex_session(), "broken.jsonl": "no events"})
    assert usage("logs", "logs/a.jsonl") == {
        "pdf": {
            "offered": 3,
            "used": 2,
            "listing_tokens": 13,
            "references_unopened": ["references/ocr.md"],
        },
        "office:pptx": {"offered": 2, "used": 0, "listing_tokens": 7, "references_unopened": None},
    }
    shown = juror("usage", "logs")
    assert "1 of 2 skills were never used" in shown.err and "broken.jsonl" in shown.err
    assert [each.name for each in Path().iterdir()] == ["logs"]


def test_the_skills_folders_give_what_stdout_lacks():
    start = {"type": "system", "subtype": "init", "session_id": "a", "skills": ["greeting"]}
    write("logs", {"claude-code.txt": lines([start])})
    assert usage("logs")["greeting"]["listing_tokens"] is None
    make_skill(
        "skills/greeting",
        "See BOW.md.",
        files={"bow.md": "", "references/a.md": "", "README.md": ""},
    )
    found = usage("logs", "--skills", "skills")["greeting"]
    assert (found["listing_tokens"], found["references_unopened"]) == (
        7,
        ["bow.md", "references/a.md"],
    )


def test_a_folder_without_logs_is_refused():
    assert "no session log" in juror("usage", write("empty", {"a.txt": "Hi"}), expect=2).err
