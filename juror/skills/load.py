"""Read a skill as an agent would: its name, its description and its body."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from juror.errors import JurorError
from juror.files import read_text
from juror.skills.frontmatter import Frontmatter, split_frontmatter
from juror.skills.limits import PROSE_FILE_BYTES

ENTRY = "SKILL.md"
_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
NAME_LENGTH = 64
DESCRIPTION_LENGTH = 1024


@dataclass(frozen=True)
class Skill:
    #: From the frontmatter, else the folder's name.
    name: str
    #: Empty if the author gave none.
    description: str
    folder: Path
    #: The name of ``SKILL.md``, in the author's letter case.
    entry: str
    #: What follows the frontmatter, with LF line ends.
    body: str
    frontmatter: Frontmatter
    #: Where the skill departs from the Agent Skills specification.
    warnings: tuple[str, ...]


def entry_among(names: Iterable[str]) -> str | None:
    """Which of a folder's file names is its ``SKILL.md``."""
    return min((name for name in names if name.lower() == "skill.md"), default=None)


def folder_name(folder: Path) -> str:
    """Also for ``.``; a link keeps its own name."""
    return Path(os.path.normpath(folder.absolute())).name


def load_skill(folder: Path) -> Skill:
    """Read one skill's ``SKILL.md``; no other file is opened."""
    try:
        entry = entry_among(path.name for path in folder.iterdir())
    except OSError as error:
        raise JurorError(f"{folder}: {error.strerror}. Give a skill's folder.") from error
    if entry is None:
        raise JurorError(f"{folder}: holds no {ENTRY}. Give a skill's folder.")
    path = folder / entry
    if not path.is_file():
        cause = "is a link that leads nowhere" if path.is_symlink() else "is not a regular file"
        raise JurorError(f"{path}: {cause}. Replace it with the skill's text.")
    text = read_text(path, PROSE_FILE_BYTES)
    if "\0" in text:
        raise JurorError(f"{path}: is not text. Save it as UTF-8.")
    frontmatter, body = split_frontmatter(text)
    return Skill(
        name=frontmatter.get("name") or folder_name(folder),
        description=frontmatter.get("description"),
        folder=folder,
        entry=entry,
        body=body,
        frontmatter=frontmatter,
        warnings=tuple(_violations(frontmatter, folder_name(folder), entry)),
    )


def _violations(frontmatter: Frontmatter, folder: str, entry: str) -> Iterator[str]:
    if entry != ENTRY:
        yield f"{entry} should be named {ENTRY}"
    if not frontmatter.text:
        yield "no frontmatter"
        return
    if not frontmatter.valid:
        yield "the frontmatter is not valid YAML, and was read line by line"
    name, description = frontmatter.get("name"), frontmatter.get("description")
    if not name:
        yield "no name"
    elif len(name) > NAME_LENGTH or not _NAME.fullmatch(name):
        yield f"the name should be at most {NAME_LENGTH} lower-case letters, digits and hyphens"
    if name and name != folder:
        yield "the name differs from the folder's"
    if not description:
        yield "no description"
    elif len(description) > DESCRIPTION_LENGTH:
        yield f"the description is longer than {DESCRIPTION_LENGTH:,} characters"
