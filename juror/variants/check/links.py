"""Check that every pointer still leads to the same text or file, and that all can be reached."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from juror.skills.contents import Contents, Target
from juror.skills.document import Document, slug
from juror.skills.load import ENTRY
from juror.skills.paths import anchor_part
from juror.skills.pointers import (
    MARKDOWN_SUFFIXES,
    Form,
    Pointer,
    label_is_address,
    quoted_mentions,
)
from juror.variants.check.findings import Finding, Problem
from juror.variants.check.units import Prose, TextUnit, excerpt
from juror.variants.words import as_label, name_words

#: Text that the source has twice is the same target if this many blocks agree.
_WINDOW = 8

#: A pointer and the block that holds it.
Held = tuple[TextUnit, Pointer]


def broken_links(source: Prose, variant: Prose) -> Iterator[Finding]:
    for unit in source.units:
        if unit.match and unit.document.pointers[unit.index] and unit.match.key == unit.key:
            for ours, theirs in zip(unit.pointers, unit.match.pointers, strict=True):
                if fault := pointer_fault(source, variant, (unit, ours), (unit.match, theirs)):
                    yield Finding(Problem.LINK, unit.match.place, fault)
                elif fault := _wording_fault(source, variant, (unit, ours), (unit.match, theirs)):
                    yield Finding(Problem.CHANGED, unit.match.place, fault)


def pointer_fault(source: Prose, variant: Prose, was: Held, now: Held) -> str | None:
    """How a pointer of the variant fails to lead where the source's does."""
    (unit, ours), (found, theirs) = was, now
    goal = source.contents.resolve(unit.document.path, unit.index, ours)
    elsewhere = f"{theirs.address} does not lead where {ours.address} did ({unit.place})"
    reached = variant.contents.locate(found.document.path, theirs)
    if goal is None:
        # A dead anchor may come to life, when a heading of that name joins its page.
        title = _title(variant, reached) if ours.address.startswith("#") else None
        revived = title and slug(title) == anchor_part(ours)
        return None if revived or ours.address == theirs.address else elsewhere
    if goal.path not in source.contents.documents:
        return None if _same_file(variant.contents, goal, now, reached, ours) else elsewhere
    folder = source.contents.paths.exact(unit.document.path, ours)
    same_address = folder == variant.contents.paths.exact(found.document.path, theirs)
    if (
        same_address
        and folder in source.contents.paths.folders
        and goal.path in variant.by_document
    ):
        return None
    if reached is None or (goal.exact and not reached.exact):
        return f"{theirs.address} leads nowhere"
    return None if _arrives(source, variant, goal, reached) else elsewhere


def _same_file(
    variant: Contents, goal: Target, now: Held, reached: Target | None, ours: Pointer
) -> bool:
    found, theirs = now
    readings = variant.paths.readings(found.document.path, theirs)
    if goal.path in readings or (not goal.exact and reached and reached.path == goal.path):
        return anchor_part(ours) == anchor_part(theirs) and not _gone(variant, goal.path)
    # Another skill's prose moves too, and its entry then holds it or says where it is.
    entries = [path for path in readings if path.endswith(f"/{ENTRY}")]
    inside = any(goal.path.startswith(path.removesuffix(ENTRY)) for path in entries)
    return inside and goal.path.lower().endswith(MARKDOWN_SUFFIXES)


def _gone(variant: Contents, path: str) -> bool:
    """Whether a path leads into a neighbouring skill that no longer has that file."""
    if not variant.folder or not path.startswith("../") or variant.exists(path):
        return False
    folder = posixpath.dirname(path)
    while posixpath.basename(folder) != ".." and not variant.exists(f"{folder}/{ENTRY}"):
        folder = posixpath.dirname(folder)
    return posixpath.basename(folder) != ".." and path.lower().endswith(MARKDOWN_SUFFIXES)


def _arrives(source: Prose, variant: Prose, goal: Target, reached: Target) -> bool:
    if reached.path not in variant.by_document:
        return False
    if goal.path == source.contents.entry and goal.block is None:
        return reached.path == variant.contents.entry
    wanted = source.next_matched(source.first_from(goal.path, goal.block or 0))
    if not wanted or not wanted.match:
        return True  # The text is lost, which is reported on its own.
    landing = variant.first_from(reached.path, reached.block or 0)
    met = variant.next_matched(landing)
    if met is wanted.match:
        return True
    if reached.block is None and wanted.match.document.path == reached.path:
        return reached.path != variant.contents.entry
    if landing and not landing.match and landing.block.level and landing.key == wanted.key:
        return True  # The heading was left behind with a link, which is checked as navigation.
    ahead = [unit for step in range(_WINDOW) if (unit := source.beside(wanted, step))]
    twins = (met and variant.beside(met, step) for step in range(len(ahead)))
    return all(twin and twin.key == unit.key for unit, twin in zip(ahead, twins, strict=True))


def _wording_fault(source: Prose, variant: Prose, was: Held, now: Held) -> str | None:
    """A link's words may change only where they were the name of a file that has moved."""
    (unit, ours), (found, theirs) = was, now
    titles = [pointer.detail if pointer.form is Form.LINK else "" for pointer in (ours, theirs)]
    if titles[0] != titles[1]:
        return f"a link's title is now {titles[1] or 'missing'} ({unit.place})"
    reached = variant.contents.locate(found.document.path, theirs)
    if reached and (ours.address, ours.label) != (theirs.address, theirs.label):
        known = _words(f"{ours.address} {ours.label}")
        if stray := stray_words(variant.contents, theirs, reached) - known:
            return f'a link\'s path now has "{min(stray)}", which its file has not ({unit.place})'
    if ours.label.split() == theirs.label.split():
        return None
    if label_is_address(ours):
        if label_is_address(theirs) or theirs.label == theirs.address:
            return None
        goal = source.contents.resolve(unit.document.path, unit.index, ours)
        names = goal and (_title(source, goal), _title(variant, reached), name_words(goal.path))
        if names and as_label(theirs.label) in names:
            return None
    return f"a link reads {excerpt(theirs.label)}, and read {excerpt(ours.label)} ({unit.place})"


def stray_words(contents: Contents, pointer: Pointer, target: Target) -> set[str]:
    """Words in a pointer's address, or in a label that looks like one, that name no place."""
    written = [pointer.address, pointer.label.strip("`* ") if label_is_address(pointer) else ""]
    paths = " ".join(each.removeprefix(contents.paths.root_prefix(each)) for each in written)
    anchor = anchor_part(pointer) if target.path in contents.documents else ""
    return _words(paths) - _words(f"{contents.folder_name} {target.path} {anchor}")


def _words(path: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{2,}", unquote(path).lower()))


def _title(prose: Prose, target: Target | None) -> str | None:
    document = target and prose.contents.documents.get(target.path)
    if not target or not document or not document.blocks:
        return None
    return as_label(document.section_of[target.block or 0].title)


def unreachable(source: Contents, variant: Contents) -> Iterator[Finding]:
    """Files of prose that no pointer leads to, unless the author left them so."""
    if unlinked := orphans(variant):
        for path in sorted(unlinked - orphans(source)):
            yield Finding(Problem.UNREACHABLE, path, f"nothing leads to it from {variant.entry}")


def orphans(contents: Contents) -> set[str]:
    return set(contents.documents) - reachable(contents, [contents.entry])


def reachable(contents: Contents, starts: Iterable[str]) -> set[str]:
    """These files of prose and all that they lead to, without a way back through the entry."""
    seen = set(starts)
    pending = list(seen)
    while pending and len(seen) < len(contents.documents):
        document = contents.documents[pending.pop()]
        found = named_in(contents, document, range(len(document.blocks))) - seen
        seen |= found
        pending += found
    return seen


def named_in(contents: Contents, document: Document, blocks: range) -> set[str]:
    """The references that some blocks point to, or name in code."""
    pointers = [pointer for index in blocks for pointer in document.pointers[index]]
    pointers += [p for index in blocks for p, _ in quoted_mentions(document.blocks[index])]
    targets = (contents.locate(document.path, pointer) for pointer in pointers)
    paths = {target.path for target in targets if target and target.path in contents.documents}
    return paths - {contents.entry}
