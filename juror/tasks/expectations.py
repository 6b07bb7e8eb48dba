"""What an eval expects of a trial: a statement for a model to grade, or a check that code runs."""

from dataclasses import dataclass
from typing import Literal

#: ``work`` is the final message and every text file that the agent made or changed.
Target = Literal["work", "message", "steps", "file_names", "file"]


@dataclass(frozen=True)
class TextMatch:
    """A regular expression is found between ``least`` and ``most`` times."""

    pattern: str
    target: Target = "work"
    #: For the target ``file``: a glob.
    path: str = ""
    least: int = 1
    most: int | None = None


@dataclass(frozen=True)
class FileExists:
    """The agent made or changed a file that fits a glob."""

    path: str
    exists: bool = True


@dataclass(frozen=True)
class ToolUsed:
    tool: str
    #: A regular expression for the call's arguments, as JSON.
    arguments: str = ""
    least: int = 1
    most: int | None = None


@dataclass(frozen=True)
class ToolOrder:
    """The first call of one kind comes before the first of another."""

    before: ToolUsed
    after: ToolUsed


@dataclass(frozen=True)
class SkillUsed:
    """The agent loaded a skill, or reached one file of it."""

    #: A regular expression for the skill's name. Empty is any skill.
    name: str = ""
    used: bool = True
    #: The end of a file's path. Empty is the skill's ``SKILL.md``.
    file: str = ""


Check = TextMatch | FileExists | ToolUsed | ToolOrder | SkillUsed


@dataclass(frozen=True)
class Expectation:
    text: str
    #: ``None`` if a model grades it.
    check: Check | None = None
    #: Its share of the reward. With 0 it is shown, and not scored.
    weight: float = 1
