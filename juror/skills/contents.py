"""A whole skill: its prose as documents, its assets, and where its pointers lead."""

import posixpath
import re
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from juror.files import read_text
from juror.skills.document import Document
from juror.skills.limits import PROSE_FILE_BYTES
from juror.skills.load import Skill, folder_name, load_skill
from juror.skills.markdown import BlockKind, closed_text
from juror.skills.paths import Paths, anchor_part
from juror.skills.pointers import MARKDOWN_SUFFIXES, Form, Pointer
from juror.skills.prose import held_in_place, may_be_prose
from juror.skills.tree import File, Tree

# "Save it as report.md" names the user's file, even if the skill has a references/report.md.
_MAKES_A_FILE = re.compile(
    r"(?i)\b(?:writ(?:e|es|ten)|creates?|sav(?:e|es|ed)|outputs?|generates?|produces?|named|called)"
    r"\b[^.;,]{0,40}$"
)


@dataclass(frozen=True, slots=True)
class Target:
    #: From the skill's folder; it starts with ``..`` if it lies outside.
    path: str
    #: In a document: the first block of the section that an anchor names.
    block: int | None = None
    #: False if the pointer is a little off, or its anchor does not exist.
    exact: bool = True


@dataclass
class Contents:
    name: str
    folder_name: str
    entry: str
    #: As written; empty if there is none.
    frontmatter: str
    #: By path, the entry first.
    documents: dict[str, Document]
    assets: dict[str, File]
    empty_folders: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: Links that were not followed.
    skipped: Collection[str] = ()
    #: Where the skill lies, for pointers that leave it.
    folder: Path | None = None
    #: Its path in its folder of skills.
    path: str = "."

    @cached_property
    def paths(self) -> Paths:
        return Paths([*self.documents, *self.assets], self.folder_name)

    @cached_property
    def code(self) -> set[str]:
        blocks = (block for document in self.documents.values() for block in document.blocks)
        return {closed_text(block) for block in blocks if block.kind is BlockKind.CODE}

    @cached_property
    def outside(self) -> list[str]:
        """The paths that its pointers lead to, beyond its own files."""
        paths = {target.path for origin in self.documents for *_, target in self.targets(origin)}
        return sorted(paths - self.paths.files - set(self.paths.folders))

    @property
    def merged_entries(self) -> list[Document]:
        """If several skills were merged into this one, the entry of each."""
        others = (each for path, each in self.documents.items() if path != self.entry)
        return [each for each in others if each.is_entry]

    def origin(self, path: str) -> tuple[str, str] | None:
        """The skill and the file in which an author wrote a document."""
        return self.path, path

    def exists(self, path: str) -> bool:
        # By the letter of the path: a skill reached through a link has the link's neighbours.
        folder = self.folder and self.folder.absolute().as_posix()
        return bool(folder) and posixpath.exists(posixpath.normpath(f"{folder}/{path}"))

    def resolve(self, origin: str, block: int, pointer: Pointer) -> Target | None:
        """Like ``locate``, unless the sentence shows that a mention means some other file."""
        target = self.locate(origin, pointer)
        return (
            None
            if not target or self._means_another(origin, block, pointer, target.path)
            else target
        )

    def locate(self, origin: str, pointer: Pointer) -> Target | None:
        """Where a pointer in the document ``origin`` leads; ``None`` if nowhere."""
        if not pointer.local:
            return None
        path = self.paths.exact(origin, pointer) or self._inexact(origin, pointer)
        if path is None:
            return None
        if path in self.paths.folders:
            if pointer.form is Form.MENTION:
                return None
            inside = self.paths.folders[path]
            return Target(inside[0] if all(each in self.documents for each in inside) else path)
        to_the_letter = path in self.paths.readings(origin, pointer)
        anchor = anchor_part(pointer)
        if path not in self.documents or not anchor:
            return None if pointer.address == "#" else Target(path, exact=to_the_letter)
        if section := self.documents[path].anchors.get(anchor):
            return Target(path, section.start, to_the_letter)
        return None if pointer.address.startswith("#") else Target(path, exact=False)

    def targets(self, origin: str) -> Iterator[tuple[int, Pointer, Target]]:
        """Each pointer of a document that leads somewhere, with its block."""
        for block, pointers in enumerate(self.documents[origin].pointers):
            for pointer in pointers:
                if target := self.resolve(origin, block, pointer):
                    yield block, pointer, target

    def _inexact(self, origin: str, pointer: Pointer) -> str | None:
        """A file beside the skill or in a skill inside it, else the own file that was meant."""
        likely = self.paths.likely(origin, pointer)
        readings = [path for path in self.paths.readings(origin, pointer) if path[0] != "/"]
        for path in readings:
            if path.lower() != (likely or "").lower() and self.exists(path):
                return path
        # A link out of the skill may work only once it is installed, so it is kept pointing there.
        leaves = readings and readings[0].startswith("../") and pointer.form is not Form.MENTION
        return likely or (readings[0] if leaves else None)

    def _means_another(self, origin: str, block: int, pointer: Pointer, path: str) -> bool:
        if pointer.form is not Form.MENTION or "/" in pointer.address or "#" in pointer.address:
            return False
        text = self.documents[origin].blocks[block].text
        before = text[max(0, pointer.start - 60) : pointer.start]
        generic = pointer.address.lower() in ("skill.md", "readme.md") and "/" in path
        return generic or path == self.entry or ("/" in path and bool(_MAKES_A_FILE.search(before)))


def read_source(folder: Path, tree: Tree, path: str = ".") -> Contents:
    """Read a skill as its author wrote it, and decide which of its files are prose."""
    skill = load_skill(folder)
    documents = _documents(skill, tree, [name for name in tree.files if may_be_prose(name)], ())
    held = held_in_place(skill.entry, documents, tree.files, Paths(tree.files, folder_name(folder)))
    contents = _contents(skill, tree, {n: each for n, each in documents.items() if n not in held})
    contents.path = path
    contents.notes += skill.warnings
    contents.notes += [f"{name} {why}, and is left out" for name, why in tree.skipped.items()]
    contents.notes += [f"{name} stays a file, because {why}" for name, why in held.items() if why]
    return contents


def read_variant(folder: Path, tree: Tree, source: Contents) -> Contents:
    """Read a variant, in which all Markdown but the source's assets counts as prose."""
    skill = load_skill(folder)
    names = [name for name in tree.files if name.lower().endswith(MARKDOWN_SUFFIXES)]
    prose = [name for name in names if name not in source.assets]
    contents = _contents(skill, tree, _documents(skill, tree, prose, source.code))
    contents.folder_name = source.folder_name
    return contents


def _documents(
    skill: Skill, tree: Tree, names: list[str], known_code: Container[str]
) -> dict[str, Document]:
    first_line = skill.frontmatter.text.count("\n") + 1
    documents = {skill.entry: Document(skill.entry, skill.body, first_line, known_code)}
    for name in names:
        if name != skill.entry:
            text = read_text(tree.files[name].path, PROSE_FILE_BYTES)
            if text.strip() and "\0" not in text:
                documents[name] = Document(name, text, 1, known_code)
    return documents


def _contents(skill: Skill, tree: Tree, documents: dict[str, Document]) -> Contents:
    return Contents(
        name=skill.name,
        folder_name=folder_name(skill.folder),
        entry=skill.entry,
        frontmatter=skill.frontmatter.text,
        documents=documents,
        assets={name: file for name, file in tree.files.items() if name not in documents},
        empty_folders=tree.empty_folders,
        skipped=tree.skipped,
        folder=skill.folder,
    )
