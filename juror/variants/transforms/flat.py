"""``flat``: all prose in ``SKILL.md``, each reference where it is used."""

import re
from collections import defaultdict, deque
from itertools import pairwise

from juror.skills.contents import Contents
from juror.skills.document import Document, Section, plain
from juror.skills.load import ENTRY
from juror.skills.markdown import DEEPEST_HEADING
from juror.skills.pointers import quoted_mentions
from juror.variants.layout import Excerpt, Heading, Page, Paradigm
from juror.variants.words import name_words

#: About 25,000 tokens or 2,000 lines, where agents' tools for reading a file stop.
_READABLE_CHARACTERS = 100_000
_READABLE_LINES = 2000
_PURPOSE = re.compile(
    r"(?i)^\W*(?:\d+\W+)?(?:overview|purpose|introduction|about|goals?|scope|summary|role"
    r"|objectives?|what (?:this|it)\b.*|(?:when|do not|don't) (?:not )?(?:to )?(?:use|apply)\b.*"
    r"|use (?:this skill )?when\b.*)\W*$|概述|简介|目的"
)

_BRIEF = """\
Write one file, SKILL.md, that holds all the prose. Put the text of each other file where it is \
used, under a heading, and turn each link to it or mention of it into a link to that heading."""


def _arrange(source: Contents) -> list[Page]:
    entry = source.documents[source.entry]
    waiting = {path: each for path, each in source.documents.items() if each is not entry}
    # Merged skills have an entry each, which takes in the files that lie under its folder.
    nested: list[Excerpt | Heading | str] = []
    for member in reversed(source.merged_entries):
        folder = waiting.pop(member.path).path[: -len(ENTRY)]
        own = {name: waiting.pop(name) for name in list(waiting) if name.startswith(folder)}
        heading, shift = introduction(member, 2)
        nested[:0] = [*heading, *_with_guests(source, member, own, shift, 3)]
    return [Page(ENTRY, [*_with_guests(source, entry, waiting, 0, 2), *nested])]


def _with_guests(
    source: Contents, document: Document, waiting: dict[str, Document], shift: int, last_level: int
) -> list[Excerpt | Heading]:
    """A document with all that are waiting, each after the section that uses it, else last."""
    end = len(document.blocks)
    #: For each block, the documents that go before it, with the level of their headings.
    guests: dict[int, list[tuple[Document, int]]] = defaultdict(list)
    hosts = _hosts(source, document)
    for guest, section in [(waiting.pop(p), host) for p, host in hosts.items() if p in waiting]:
        host = _roomy(document, section, guest)
        at, level = (host.end, host.level + shift + 1) if host else (end, last_level)
        guests[at] += [(each, level) for each in _with_followers(source, guest, waiting)]
    while waiting:
        followers = _with_followers(source, waiting.pop(next(iter(waiting))), waiting)
        guests[end] += [(each, last_level) for each in followers]

    parts: list[Excerpt | Heading] = []
    for start, stop in pairwise([0, *sorted({*guests, end})]):
        parts.append(Excerpt(document, start, stop, shift))
        for guest, level in sorted(guests[stop], key=lambda each: -each[1]):
            heading, its_shift = introduction(guest, min(level, DEEPEST_HEADING))
            parts += [*heading, Excerpt(guest, 0, len(guest.blocks), its_shift)]
    return parts


def _uses(source: Contents, document: Document) -> list[tuple[Section, str]]:
    """Each time that a document names another, in order."""
    uses = [(block, target.path) for block, _, target in source.targets(document.path)]
    for index, block in enumerate(document.blocks):
        named = (source.resolve(document.path, index, p) for p, _ in quoted_mentions(block))
        uses += [(index, target.path) for target in named if target]
    uses.sort(key=lambda use: use[0])
    return [(document.section_of[block], path) for block, path in uses if path in source.documents]


def _hosts(source: Contents, entry: Document) -> dict[str, Section]:
    """The section that uses each document: one that is about it, not a list of all of them."""
    uses = _uses(source, entry)
    named: dict[Section, set[str]] = defaultdict(set)
    for section, path in uses:
        named[section].add(path)

    def vagueness(section: Section) -> tuple[bool, bool]:
        return _is_introduction(entry, section), len(named[section]) > 2

    hosts: dict[str, Section] = {}
    for section, path in uses:
        if path not in hosts or vagueness(section) < vagueness(hosts[path]):
            hosts[path] = section
    return hosts


def _is_introduction(entry: Document, section: Section) -> bool:
    """A reference that was put here would push the skill's own guidance far down."""
    states_purpose = _PURPOSE.search(plain(section.title))
    return section is entry.title or not section.level or bool(states_purpose)


def _roomy(entry: Document, section: Section, guest: Document) -> Section | None:
    """The section, or one above it that leaves enough heading levels for the guest."""
    levels = {each.level for each in guest.sections}
    fitting = [each for each in (section, *section.ancestors()) if each is not entry.title]
    if _is_introduction(entry, section):
        return None
    depth = max(levels) - min(levels) + 1
    return next((each for each in fitting if each.level + depth <= DEEPEST_HEADING), fitting[-1])


def _with_followers(
    source: Contents, first: Document, waiting: dict[str, Document]
) -> list[Document]:
    """A document, and those that only it leads to."""
    found, queue = [], deque([first])
    while queue:
        found.append(queue.popleft())
        queue += [waiting.pop(path) for _, path in _uses(source, found[-1]) if path in waiting]
    return found


def introduction(document: Document, level: int) -> tuple[list[Heading], int]:
    """A heading for a document that has no title, and how far its own headings then move."""
    first = document.sections[0]
    top = min((section.level for section in document.sections if section.level), default=1)
    if first.level == 1 and first.end == len(document.blocks):
        return [], level - top
    return [Heading(level, name_words(document.path))], level + 1 - top


def _flaws(variant: Contents) -> list[str]:
    others = [path for path in variant.documents if path != variant.entry]
    return [f"{path} holds prose, which belongs in {ENTRY}" for path in others]


def _notes(source: Contents, variant: Contents) -> list[str]:
    blocks = variant.documents[variant.entry].blocks
    lines, characters = blocks[-1].last if blocks else 0, sum(len(block.text) for block in blocks)
    if lines <= _READABLE_LINES and characters <= _READABLE_CHARACTERS:
        return []
    return [
        f"too large for an agent to read flat: {lines:,} lines and about {characters // 4:,} "
        "tokens in one file, which its tools may cut short"
    ]


FLAT = Paradigm(_arrange, _BRIEF, _flaws, _notes, inlines_helpers=True)
