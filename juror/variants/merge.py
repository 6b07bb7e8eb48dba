"""``--preset paper``: a task's skills as one, with helpers' code in the text."""

import copy
import json
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from juror.files import list_files, read_text
from juror.skills.contents import Contents, Target
from juror.skills.document import Document
from juror.skills.frontmatter import split_frontmatter
from juror.skills.load import ENTRY
from juror.skills.paths import anchor_part, joined
from juror.skills.pointers import Pointer
from juror.skills.prose import is_helper
from juror.skills.tree import File
from juror.tasks.model import Task

#: A larger helper is generated or vendored code, which stays a file.
_INLINED_BYTES = 200_000
_SCANNED_BYTES = 2**20
_LANGUAGES = {".py": "python", ".sh": "bash", ".js": "javascript", ".ts": "typescript"}


@dataclass
class Merged(Contents):
    """Several skills read as one. A document's path starts with its skill's."""

    members: dict[str, Contents] = field(default_factory=dict)
    #: For each of the members' documents, its skill and its path in that.
    origins: dict[str, tuple[str, str]] = field(default_factory=dict)
    #: The new path of each file, by its path from the folder of skills.
    homes: dict[str, str] = field(default_factory=dict)

    def locate(self, origin: str, pointer: Pointer) -> Target | None:
        skill, path = self.origins.get(origin, ("", ""))
        return (
            self._moved(skill, pointer, self.members[skill].locate(path, pointer)) if path else None
        )

    def resolve(self, origin: str, block: int, pointer: Pointer) -> Target | None:
        skill, path = self.origins.get(origin, ("", ""))
        return (
            self._moved(skill, pointer, self.members[skill].resolve(path, block, pointer))
            if path
            else None
        )

    def origin(self, path: str) -> tuple[str, str] | None:
        return self.origins.get(path)

    def _moved(self, skill: str, pointer: Pointer, target: Target | None) -> Target | None:
        if target is None:
            return None
        path = joined(skill, target.path)
        if path in self.members:
            path = joined(path, self.members[path].entry)
        if path in self.origins and (
            section := self.documents[path].anchors.get(anchor_part(pointer))
        ):
            target = replace(target, block=section.start if anchor_part(pointer) else None)
        if path in self.homes:
            return replace(target, path=self.homes[path])
        if target.path in self.members[skill].paths.folders:
            inside = self.homes.get(
                joined(skill, self.members[skill].paths.folders[target.path][0])
            )
            return Target(inside) if inside in self.documents else target
        return replace(target, path=f"../{path}")


def merge(name: str, members: dict[str, Contents], inline: Callable[[str], bool]) -> Merged:
    """Merge skills, given by their paths. ``inline`` picks helpers by their path in the result."""
    if len(members) == 1:
        ((skill, only),) = members.items()
        entry = joined(skill, only.entry)
        merged = Merged(only.name, only.folder_name, entry, only.frontmatter, {}, {})
    else:
        title = Document(ENTRY, f"# {name.replace('-', ' ').capitalize()}")
        merged = Merged(name, name, ENTRY, _frontmatter(name, members), {ENTRY: title}, {})
    merged.members = members
    placed: dict[str, File] = {}
    for skill, member in members.items():
        merged.notes += [f"{skill}: {note}" for note in member.notes]
        merged.empty_folders += member.empty_folders
        for path, document in member.documents.items():
            if document.blocks or len(members) == 1:
                moved = copy.copy(document)
                moved.path = merged.homes[joined(skill, path)] = joined(skill, path)
                merged.documents[moved.path], merged.origins[moved.path] = moved, (skill, path)
        _add_assets(merged, skill, placed, inline)
    return merged


def _add_assets(
    merged: Merged, skill: str, placed: dict[str, File], inline: Callable[[str], bool]
) -> None:
    """Files keep their paths, so that commands still work, unless another skill has the path."""
    assets = merged.members[skill].assets
    clashing = {
        path.partition("/")[0]
        for path, file in assets.items()
        if path in placed and not (file.same_bytes(placed[path]) and file.mode == placed[path].mode)
    }
    for path, file in assets.items():
        old, home = joined(skill, path), path
        if path.partition("/")[0] in clashing:
            home = old
            if is_helper(path, file):
                merged.notes.append(f"{old} clashes with another skill's file, so its path changes")
        placed[home] = file
        if inline(home) and (code := _code(path, file)):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
            language = _LANGUAGES.get(posixpath.splitext(path)[1], "")
            text = f"# `{home}`\n\n{fence}{language}\n{code.removesuffix(chr(10))}\n{fence}"
            merged.documents[old], merged.homes[old] = Document(old, text), old
        else:
            merged.assets[home], merged.homes[old] = file, home


def _code(path: str, file: File) -> str | None:
    """A helper's text, if a page can hold it byte for byte."""
    if not is_helper(path, file) or file.size > _INLINED_BYTES:
        return None
    text = read_text(file.path)
    return (
        text
        if text.strip() and "\0" not in text and text.encode() == file.path.read_bytes()
        else None
    )


def _frontmatter(name: str, members: dict[str, Contents]) -> str:
    parsed = {skill: split_frontmatter(each.frontmatter)[0] for skill, each in members.items()}
    description = " ".join(filter(None, (each.get("description") for each in parsed.values())))
    lines = [f"name: {name}", f"description: {json.dumps(description, ensure_ascii=False)}"]
    others = {
        members[skill].name: rest
        for skill, each in parsed.items()
        if (rest := {k: v for k, v in each.fields.items() if k not in ("name", "description")})
    }
    if others:
        lines.append(f"metadata: {json.dumps(others, ensure_ascii=False)}")
    return "\n".join(["---", *lines, "---", ""])


def stale_paths(merged: Merged, task: Task | None) -> Iterator[str]:
    """Say which of a task's files, and whether the prose, name a helper's path that is gone."""
    gone: set[str] = set()
    for skill, member in merged.members.items():
        stays = len(merged.members) == 1
        for path in member.assets:
            if is_helper(path, member.assets[path]) and not (stays and path in merged.assets):
                folder = posixpath.basename(skill)
                gone |= {f"{folder}/{path.partition('/')[0]}", f"skills/{folder}"}
    if not gone:
        return
    pattern = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, sorted(gone)))})(?![\w-])")
    for name, text in _texts(merged, task):
        if match := pattern.search(text):
            yield f"{name} needs {match[0]} at its old path, which the paper preset does not keep"


def _texts(merged: Merged, task: Task | None) -> Iterator[tuple[str, str]]:
    if len(merged.members) > 1:
        for path in merged.origins:
            yield path, "\n".join(block.text for block in merged.documents[path].blocks)
    if task is None:
        return
    for name in list_files(task.path):
        file = task.path / name
        in_skills = task.skills and file.is_relative_to(task.skills)
        if not in_skills and file.stat().st_size <= _SCANNED_BYTES:
            yield f"the task's {name}", read_text(file)
