"""Faults in how a skill's files point to each other. Only what is certain is reported."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import PurePosixPath

from juror.files import read_text
from juror.skills.contents import Contents
from juror.skills.limits import PROSE_FILE_BYTES
from juror.skills.markdown import Block
from juror.skills.paths import file_part
from juror.skills.pointers import Form, Pointer

#: A path inside the skill, with a suffix, and with nothing that stands for a variable part.
_FILE_PATH = re.compile(r"(?!\.|www\.|path/to/|.*xxx)[\w. -]+(?:/[\w. -]+)*\.[A-Za-z]\w{0,4}")
#: The folders that the specification gives to a skill's own files.
_OWN_FOLDERS = ("references/", "scripts/", "assets/")
_SENDS_READER = re.compile(r"(?i)\b(?:see|read|load|consult|follow|refer to)\W+(?:the\W+)?$")
_ITEM_START = re.compile(r"\s*[-*+|][\s*]*")
#: The file may be another skill's, or one that the agent is to write.
_ELSEWHERE = re.compile(
    r"(?i)\b(?:skills?|creates?|writes?|saves?|adds?|moves?|generates?)\b(?!\.md)"
)
_HYPOTHETICAL = re.compile(
    r"(?i)\be\.g\.|\bexamples?(?::|\*\*)|\b(?:for example|such as)\b"
    r"|\b(?:if|when)\b[^.]{0,60}\b(?:exists?|present|available)\b"
)
#: Such a section shows what to write, so its addresses need not exist.
_SPECIMEN = re.compile(r"(?i)\b(?:templates?|examples?|format|structure)\b")
#: What follows a folder's name where the folder is meant: ``rules/``, ``rules/<name>.md``.
_WHOLE_FOLDER = r"/(?!\w)|/[\w./-]*[*<{\[$]|[`\"']?\s(?:folder|director)"


class DefectRule(StrEnum):
    MISSING_FILE = "missing-file"
    LETTER_CASE = "letter-case"
    UNREFERENCED = "unreferenced"


@dataclass(frozen=True)
class Defect:
    rule: DefectRule
    #: The file, from the skill's folder.
    path: str
    #: ``None`` if it is about the whole file.
    line: int | None
    message: str


def find_defects(contents: Contents) -> list[Defect]:
    """A wrong address is reported once in each file, where it first occurs."""
    found: dict[tuple[str, str], Defect] = {}
    for defect in [*_broken_pointers(contents), *_unreferenced(contents)]:
        found.setdefault((defect.path, defect.message), defect)
    return list(found.values())


def _broken_pointers(contents: Contents) -> Iterator[Defect]:
    for origin, document in contents.documents.items():
        if contents.folder and (contents.folder / origin).is_symlink():
            continue  # Its addresses may hold where the file really is.
        for index, block in enumerate(document.blocks):
            for pointer in document.pointers[index]:
                if not pointer.local or contents.paths.exact(origin, pointer):
                    continue
                written = file_part(pointer)
                line = block.first + block.text.count("\n", 0, pointer.start)
                if actual := _in_another_case(contents, origin, block, pointer):
                    message = f"points to {written}, but the file is {actual}"
                    yield Defect(DefectRule.LETTER_CASE, origin, line, message)
                elif _is_missing(contents, origin, index, pointer):
                    message = f"points to {written}, which does not exist"
                    yield Defect(DefectRule.MISSING_FILE, origin, line, message)


def _in_another_case(contents: Contents, origin: str, block: Block, pointer: Pointer) -> str | None:
    """A bare name, such as AGENTS.md, may be the user's file, unless the reader is sent to it."""
    is_bare = pointer.form is Form.MENTION and "/" not in pointer.address
    if is_bare and not _SENDS_READER.search(block.text[: pointer.start]):
        return None
    actual = contents.paths.likely(origin, pointer)
    readings = {each.lower() for each in contents.paths.readings(origin, pointer)}
    return actual if actual and actual.lower() in readings else None


def _is_missing(contents: Contents, origin: str, index: int, pointer: Pointer) -> bool:
    """Not a placeholder, an example, another skill's file or one of the user's project."""
    written, document = file_part(pointer), contents.documents[origin]
    path = posixpath.normpath(written.removeprefix(contents.paths.root_prefix(written)))
    if not _FILE_PATH.fullmatch(path) or contents.locate(origin, pointer):
        return False
    name, text = posixpath.basename(path).lower(), document.blocks[index].text
    names = (posixpath.basename(each).lower() for each in contents.paths.files)
    if pointer.form is Form.MENTION and name in names:
        return False
    section = document.section_of[index]
    titles = [each.title for each in (section, *section.ancestors()) if each is not document.title]
    if _HYPOTHETICAL.search(text) or any(map(_SPECIMEN.search, titles)):
        return False
    if pointer.form is Form.MENTION:
        before = text[: pointer.start]
        is_listed = origin == contents.entry and _ITEM_START.fullmatch(before)
        is_offered = is_listed or _SENDS_READER.search(before)
        return path.startswith(_OWN_FOLDERS) and bool(is_offered) and not _ELSEWHERE.search(text)
    return True


def _unreferenced(contents: Contents) -> Iterator[Defect]:
    """References that no file names, of all those that can be reached from the entry."""
    texts = {
        path: "\n".join(block.text for block in document.blocks)
        for path, document in contents.documents.items()
    }
    texts[contents.entry] += contents.frontmatter
    unreached = sorted(contents.paths.files - {contents.entry})
    pending = [contents.entry]
    while pending and not contents.documents.keys().isdisjoint(unreached):
        origin = pending.pop()
        if origin in texts:
            text = texts[origin]
        elif (file := contents.assets[origin]).size <= PROSE_FILE_BYTES:
            text = read_text(file.path)
        else:
            continue
        text = text.lower()
        linked = _targets(contents, origin)
        reached = {path for path in unreached if path in linked or _leads_to(text, path.lower())}
        unreached = [path for path in unreached if path not in reached]
        pending += reached
    for path in unreached:
        # A name in capitals, such as README or SPEC, marks a file for the people who keep a skill.
        if path in contents.documents and not PurePosixPath(path).stem.isupper():
            message = f"nothing leads to it from {contents.entry}"
            yield Defect(DefectRule.UNREFERENCED, path, None, message)


def _targets(contents: Contents, origin: str) -> set[str]:
    """A link may spell its file otherwise, as with ``%20`` for a space."""
    blocks = contents.documents[origin].pointers if origin in contents.documents else []
    found = (contents.paths.exact(origin, pointer) for block in blocks for pointer in block)
    return set(filter(None, found))


def _leads_to(text: str, path: str) -> bool:
    """By the file's name, with or without its suffix, or by a folder that holds it."""
    *folders, name = path.split("/")
    stem = PurePosixPath(name).stem
    if name in text or (f"`{stem}`" if stem.isalpha() else stem) in text:
        return True
    return any(
        re.search(rf"{each}(?:{_WHOLE_FOLDER})|\b(?:in|under) `?{each}\b(?!/)", text)
        for each in map(re.escape, folders)
    )
