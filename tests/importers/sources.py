"""Write small logs and jobs in the forms that other tools leave."""

import json
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

from tests.support.cli import juror

SKILL_BODY = "Base directory for this skill: /root/.claude/skills/units\n\n# Units\n\nUse metres."


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def session_id(name):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, str(name)))


def reply(message_id, *blocks, **message):
    content = {"id": message_id, "model": "claude-x", "content": list(blocks)}
    return {"type": "assistant", "message": content | message}


def use(call_id, name, **arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def output(call_id, content, **block):
    result = {"type": "tool_result", "tool_use_id": call_id, "content": content}
    return {"type": "user", "message": {"content": [result | block]}}


def claude_events(name="a", model="claude-x"):
    """A session that activates the skill ``units`` and reads one of its references."""
    reference = "/root/.claude/skills/units/references/rates.md"
    usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 7}
    events = [
        {"type": "system", "subtype": "init", "cwd": "/app", "claude_code_version": "2.1.0"},
        reply("m1", use("c1", "Skill", skill="units"), model=model),
        output("c1", "Launching skill: units"),
        {"type": "user", "message": {"content": SKILL_BODY}, "isSynthetic": True},
        reply("m2", use("c2", "Read", file_path=reference), model=model),
        output("c2", "One furlong is 201.168 m."),
        reply("m3", {"type": "text", "text": "201.168"}, model=model),
        {"type": "result", "duration_ms": 2500, "total_cost_usd": 0.25, "usage": usage},
    ]
    return [event | {"session_id": session_id(name)} for event in events]


def claude_log(path, name=None, **options):
    return write(path, lines(*claude_events(name or path, **options)))


def rollout_events(thread="t1", parent=None, command="cat SKILL.md"):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent}}} if parent else "exec"
    usage = {"input_tokens": 100, "cached_input_tokens": 40, "output_tokens": 5}
    arguments = json.dumps({"cmd": command, "workdir": "/root/.agents/skills/units"})
    items = [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Go."}]},
        {
            "type": "function_call",
            "call_id": thread,
            "name": "exec_command",
            "arguments": arguments,
        },
        {
            "type": "function_call_output",
            "call_id": thread,
            "output": "Wall time: 0 seconds\nProcess exited with code 0\nOutput:\n# Units\n",
        },
    ]
    meta = {"id": session_id(thread), "cwd": "/app", "cli_version": "0.1.0", "source": source}
    info = {"total_token_usage": usage, "last_token_usage": usage}
    return [
        {"type": "session_meta", "payload": meta},
        {"type": "turn_context", "payload": {"model": "gpt-x"}},
        *({"type": "response_item", "payload": item} for item in items),
        {"type": "event_msg", "payload": {"type": "token_count", "info": info}},
    ]


def atif(*steps, **root):
    steps = steps or [{"source": "agent", "message": "Done."}]
    return {
        "schema_version": "ATIF-v1.6",
        "agent": {"name": "other", "version": "1"},
        "steps": [{"step_id": number} | step for number, step in enumerate(steps, start=1)],
    } | root


def skills(folder, text="Use metres."):
    write(f"{folder}/units/SKILL.md", f"---\nname: units\ndescription: Units.\n---\n{text}\n")
    write(f"{folder}/units/references/rates.md", "One furlong is 201.168 m.\n")
    write(f"{folder}/units/references/unused.md", "One league is three miles.\n")
    return Path(folder)


def task(folder, test="true"):
    write(f"{folder}/task.toml", "")
    write(f"{folder}/instruction.md", "Convert the recipe.\n")
    write(f"{folder}/environment/Dockerfile", "FROM python:3.12-slim\n")
    write(f"{folder}/tests/test.sh", test)


def harbor_trial(job, name, reward=1, *, minute=0, error=None, model="claude-x", **changes):
    folder, task = Path(job) / name, name.split("__")[0]
    config = {
        "trial_name": name,
        "job_id": session_id(job),
        "task": {"path": f"suite/{task}", "source": "suite"},
        "agent": {"name": "claude-code", "model_name": f"anthropic/{model}"},
    }
    times = {
        "started_at": f"2026-01-01T10:{minute:02}:00Z",
        "finished_at": f"2026-01-01T10:{minute:02}:30Z",
    }
    model_info = {"name": model, "provider": "anthropic"}
    result = {
        "task_name": task,
        "trial_name": name,
        "config": config,
        "agent_info": {"name": "claude-code", "version": "2.1.0", "model_info": model_info},
        "verifier_result": None if reward is None else {"rewards": {"reward": reward}},
        "exception_info": error and {"exception_type": error, "exception_message": "It broke."},
        "agent_execution": times,
    }
    write(folder / "config.json", config)
    write(folder / "result.json", result | times | changes)
    return folder


def benchflow_trial(job, name, reward=1, *, minute=0, events=(), **changes):
    folder = Path(job) / name
    result = {
        "task_name": name.split("__")[0],
        "rollout_name": name,
        "rewards": None if reward is None else {"reward": reward},
        "agent": "codex-acp",
        "model": "gpt-x",
        "skill_mode": "with-skill",
        "started_at": f"2026-01-01 10:{minute:02}:00.000000",
        "timing": {"agent_execution": 20.0, "total": 30.0},
    }
    write(folder / "result.json", result | changes)
    write(folder / "trajectory/acp_trajectory.jsonl", lines(*events))
    return folder


def rows(sql):
    with closing(sqlite3.connect("runs/juror.db")) as connection:
        return connection.execute(sql).fetchall()


def trials(columns="task, condition, repeat, reward"):
    return rows(f"SELECT {columns} FROM trial_results ORDER BY task, condition, repeat, attempt_id")


def accesses():
    found = "SELECT kind, skill || '/' || path FROM resource_accesses WHERE succeeded"
    return rows(f"{found} ORDER BY access_id")


def imported(*args):
    """Import into one run, and return what was done to it."""
    (change,) = juror("import", *args, "--json").json()["runs"]
    return change


def refused(*args):
    """The message of an import that is refused and leaves the folder of runs as it was."""
    before = _stored()
    message = juror("import", *args, expect=2).err
    assert _stored() == before
    return message


def _stored():
    if not Path("runs").exists():
        return None
    files = sorted(path for path in Path("runs").rglob("*") if "juror.db" not in path.name)
    return files, [rows(f"SELECT * FROM {t}") for t in ("runs", "attempts", "tasks", "variants")]
