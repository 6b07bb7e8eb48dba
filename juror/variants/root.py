"""Decide what a ``pd`` root keeps: the purpose, and what must always be obeyed."""

import re
from dataclasses import dataclass
from itertools import groupby

from juror.skills.contents import Contents
from juror.skills.document import Document, Section, plain
from juror.skills.markdown import Kind
from juror.variants.topics import (
    CRUMB,
    LARGE,
    Span,
    Topic,
    can_cut,
    divide,
    gather,
    outline,
    pack,
    size,
)

AIM = 150
LIMIT = 220
#: With less than this to move, a reference would cost more than it saves.
_WORTH_MOVING = 12
_OPENING = 80
_SHORT_SECTION = 30
_CHAPTERS = 2
#: A section of this size that is most of the skill is divided, so as not to be one dump.
_DUMP = 60
#: Each topic takes a line of the root, so beyond this many, neighbours share a file.
_MOST_TOPICS = 80

_PURPOSE = re.compile(
    r"(?i)^\W*(?:\d+\W+)?(?:overview|purpose|introduction|about|goals?|scope|summary|role"
    r"|objectives?|what (?:this|it)\b.*|(?:when|do not|don't) (?:not )?(?:to )?(?:use|apply)\b.*"
    r"|use (?:this skill )?when\b.*)\W*$|概述|简介|目的"
)
_PROCEDURE = re.compile(r"(?i)^\W*(?:instructions|how to use(?: this skill)?)\W*$")
_BINDING = re.compile(
    r"(?i)\b(?:important|critical(?! path| value| point)|mandatory|must|never|always|do not|don't"
    r"|guardrails?|warnings?|cautions?|non-negotiables?|iron law|before you (?:start|begin)"
    r"|red lines)\b|^\W*(?:(?:\d+|the|core|key|hard|golden|ground|general|global|house|basic|safety"
    r"|output|and)\W+)*(?:rules?|constraints|requirements|principles?|safety|prerequisites"
    r"|invariants|limitations)\b|注意|重要|必须|禁止"
)
_OBLIGATION = re.compile(r"(?i)\b(?:must|never|always|do not|don't)\b")
_SHOUTED = re.compile(r"\b(?:MUST|NEVER|ALWAYS|CRITICAL|IMPORTANT|MANDATORY|DO NOT)\b")


@dataclass(frozen=True)
class Split:
    kept: list[Span]
    moved: list[Topic]


def is_binding(span: Span) -> bool:
    """Whether its heading says that a main section holds rules for every use of the skill."""
    return _is_main(span) and bool(_BINDING.search(plain(span.section.title)))


def _is_main(span: Span) -> bool:
    section, title = span.section, span.document.title
    parent = section.parent
    return section is not title and (parent is None or parent is title or parent.level == 1)


def _with_chapters_opened(mains: list[Span]) -> tuple[list[Span], list[Span]]:
    """Look inside a further top-level heading that has rules or a purpose of its own.

    Returns those headings, which stay in the root, and the main sections.
    """
    chapters: list[Span] = []
    opened: list[Span] = []
    for span in mains:
        section = span.section
        own = Span(span.document, section.start, section.stop)
        parts = [Span.whole(span.document, child) for child in section.children]
        general = any(is_binding(part) or states_purpose(part.section) for part in parts)
        if section.level == 1 and general and own.size < CRUMB and len(chapters) < _CHAPTERS:
            chapters.append(own)
            opened += parts
        else:
            opened.append(span)
    return chapters, opened


def split_entry(source: Contents, entry: Document, other_lines: int) -> Split:
    """Divide ``SKILL.md``. The root needs ``other_lines`` for frontmatter and other references."""
    opening, mains = outline(entry)
    total = opening.size + size(mains)
    opening, overflow = _shorten(opening, AIM - other_lines)
    chapters, mains = _with_chapters_opened(mains)
    kept = [opening, *chapters]
    used = other_lines + sum(span.lines for span in kept) + min(len(mains), AIM // 3)
    for wanted, room in [
        (is_binding, LIMIT - 20),
        (_is_short_and_general, AIM),
        (lambda span: _is_index(source, span) or _is_mostly_rules(span), AIM),
    ]:
        for span in mains:
            # Only rules may make the root most of the skill.
            modest = wanted is is_binding or size([*kept, span]) <= total / 2
            if used + span.lines <= room and span not in kept and modest and wanted(span):
                kept.append(span)
                used += span.lines

    staying = {span.start for span in kept[1:]}
    rest = [span for span in mains if span.start not in staying]
    if size(rest) < _WORTH_MOVING and used + size(rest) <= LIMIT - 20:
        kept, rest = kept + rest, []
    limit = max(_DUMP, min(LARGE, size(rest) * 4 // 5))
    topics = gather(rest, limit)
    if len(topics) > _MOST_TOPICS:
        limit = max(_DUMP, 2 * size(rest) // _MOST_TOPICS)
        by_chapter = groupby(rest, key=lambda span: span.chapter)
        topics = [topic for _, spans in by_chapter for topic in pack(list(spans), limit)]
    moved = _without_crumbs(topics, kept, min(AIM - used, total // 2 - size(kept)))
    first = divide(overflow, LARGE) if overflow else []
    return Split(sorted(kept, key=lambda span: span.start), first + moved)


def _shorten(opening: Span, room: int) -> tuple[Span, Span | None]:
    """Keep the start of an opening that is too long for the root."""
    document = opening.document
    if opening.lines <= max(min(room, _OPENING), CRUMB):
        return opening, None
    fitting = [
        index
        for index in range(1, min(opening.stop, _OPENING))
        if document.lines(0, index) <= min(room, _OPENING // 2) and can_cut(document, index)
    ]
    if not fitting and opening.lines <= room:
        return opening, None
    stop = fitting[-1] if fitting else int(bool(document.blocks[0].level))
    return Span(document, 0, stop), Span(document, stop, opening.stop)


def _without_crumbs(topics: list[Topic], kept: list[Span], room: int) -> list[Topic]:
    """A lone crumb stays in the root while there is room; after that it joins a neighbour."""
    result: list[Topic] = []
    for topic in topics:
        if size(topic) < CRUMB and size(topic) <= room and _is_main(topic[0]) and len(topics) > 1:
            kept += topic
            room -= size(topic)
        elif (
            result
            and min(size(topic), size(result[-1])) < CRUMB
            and result[-1][0].chapter is topic[0].chapter
        ):
            result[-1] = result[-1] + topic
        else:
            result.append(topic)
    return result


def states_purpose(section: Section) -> bool:
    return bool(_PURPOSE.search(plain(section.title)))


def _is_short_and_general(span: Span) -> bool:
    general = states_purpose(span.section) or _PROCEDURE.search(plain(span.section.title))
    return span.size <= _SHORT_SECTION and bool(general)


def _is_index(source: Contents, span: Span) -> bool:
    """Whether a section is the author's own guide to the other files."""
    document = span.document
    body = [i for i in range(span.start, span.stop) if not document.blocks[i].level]
    pointing = {
        index
        for index in body
        for pointer in document.pointers[index]
        if (target := source.resolve(document.path, index, pointer))
        and target.path in source.documents
    }
    return span.size <= _SHORT_SECTION and 2 * len(pointing) >= len(body) > 0


def _is_mostly_rules(span: Span) -> bool:
    body = [block for block in span.document.blocks[span.start : span.stop] if not block.level]
    if span.size > _SHORT_SECTION or any(block.kind is Kind.CODE for block in body):
        return False
    rules = sum(bool(_OBLIGATION.search(block.text)) for block in body)
    return any(_SHOUTED.search(block.text) for block in body) or 2 * rules > len(body)
