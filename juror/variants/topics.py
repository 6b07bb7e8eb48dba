"""Group a document's sections into topics of a useful size: neither crumbs nor one dump."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from juror.skills.document import Document, Section, plain

#: Sizes in lines. Less is a crumb; more is divided, if it has subsections.
CRUMB = 10
LARGE = 300
_LINE_CHARACTERS = 100
_STEP = re.compile(r"(?i)\W*(step|phase|stage|part)\s*\d")
_STEPS_TOGETHER = 150


@dataclass(frozen=True)
class Span:
    """Blocks of a document, from ``start`` up to ``stop``."""

    document: Document
    start: int
    stop: int

    @classmethod
    def whole(cls, document: Document, section: Section) -> "Span":
        return cls(document, section.start, section.end)

    @property
    def section(self) -> Section:
        return self.document.section_of[self.start]

    @property
    def chapter(self) -> Section | None:
        """The top-level heading above it, unless that is the document's title."""
        top = [None, *self.section.ancestors()][-1]
        return None if top is self.document.title else top

    @property
    def lines(self) -> int:
        return self.document.lines(self.start, self.stop)

    @property
    def size(self) -> int:
        """Its lines, counting long ones as if they were wrapped."""
        blocks = self.document.blocks[self.start : self.stop]
        return max(self.lines, sum(len(block.text) for block in blocks) // _LINE_CHARACTERS)


#: What goes into one file: spans of one document, in order.
Topic = list[Span]


def size(topic: Topic) -> int:
    return sum(span.size for span in topic)


def outline(document: Document) -> tuple[Span, list[Span]]:
    """A document's opening, and each of its main sections with its subsections."""
    title = document.title
    mains = [
        s for s in document.sections if s.level and s is not title and s.parent in (None, title)
    ]
    opening = Span(document, 0, mains[0].start if mains else len(document.blocks))
    return opening, [Span.whole(document, section) for section in mains]


def divide(span: Span, limit: int) -> list[Topic]:
    """One topic, or several if the span is over the limit."""
    # Each part repeats the heading, which is only done for one without a pointer.
    if span.size <= limit or (span.section.level and span.document.pointers[span.section.start]):
        return [[span]]
    children = [each for each in span.section.children if span.start < each.start < span.stop]
    if not children:
        return [[piece] for piece in _pieces(span)]
    own = Span(span.document, span.start, children[0].start)
    return pack([own, *(Span.whole(span.document, child) for child in children)], limit)


def pack(spans: list[Span], limit: int) -> list[Topic]:
    """Neighbours that share a topic, in as few even parts as keep each near the limit."""
    total = size(spans)
    share = total / -(-total // limit) if total else 0
    topics: list[Topic] = []
    filled = 0
    for span in spans:
        parts = divide(span, limit)
        added = size(parts[0])
        last_crumb = added < CRUMB and span is spans[-1]
        if topics and (filled < CRUMB or last_crumb or filled + added / 2 <= share):
            topics[-1] += parts.pop(0)
            filled += added
        if parts:
            topics += parts
            # The end of a divided section takes no neighbour, which would seem to belong to it.
            filled = size(parts[-1]) if parts[-1][0] is span else limit
    return topics


def gather(spans: list[Span], limit: int) -> list[Topic]:
    """A topic for each main section; crumbs side by side share one, as do numbered steps."""
    topics: list[Topic] = []
    filled = limit
    for span in spans:
        added = span.size
        steps = bool(topics) and _is_step(span) and _is_step(topics[-1][-1])
        shares = max(filled, added) < CRUMB or (
            steps and filled + added <= min(_STEPS_TOGETHER, limit)
        )
        if shares and topics[-1][0].chapter is span.chapter:
            topics[-1].append(span)
            filled += added
        else:
            topics += divide(span, limit)
            filled = added
    return topics


def _is_step(span: Span) -> bool:
    return bool(_STEP.match(plain(span.section.title)))


def can_cut(document: Document, index: int) -> bool:
    """Whether a new file may start at a block: not within a list item, a table or a sentence."""
    block, before = document.blocks[index], document.blocks[index - 1]
    apart = block.first > before.last + 1 and not block.text[:1].isspace()
    return apart and not before.level and not before.text.rstrip("* ").endswith(":")


def _pieces(span: Span) -> Iterator[Span]:
    """Cut a long text that has no headings between its paragraphs."""
    document, start = span.document, span.start
    for index in range(span.start + 1, span.stop):
        enough = document.lines(start, index) >= LARGE <= 2 * document.lines(index, span.stop)
        if enough and can_cut(document, index):
            yield Span(document, start, index)
            start = index
    yield Span(document, start, span.stop)
