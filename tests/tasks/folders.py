"""Small tasks, skills and repositories on disk."""

import json
import subprocess
from pathlib import Path

from juror.settings import load_settings
from juror.tasks.suites import resolve_suite


def write(folder, files):
    for name, content in files.items():
        if content is not None:
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(folder).resolve()


def skill_text(name="greeting", body="Say hello."):
    return f"---\nname: {name}\ndescription: How to greet.\n---\n\n{body}\n"


def make_task(folder="task", toml="", files=None):
    """A task in Harbor's layout. A file given as ``None`` is left out."""
    parts = {
        "task.toml": toml,
        "instruction.md": "Greet.\n",
        "environment/Dockerfile": "FROM python:3.12-slim\nWORKDIR /app\n",
        "tests/test.sh": "test -f hello; echo $((1 - $?)) > /logs/verifier/reward.txt\n",
        "solution/solve.sh": "touch hello\n",
    }
    return write(folder, parts | (files or {}))


def make_skill(folder="greeting", body="Say hello.", evals=None, name="greeting", files=None):
    cases = None if evals is None else json.dumps({"skill_name": name, "evals": evals})
    parts = {"SKILL.md": skill_text(name, body), "evals/evals.json": cases}
    return write(folder, parts | (files or {}))


def git(folder, *arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    command = ["git", "-C", str(folder), *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder):
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message=next")
    return git(folder, "rev-parse", "HEAD")


def suite(tasks, commit=None, **settings):
    return resolve_suite(load_settings(tasks=str(tasks), **settings), commit)


def names(found):
    return [task.name for task in found.tasks]
