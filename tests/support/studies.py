"""Write small tasks, run them, and read what was stored."""

import sqlite3
from contextlib import closing
from pathlib import Path

import docker

from tests.support.cli import juror
from tests.support.needs import BASE_IMAGE

SKILL = """---
name: greeting
description: Write a greeting to a file.
---
# Greeting

Write the single word `hello`. See [the checks](references/checks.md).
"""
SKILLS_AT_HOME = "COPY skills /root/.claude/skills"
HELLO = "echo hello > /root/out.txt"


def passes_if(condition):
    return f"if {{ {condition}; }} >&2; then echo 1; else echo 0; fi > /logs/verifier/reward.txt"


SAID_HELLO = passes_if("grep -q hello /root/out.txt")


def write_files(root, files):
    for name, content in files.items():
        path = Path(root) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(root)


def write_task(
    root,
    *,
    solve=HELLO,
    test=SAID_HELLO,
    dockerfile=SKILLS_AT_HOME,
    agent="timeout_sec = 60",
    verifier="timeout_sec = 60",
    environment="memory_mb = 512\nallow_internet = false",
    files=None,
):
    """A task whose solution plays the agent. Its one skill has a reference and a helper."""
    return write_files(
        root,
        {
            "instruction.md": "Write the word hello to /root/out.txt.\n",
            "task.toml": f"[agent]\n{agent}\n[verifier]\n{verifier}\n[environment]\n{environment}",
            "environment/Dockerfile": f"FROM {BASE_IMAGE}\nWORKDIR /root\n{dockerfile}\n",
            "environment/skills/greeting/SKILL.md": SKILL,
            "environment/skills/greeting/references/checks.md": (
                "# Checks\n\nRead the file back before you finish, and count its words.\n"
            ),
            "environment/skills/greeting/scripts/greet.py": (
                '"""Print the greeting that the task asks for."""\n\nprint("hello")\n'
            ),
            "solution/solve.sh": f"#!/bin/bash\n{solve}\n",
            "tests/test.sh": f"#!/bin/bash\n{test}\n",
            **(files or {}),
        },
    )


def run(tasks, *flags, conditions="source", agent="oracle", trials=1, expect=0):
    return juror(
        *("run", "--tasks", tasks, "--agent", agent, "--conditions", conditions),
        *("--trials", trials, *flags),
        expect=expect,
    )


def rows(sql, db="runs/juror.db"):
    """Query with plain sqlite3, as users do."""
    with closing(sqlite3.connect(db, timeout=30)) as connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute(sql)]


def results(db="runs/juror.db"):
    return rows("SELECT * FROM trial_results ORDER BY task, condition, repeat", db)


def outcomes(key="condition"):
    return {row[key]: row["outcome"] for row in results()}


def containers_of(run_id):
    label = {"label": f"juror.owner={run_id}"}
    return docker.from_env().api.containers(all=True, filters=label)
