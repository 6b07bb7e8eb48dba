"""One test case, whichever form it was written in."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from juror.tasks.expectations import Expectation
from juror.tasks.model import McpServer

#: Keys that describe a case and could change no result.
_DESCRIPTIVE = frozenset(
    [
        "id",
        "name",
        "eval_name",
        "title",
        "description",
        "notes",
        "note",
        "comment",
        "trap",
        "tags",
        "category",
        "difficulty",
        "scenario_type",
        "skill",
        "skill_name",
        "version",
        "schema_version",
        "$schema",
        "scope",
        "scope_note",
    ]
)


class BadCase(ValueError):
    """Why a case cannot run as it is written."""


@dataclass(frozen=True)
class Case:
    prompt: str
    expectations: tuple[Expectation, ...]
    #: Its own folder, from which its paths start, if it has one.
    folder: Path | None = None
    #: What the user says after each answer.
    follow_ups: tuple[str, ...] = ()
    #: A description of a good result, which only the grader sees.
    expected_output: str | None = None
    #: Input files and folders, as the author wrote their paths.
    files: tuple[str, ...] = ()
    #: Input files whose text is in the case, by path.
    written_files: dict[str, str] = field(default_factory=dict)
    #: A Bash script that makes more input files.
    scaffold: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    #: A name alone refers to ``.mcp.json``.
    mcp_servers: tuple[McpServer | str, ...] = ()
    timeout_sec: float | None = None
    tags: tuple[str, ...] = ()
    #: Whether juror adds to the prompt where the inputs are and where to put results.
    add_directions: bool = True
    #: What the case asks for and does not get.
    notes: tuple[str, ...] = ()


def unused_keys(given: dict[str, object], honoured: Collection[str]) -> Iterable[str]:
    """A note for each key that has a value and is neither honoured nor a mere description."""
    for key, value in given.items():
        if key not in honoured and key not in _DESCRIPTIVE and value not in (None, "", [], {}):
            yield f"juror does not act on the key '{key}'"
