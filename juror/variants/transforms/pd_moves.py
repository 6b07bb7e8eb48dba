"""Decide which sections of ``SKILL.md`` move into references under ``pd``.

The root keeps the purpose, the rules and the main procedure, or its outline if it is long. What
moves is detail: examples, recipes and reference material.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from juror.skills.contents import Contents
from juror.skills.document import Document, Section, plain
from juror.skills.markdown import Block, BlockKind
from juror.skills.prose import OWN_FOLDER, is_helper
from juror.variants.quotes import heading_label, is_emphatic, rule_quote, states_obligation

# Sizes are in lines, and a long line counts as if it were wrapped at this width.
_LINE_CHARACTERS = 100
#: A skill with fewer lines or characters is not divided: extra reads would outweigh the saving.
_SMALLEST_SKILL = 60
_FEWEST_CHARACTERS = 5000
#: A root of more is divided again, under tighter limits.
_LONG_ROOT = 250
#: The text between a heading and its subsections stays in the root, up to this size.
_LEAD = 12
#: A section is divided if it is longer than this, and its subsections are this long on average.
_LARGE_SECTION = 120
_LARGE_SUBSECTION = 40

_CRITICAL = re.compile(
    r"(?i)\b(?:critical(?![ -](?:path|value|point|thinking|section|css))|mandatory|important"
    r"|non-?negotiables?|iron law|(?:hard|golden) (?:rules?|gates?)"
    r"|read (?:this |me )?first|approval)\b|重要|必须|禁止"
    r"|(?-i:\b(?:MUST|REQUIRED|STOP|WARNING|GATE)\b)"
)
_CRITICAL_LABEL = re.compile(r"\W*(?:(?:CRITICAL|MANDATORY)\b|(?i:critical|mandatory)\**:)")
_RULES = re.compile(
    r"(?i)\b(?:rules?|constraints?|requirements?|required|principles?|philosophy|safety|guardrails?"
    r"|limitations|boundaries|invariants|red (?:flags|lines)|must|never|always|do not|don't|avoid"
    r"|warnings?|cautions?|caveats|gotchas|pitfalls|mistakes|anti-?patterns|rationali[sz]ations"
    r"|checklist|guidelines|criteria|standards|conventions)\b|注意|规则"
)
_DEMANDS = re.compile(r"(?i)\b(?:rules|requirements|constraints|standards|conventions)\b")
_SETUP = re.compile(r"(?i)^\W*(?:set-?up|prerequisites?)\W*$")
_PURPOSE = re.compile(
    r"(?i)\b(?:overview|purpose|introduction|goals?|scope|role|objectives?|when (?:not )?to"
    r"|use (?:this skill )?when|what (?:this|it)|quick ?start|quick reference|getting started"
    r"|prerequisites?|dependencies|installation|before (?:you|starting)|decision|choos(?:e|ing)"
    r"|initial|output (?:format|contract|structure))\b"
    r"|^\W*(?:about|summary|context|setup|(?:core|key) \w+|inputs?|outputs?(?: \w+)?)\W*$"
    r"|概述|简介|目的"
)
_PROCEDURE = re.compile(
    r"(?i)\b(?:workflow|process|procedure|instructions|steps|step.by.step|methodology|approach"
    r"|framework|how (?:to use|(?:it|this skill) works))\b|^\W*(?:basic )?usage\W*$|流程|步骤"
)
_FIRST = re.compile(r"(?i)\W*(?:before|first|always|(?:start|begin) (?:by|with))\b")
_STEP = re.compile(r"(?i)\W*(?:step|phase|stage)\s*[a-z]?\d|第.步")
_EXAMPLE = re.compile(r"(?i)\b(?:examples?|samples?|templates?|troubleshooting|advanced)\b")
_NUMBERED = re.compile(r"\W*\d+[.):]\s")
_CHECKBOX = re.compile(r"\s*[-*] \[[ xX]\]")
_FILE_NAME = re.compile(r"[\w-]+\.\w+")
_FLOWCHART = re.compile(r"\s*```(?:dot|mermaid)\s+(?:digraph|flowchart|graph)\b")
# "Values above 9" and "below the limit" are comparisons, and point to no text.
_ABOVE = re.compile(r"(?i)\bthe above\b|\babove(?=[.,:;)]|$| (?:for|to|and|is|are)\b)")
_BELOW = re.compile(r"(?i)\bbelow(?=[.,:;)]|$| (?:for|to|and|is|are)\b)")


@dataclass(frozen=True)
class _Limits:
    #: A reference of less would cost more to open than it saves.
    smallest_reference: int
    #: A step of less stays in the root, even in a long procedure.
    smallest_step: int
    #: A section that concerns every use of the skill stays whole, up to this size.
    general_section: int
    #: Procedures stay whole while together they are no longer than this.
    procedures: int


_USUAL = _Limits(smallest_reference=25, smallest_step=80, general_section=70, procedures=200)
_TIGHT = _Limits(smallest_reference=22, smallest_step=60, general_section=50, procedures=160)


@dataclass(frozen=True)
class Move:
    """What one reference takes from a section. The section's heading also stays in the root."""

    section: Section
    #: Whether the text between the heading and the first subsection moves too.
    with_lead: bool
    subsections: list[Section]
    #: Whether the section is a step of a procedure, which no agent may skip.
    is_step: bool = False

    @property
    def is_required(self) -> bool:
        """Whether it holds rules or set-up, which all work on its topic needs."""
        titles = [plain(each.title) for each in self.subsections]
        above = (plain(each.title) for each in (self.section, *self.section.ancestors()))
        mostly_rules = 2 * sum(bool(_DEMANDS.search(title)) for title in titles) > len(titles)
        return mostly_rules or any(map(_DEMANDS.search, above)) or any(map(_SETUP.search, titles))

    @property
    def ranges(self) -> list[tuple[int, int]]:
        """The blocks that move, each range from its start up to its stop."""
        lead = [(self.section.start, self.section.stop)] if self.with_lead else []
        return [*lead, *((each.start, each.end) for each in self.subsections)]


def choose_moves(source: Contents, document: Document) -> dict[Section, Move]:
    """The moves for a ``SKILL.md``, each under its section."""
    characters = sum(len(block.text) for block in document.blocks)
    if size(document, 0, len(document.blocks)) < _SMALLEST_SKILL or characters < _FEWEST_CHARACTERS:
        return {}
    tops = [section for section in document.sections if section.level and not section.parent]
    for limits in (_USUAL, _TIGHT):
        moves = list(_Chooser(source, document, limits).among(tops, general=True))
        moved = sum(document.lines(*each) for move in moves for each in move.ranges)
        if document.lines(0, len(document.blocks)) - moved <= _LONG_ROOT:
            break
    return {move.section: move for move in moves}


def size(document: Document, start: int, stop: int) -> int:
    characters = sum(len(block.text) for block in document.blocks[start:stop])
    return max(document.lines(start, stop), characters // _LINE_CHARACTERS)


class _Chooser:
    def __init__(self, source: Contents, document: Document, limits: _Limits) -> None:
        self.document, self.limits = document, limits
        self.room_for_procedures = limits.procedures
        #: The blocks that first name each of the author's other files of prose, and each helper.
        self.introductions = _first_mentions(source, document)
        #: The blocks that name each of the author's other files of prose.
        self.mentions = [(at, target.path) for at, _, target in source.targets(document.path)]
        self._is_pinned = cache(self._must_stay)

    def among(self, sections: list[Section], *, general: bool) -> Iterator[Move]:
        """``general`` says that no heading above the sections limits them to one topic."""
        steps = {section for section in sections if _STEP.match(plain(section.title))}
        steps_stay = general and self._fits_as_procedure(steps)
        # Of many procedures none is the main one, and a task seldom needs them all.
        others = {each for each in sections if each not in steps and self._is_procedure(each)}
        many = len(others) > 2 and sum(map(self._size, others)) > self.room_for_procedures
        for section in sections:
            if section in steps:
                yield from () if steps_stay else self._as_detail(section, is_step=True)
            elif many and section in others and section.level > 1:
                yield from self._as_detail(section)
            else:
                yield from self._within(section, general=general)

    def _within(self, section: Section, *, general: bool) -> Iterator[Move]:
        if section is self.document.title or (section.level == 1 and section.children):
            if section is self.document.title or not self._is_critical(section):
                yield from self.among(section.children, general=True)
        elif general and self._is_procedure(section):
            yield from self._within_procedure(section)
        elif not general or not self._concerns_every_use(section):
            yield from self._as_detail(section)
        elif self._size(section) > self.limits.general_section and not self._is_critical(section):
            if section.children or _PURPOSE.search(plain(section.title)):
                yield from self._as_detail(section, keep_lead=True)
            elif self._is_mostly_code(section):
                yield from self._as_detail(section)

    def _within_procedure(self, section: Section) -> Iterator[Move]:
        listed = any(_NUMBERED.match(block.text) for block in self._lead(section))
        if listed and not any(map(_is_numbered, section.children)):
            # The list is the procedure, and the subsections go into its details.
            yield from self.among(section.children, general=False)
        elif not self._fits_as_procedure([section]) and not self._is_critical(section):
            for child in section.children:
                is_step = _is_numbered(child) or not any(map(_is_numbered, section.children))
                yield from self._as_detail(child, is_step=is_step)

    def _as_detail(
        self, section: Section, *, is_step: bool = False, keep_lead: bool = False
    ) -> Iterator[Move]:
        if self._is_critical(section) or (
            is_step and self._size(section) < self.limits.smallest_step
        ):
            return
        if self._summarises_a_file(section):
            return
        children = section.children
        free = [child for child in children if not any(map(self._is_pinned, _subtree(child)))]
        total = sum(map(self._size, free))
        large = total > max(_LARGE_SECTION, _LARGE_SUBSECTION * len(free))
        # A numbered series is not torn apart: each of its headings then stays in its place.
        torn = free != children and any(map(_is_numbered, children))
        if (large and len(free) > 1 and not is_step) or torn:
            yield from () if is_step else self.among(children, general=False)
            return
        long_lead = size(self.document, section.start, section.stop) > _LEAD
        # A step's own text is the procedure's outline, and its subsections are the detail.
        keep_lead |= is_step and bool(children)
        with_lead = (long_lead or not children) and not (keep_lead or self._is_pinned(section))
        # What every use needs is not parted from the sentence that introduces it.
        introduces = any(block.text.endswith(":") for block in self._lead(section)[-1:])
        if introduces and self._concerns_every_use(section):
            return
        move = Move(section, with_lead, free, is_step)
        moved = sum(size(self.document, *each) for each in move.ranges)
        if moved >= self.limits.smallest_reference and heading_label(self.document, section):
            yield move
            children = [child for child in children if child not in free]
        if not is_step:
            yield from self.among(children, general=False)

    def _fits_as_procedure(self, sections: Iterable[Section]) -> bool:
        needed = sum(map(self._size, sections))
        fits = needed <= self.room_for_procedures
        self.room_for_procedures -= needed * fits
        return fits

    def _is_procedure(self, section: Section) -> bool:
        title = plain(section.title)
        steps = sum(bool(_STEP.match(plain(child.title))) for child in section.children)
        drawn = any(_FLOWCHART.match(block.text) for block in self._lead(section))
        listed = sum(bool(_NUMBERED.match(block.text)) for block in self._lead(section)) > 2
        found = _PROCEDURE.search(title) or steps > 1 or drawn or (listed and not section.children)
        return bool(found) and not _EXAMPLE.search(title)

    def _concerns_every_use(self, section: Section) -> bool:
        """Whether it gives the purpose or rules, or introduces another file of the skill."""
        title = plain(section.title)
        if _PURPOSE.search(title) or any(_FIRST.match(b.text) for b in self._lead(section)[:1]):
            return True
        blocks, lines = range(section.start, section.end), self._size(section)
        if lines <= self.limits.general_section and not self.introductions.isdisjoint(blocks):
            return True
        stressed = any(is_emphatic(self.document.blocks[index]) for index in blocks)
        orders = sum(states_obligation(self.document.blocks[index]) for index in blocks)
        has_rules = (
            _RULES.search(title)
            or (stressed and lines <= self.limits.general_section // 2)
            or (orders > 1 and lines <= self.limits.general_section)
        )
        return bool(has_rules) and not self._is_mostly_code(section)

    def _is_critical(self, section: Section) -> bool:
        """Whether its heading says so, or a label that its text opens with."""
        labelled = any(_CRITICAL_LABEL.match(block.text) for block in self._lead(section)[:1])
        return labelled or bool(_CRITICAL.search(plain(section.title)))

    def _must_stay(self, section: Section) -> bool:
        """Whether a section's own text is critical, is a step's checklist, or must not move."""
        if self._is_critical(section):
            return True
        blocks, is_step = self.document.blocks, _STEP.match(plain(section.title))
        for index in range(section.start + 1, section.stop):
            block = blocks[index]
            if OWN_FOLDER.search(block.text) or (is_step and _CHECKBOX.match(block.text)):
                return True
            if is_emphatic(block) and not rule_quote(self.document, index):
                return True
            if block.kind is not BlockKind.CODE and (
                (_ABOVE.search(block.text) and not _shows(blocks[section.start : index]))
                or (_BELOW.search(block.text) and not _shows(blocks[index + 1 : section.end]))
            ):
                return True
        return False

    def _summarises_a_file(self, section: Section) -> bool:
        """Whether a short section points to a file of its own name, which has the detail."""
        inside = (path for at, path in self.mentions if section.start <= at < section.end)
        names = {_letters(posixpath.splitext(posixpath.basename(path))[0]) for path in inside}
        return _letters(plain(section.title)) in names and self._size(section) <= _LARGE_SECTION

    def _is_mostly_code(self, section: Section) -> bool:
        blocks = self.document.blocks[section.start : section.end]
        code = sum(len(block.text) for block in blocks if block.kind is BlockKind.CODE)
        return 2 * code > sum(len(block.text) for block in blocks)

    def _lead(self, section: Section) -> list[Block]:
        return self.document.blocks[section.start + 1 : section.stop]

    def _size(self, section: Section) -> int:
        return size(self.document, section.start, section.end)


def _first_mentions(source: Contents, document: Document) -> set[int]:
    first: dict[str, int] = {}
    for index, _, target in source.targets(document.path):
        if target.path in source.documents and target.path != document.path:
            first.setdefault(target.path, index)
    helpers = {posixpath.basename(p) for p, file in source.assets.items() if is_helper(p, file)}
    for index, block in enumerate(document.blocks) if helpers else ():
        for name in helpers.intersection(_FILE_NAME.findall(block.text)):
            first.setdefault(name, index)
    return set(first.values())


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _is_numbered(section: Section) -> bool:
    return bool(_STEP.match(title := plain(section.title)) or _NUMBERED.match(title))


def _shows(blocks: list[Block]) -> bool:
    """Whether blocks hold something that "above" or "below" could refer to."""
    return any(block.kind in (BlockKind.CODE, BlockKind.ROW) for block in blocks)


def _subtree(section: Section) -> Iterator[Section]:
    yield section
    for child in section.children:
        yield from _subtree(child)
