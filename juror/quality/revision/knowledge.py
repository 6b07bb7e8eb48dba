"""Does a draft still hold all that its original knew? Unlike a variant, it may hold more.

The preservation check of variants pairs whole runs of blocks, and would take a reworded sentence
with a new one beside it for a changed fact. So blocks are paired one by one here, and each pair
goes through that check.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from juror.quality.revision.surroundings import MARKER, misread, number_of
from juror.skills.contents import Contents
from juror.skills.markdown import BlockKind
from juror.skills.pointers import Form
from juror.variants.check.align import align, link
from juror.variants.check.findings import Finding, Passage, Problem
from juror.variants.check.links import broken_links, pointer_fault
from juror.variants.check.rewording import Replacement, examine
from juror.variants.check.structure import misplaced
from juror.variants.check.units import Prose, TextUnit
from juror.variants.words import content_stems, is_word, stem, tokens

#: The share of a block's words that another must have to be its rewording.
_LIKENESS = 0.5
#: The search for rewordings is quadratic, and a draft that changes this much fails anyway.
_MOST_REWORDED = 200
_ARTICLES = ("a", "an", "the")
_OWN_FILE = re.compile(r"(?<![\w./-])(?:\./)?((?:scripts|references|assets)/[\w./-]*\.\w+)")


class Edit(StrEnum):
    ADDED = "added"
    #: The author's words are all there, and more sentences follow.
    EXTENDED = "extended"
    REWORDED = "reworded"
    RENUMBERED = "renumbered"


@dataclass(frozen=True)
class TextChange:
    """Something that the model wrote, for the author to confirm."""

    edit: Edit
    #: Lines of the revised ``SKILL.md``.
    first_line: int
    last_line: int
    #: The author's text, where there was one.
    was: str | None
    in_description: bool = False


@dataclass
class KnowledgeCheck:
    #: Each of these refuses the draft.
    findings: list[Finding] = field(default_factory=list)
    #: With more words but the same facts; a model must still find that the meaning is the same.
    passages: list[Passage] = field(default_factory=list)
    changes: list[TextChange] = field(default_factory=list)


def account_for(source: Contents, draft: Contents) -> KnowledgeCheck:
    """Find every block of the source's prose in the draft, and list what else the draft has."""
    ours, theirs, account = Prose(source), Prose(draft), KnowledgeCheck()
    for unit in [*ours.units, *theirs.units]:
        if unit.block.kind is BlockKind.TEXT:  # A new step renumbers those after it.
            unit.key = "t" + MARKER.sub(r"\1- ", unit.key[1:])
    align(ours, theirs)
    missing = [unit for unit in ours.units if not unit.match]
    for old in missing[:_MOST_REWORDED]:
        if new := _extension(old, theirs):
            link(old, new)
    for old in missing[:_MOST_REWORDED]:
        if not old.match and (new := _rewording(old, theirs)):
            link(old, new)
    for old in ours.units:
        for result in _examine(ours, theirs, old):
            if isinstance(result, Finding):
                account.findings.append(result)
            else:
                account.passages.append(result)
    account.findings += [*misplaced(ours, theirs), *broken_links(ours, theirs)]
    account.findings += [*misread(ours, theirs), *_invented_files(source, theirs)]
    account.changes = _changes(theirs.by_document[draft.entry])
    return account


def _extends(old: TextUnit, new: TextUnit) -> bool:
    """Only whole sentences may follow: "Round the sum" is not kept in "Round the sum down"."""
    if old.block.kind is not BlockKind.TEXT or not new.key.startswith(old.key):
        return False
    rest = new.key[len(old.key) :]
    return bool(re.match(r"\s+\S" if old.key[-1] in ".!?。" else r"\.(?:\s+\S|$)", rest))


def _extension(old: TextUnit, theirs: Prose) -> TextUnit | None:
    return next((new for new in theirs.units if not new.match and _extends(old, new)), None)


def _rewording(old: TextUnit, theirs: Prose) -> TextUnit | None:
    words = set(content_stems(old.block.text))
    likeness = {}
    for new in theirs.units:
        if not new.match and new.block.kind is old.block.kind:
            others = set(content_stems(new.block.text))
            if len(words & others) >= _LIKENESS * len(words) > 0:
                likeness[new] = len(words & others) / len(words | others)
    return max(likeness, key=likeness.__getitem__, default=None)


def _examine(ours: Prose, theirs: Prose, old: TextUnit) -> Iterator[Finding | Passage]:
    new = old.match
    if not new:
        yield Finding(Problem.LOST, old.place, f"{old.block.kind} {old.quoted}")
    elif _extends(old, new):
        for was, now in zip(old.pointers, new.pointers, strict=False):
            if fault := pointer_fault(ours, theirs, (old, was), (new, now)):
                yield Finding(Problem.LINK, new.place, fault)
    elif old.key != new.key:
        result = examine(ours, theirs, Replacement([old], [new]))
        if isinstance(result, Passage) and _says_less(old, new):
            result = Finding(Problem.LOST, old.place, f"words of {old.quoted}, now {new.quoted}")
        yield result


def _says_less(old: TextUnit, new: TextUnit) -> bool:
    """A judge may miss "must" turned to "may", and revising needs no word dropped or moved."""
    was, now = (
        (stem(word) for word in tokens(unit.key[1:]) if is_word(word) and word not in _ARTICLES)
        for unit in (old, new)
    )
    return not all(word in now for word in was)  # Each search goes on from the last find.


def _invented_files(source: Contents, theirs: Prose) -> Iterator[Finding]:
    """New text may not send the agent to a file that the skill lacks."""
    draft = theirs.contents
    known = "\n".join(b.text for each in source.documents.values() for b in each.blocks)
    for unit in theirs.units:
        if unit.match and unit.match.key == unit.key:
            continue
        links = (pointer for pointer in unit.pointers if pointer.form is Form.LINK)
        dead = [each.address for each in links if not draft.locate(unit.document.path, each)]
        dead += [path for path in _OWN_FILE.findall(unit.block.text) if not draft.exists(path)]
        for path in dict.fromkeys(dead):
            if path not in known:
                yield Finding(Problem.LINK, unit.place, f"the skill has no {path}")


def _edit(new: TextUnit) -> Edit | None:
    if not (old := new.match):
        return Edit.ADDED
    if old.key != new.key:
        return Edit.EXTENDED if _extends(old, new) else Edit.REWORDED
    return Edit.RENUMBERED if number_of(old) != number_of(new) else None


def _changes(units: list[TextUnit]) -> list[TextChange]:
    """Added or renumbered blocks that follow each other are one change."""
    changes: list[TextChange] = []
    before = None
    for unit in units:
        edit, first = _edit(unit), unit.block.first
        if edit is before and edit in (Edit.ADDED, Edit.RENUMBERED):
            first = changes.pop().first_line
        if edit:
            has_past = unit.match and edit is not Edit.RENUMBERED
            was = unit.match.block.text if unit.match and has_past else None
            changes.append(TextChange(edit, first, unit.block.last, was))
        before = edit
    return changes
