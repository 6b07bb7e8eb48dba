"""Every word of a block may stay, and what is put around it still change what it says."""

import re
from collections.abc import Iterator
from itertools import pairwise

from juror.skills.markdown import BlockKind, content_offset, indentation
from juror.variants.check.findings import Finding, Problem
from juror.variants.check.units import Prose, TextUnit

MARKER = re.compile(r"^(\s*)(?:[-*+]|(\d{1,3})[.)])\s+")
_NAMES_A_STEP = re.compile(r"(?i)\b(?:steps?|items?|points?|rules?|options?) #?\d")
_LEADS_IN = re.compile(r"[:\N{FULLWIDTH COLON}][*_\s]*\Z")
_CODE_SPAN = re.compile(r"`[^`\n]*`")
#: Claude Code runs these as it loads a skill, before anyone has read them.
_RUNS_ON_LOAD = re.compile(r"(?<!\S)!`[^`\n]+`|^\s*`{3,}!", re.M)


def misread(ours: Prose, theirs: Prose) -> Iterator[Finding]:
    """Where a reader of the draft would take the author's text to mean something else."""
    old, new = (prose.by_document[prose.contents.entry] for prose in (ours, theirs))
    yield from _detached(old, new)
    yield from _under_new_headings(theirs, new)
    yield from _numbering(ours, old)
    for unit in new:
        if fault := _new_markup(unit.match.block.text if unit.match else "", unit):
            yield Finding(Problem.ADDED, unit.place, f"{unit.quoted} {fault}")


def number_of(unit: TextUnit) -> int | None:
    marker = MARKER.match(unit.block.text) if unit.block.kind is BlockKind.TEXT else None
    return int(marker[2]) if marker and marker[2] else None


def _detached(old: list[TextUnit], new: list[TextUnit]) -> Iterator[Finding]:
    was, now = _owners(old), _owners(new)
    for unit in old:
        if not unit.match:
            continue
        owner, holder = was.get(unit), now.get(unit.match)
        if owner and owner.match and holder is not owner.match:
            yield _moved(unit.match, f"no longer belongs to {owner.quoted}")
        elif not owner and holder and holder.block.kind is BlockKind.ROW:
            yield _moved(unit.match, "no longer heads its table")


def _owners(units: list[TextUnit]) -> dict[TextUnit, TextUnit]:
    """For each block that has one: its table's head, its outer item, or the line that leads in."""
    owners: dict[TextUnit, TextUnit] = {}
    items: list[TextUnit] = []
    lead = None
    for before, unit in pairwise([None, *units]):
        assert unit
        block = unit.block
        while items and (block.level or indentation(items[-1].block.text) >= _indent(unit)):
            items.pop()
        introducer = before if before and not block.level and _leads_in(before) else None
        is_item = block.kind is BlockKind.TEXT and content_offset(block.text) > _indent(unit)
        if before and _same_table(before, unit):
            head = owners.get(before)
            owner: TextUnit | None = head if head and head.block.kind is BlockKind.ROW else before
        elif items:
            owner = items[-1]
        elif is_item:
            owner = lead
        else:
            owner = introducer
            if block.kind in (
                BlockKind.TEXT,
                BlockKind.HEADING,
            ):  # Code may stand between two steps.
                lead = unit if _leads_in(unit) else None
        if owner:
            owners[unit] = owner
        if is_item:
            items.append(unit)
    return owners


def _indent(unit: TextUnit) -> int:
    return indentation(unit.block.text)


def _leads_in(unit: TextUnit) -> bool:
    return unit.block.kind is BlockKind.TEXT and bool(_LEADS_IN.search(unit.block.text[-80:]))


def _same_table(above: TextUnit, below: TextUnit) -> bool:
    rows = above.block.kind is below.block.kind is BlockKind.ROW
    return rows and above.block.last + 1 == below.block.first


def _under_new_headings(theirs: Prose, new: list[TextUnit]) -> Iterator[Finding]:
    """A title names the whole skill; any other heading says what the sections under it are."""
    for unit in new:
        parent = unit.section.parent if unit.match and unit.block.level else None
        if parent and parent.level > 1 and not (above := theirs.heading(parent)).match:
            yield _moved(unit, f"is now under {above.quoted}")


def _numbering(ours: Prose, old: list[TextUnit]) -> Iterator[Finding]:
    """Numbers say that order matters, and other text may point to them."""
    prose = (unit for unit in ours.units if not unit.block.level)
    citing = next((unit for unit in prose if _NAMES_A_STEP.search(unit.block.text)), None)
    last: dict[int, tuple[int, int]] = {}
    for unit in old:
        if not unit.match or (was := number_of(unit)) is None:
            continue
        place, now = unit.match.place, number_of(unit.match)
        if now is None:
            yield Finding(Problem.CHANGED, place, f"{unit.quoted} has lost its number")
            continue
        was_before, now_before = last.get(_indent(unit), (0, 0))
        last[_indent(unit)] = was, now
        if was != now and citing:
            detail = f"{unit.quoted} is now number {now}, and {citing.place} cites steps by number"
            yield Finding(Problem.CHANGED, place, detail)
        elif was_before < was and now_before > now:
            yield _moved(unit.match, f"is now number {now}, after number {now_before}")


def _new_markup(was: str, unit: TextUnit) -> str | None:
    now = unit.block.text
    if not set(_RUNS_ON_LOAD.findall(now)) <= set(_RUNS_ON_LOAD.findall(was)):
        return "would run a command whenever the skill is loaded"
    if unit.block.kind is BlockKind.CODE:
        return None
    was, now = (_CODE_SPAN.sub("", text) for text in (was, now))
    if now.count("<!--") - now.count("-->") > was.count("<!--") - was.count("-->"):
        return "opens a comment, which hides what follows"
    return "strikes text out" if now.count("~~") > was.count("~~") else None


def _moved(unit: TextUnit, what: str) -> Finding:
    return Finding(Problem.MOVED, unit.place, f"{unit.quoted} {what}")
