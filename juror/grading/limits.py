"""Find what could not be graded, before an agent is paid for it."""

import re
from collections.abc import Iterator, Sequence

from juror.agents.base import Agent
from juror.models import catalogue
from juror.models.base import ModelClient
from juror.tasks.expectations import ToolOrder, ToolUsed
from juror.tasks.model import Task

_PICTURE = re.compile(r"(?i)\.(?:png|jpe?g|gif|webp)\b")
_OPAQUE = re.compile(
    r"(?i)\w(\.(?:mp3|mp4|wav|mov|mkv|webm|flac|ogg|zip|parquet|doc|xls|ppt|od[tsp]))\b"
)
#: The other agents do these jobs in their shell, or not at all.
_CLAUDE_TOOLS = {"read", "write", "edit", "grep", "glob", "agent", "task"}
_NOBODYS_TOOLS = {"webfetch", "websearch", "todowrite", "notebookedit", "askuserquestion"}


def grader_objections(task: Task, grader: ModelClient | None) -> Iterator[str]:
    """Why a task must not run with this grader."""
    about_pictures = any(map(_PICTURE.search, _statements(task)))
    if (
        about_pictures
        and grader
        and not catalogue.look_up(grader.name).get("supports_vision", True)
    ):
        yield f"an expectation is about a picture, and its grader {grader.name} takes none"


def grading_warnings(task: Task, agents: Sequence[Agent]) -> list[str]:
    """What may not be graded as its author means it."""
    suffixes = {found.lower() for text in _statements(task) for found in _OPAQUE.findall(text)}
    notes = [
        f"the grader cannot open a {each} file, and sees only its name" for each in sorted(suffixes)
    ]
    for agent in (agent for agent in agents if agent.model):
        lacking = _NOBODYS_TOOLS | (set() if agent.name == "claude-code" else _CLAUDE_TOOLS)
        notes += [
            f"a check names the tool {tool}, which {agent.name} lacks or need not use"
            for tool in _tools(task)
            if tool.lower() in lacking
        ]
    return list(dict.fromkeys(notes))


def _statements(task: Task) -> list[str]:
    return [each.text for each in task.expectations if each.check is None]


def _tools(task: Task) -> Iterator[str]:
    for check in (each.check for each in task.expectations):
        if isinstance(check, ToolUsed):
            yield check.tool
        elif isinstance(check, ToolOrder):
            yield from (check.before.tool, check.after.tool)
