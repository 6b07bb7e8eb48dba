"""Account for the text that a variant has and its source has not.

Such text is proved harmless if it holds only links, a few fixed words such as "see" and "for
details", and the author's own headings, opening sentences and rules. Other text beside a link is
navigation in its writer's own words, which only the semantic audit or a person can pass.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from pathlib import PurePosixPath

from juror.skills.contents import Target
from juror.skills.document import ANCHOR_TAG
from juror.skills.markdown import BlockKind
from juror.skills.pointers import Form, Pointer, label_is_address, quoted_mentions
from juror.variants.check.facts import new_fact
from juror.variants.check.findings import Finding, Passage, Problem
from juror.variants.check.links import stray_words
from juror.variants.check.units import LIST_MARKER, SEPARATOR_ROW, Prose, TextUnit
from juror.variants.quotes import OWN_PHRASES, repeatable, without_marker
from juror.variants.words import as_label, name_words, without_numbering, word_set

#: No instruction but "read this" can be made of these words.
_FIXED_WORDS = word_set(
    "see read open consult refer to for when if you need needed a an the this these and or in on"
    " first of about which where it covers detail details more further reading information"
    " reference references resources file files topic topics section sections guide guides docs"
    " contents"
)
_PUNCTUATION = frozenset(".,:;()|&/-\N{EN DASH}\N{EM DASH}\N{RIGHTWARDS ARROW}")
_TOKEN = re.compile(r"[^\W_]+|[^\w\s*`]")


class _Quotations:
    """Phrases of the source that new text may repeat, each only as a whole."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._by_first_word: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for phrase in phrases:
            if words := tuple(_TOKEN.findall(phrase.lower())):
                self._by_first_word[words[0]].add(words)

    def ends(self, words: tuple[str, ...], start: int) -> Iterator[int]:
        """Where each phrase ends that begins at ``words[start]``."""
        for phrase in self._by_first_word.get(words[start], ()):
            if words[start : start + len(phrase)] == phrase:
                yield start + len(phrase)


_OWN_PHRASES = _Quotations(OWN_PHRASES)


def _only_quotes(text: str, *sources: _Quotations) -> bool:
    """Whether a text consists of quotations, fixed words and punctuation."""
    words = tuple(_TOKEN.findall(text.lower()))
    fixed = [word in _FIXED_WORDS or word in _PUNCTUATION for word in words] + [True]
    reached = {0}
    for at in range(len(words)):
        if at in reached:
            reached.update(_OWN_PHRASES.ends(words, at))
            ends = (end for each in sources for end in each.ends(words, at))
            # Two headings in a row could form a sentence, so something must stand between them.
            reached.update(end for end in ends if fixed[end] or not words[end - 1].isalnum())
            reached.add(at + fixed[at])
    return len(words) in reached


class Navigation:
    def __init__(self, source: Prose, variant: Prose, reworded: Container[TextUnit] = ()) -> None:
        self.source, self.variant = source, variant
        self._definitions = {u.key for u in source.units if u.block.kind is BlockKind.DEFINITION}
        self._at_targets: dict[Target, _Quotations] = {}
        self._elsewhere: dict[str, _Quotations] = {}
        #: Unmatched blocks that follow each other in one section.
        self._runs = variant.runs(u for u in variant.units if not u.match and u not in reworded)
        #: Those of them that are not proved harmless, in order.
        self.unproven = dict.fromkeys(unit for run in self._runs for unit in self._unproven_in(run))

    def results(self) -> Iterator[Finding | Passage]:
        """What is wrong with the new text, and what is left for the semantic layer."""
        audited: set[str] = set()
        for run in self._runs:
            faults = [fault for unit in run if (fault := self._fault(unit))]
            yield from faults
            doubtful = [unit for unit in run if unit in self.unproven]
            if doubtful and not faults:
                audited |= {target.path for unit in run for target in self._targets(unit).values()}
                yield from self._for_audit(run, doubtful)
        yield from self._new_names(audited)

    def _unproven_in(self, run: list[TextUnit]) -> Iterator[TextUnit]:
        # A list below a link may name the headings of the text that the link leads to.
        linked: list[Target] = []
        has_link = any(map(self._targets, run))
        for unit in run:
            linked = list(self._targets(unit).values()) or linked
            if not self._is_proved(unit, linked, has_link):
                yield unit

    def _is_proved(self, unit: TextUnit, linked: list[Target], beside_link: bool) -> bool:
        block, targets = unit.block, self._targets(unit)
        if block.kind is BlockKind.CODE:
            return False
        if block.kind is BlockKind.DEFINITION:
            return len(targets) == len(unit.pointers) and unit.key in self._definitions
        if block.level:
            headings = list(self._headings(self._below(unit)))
            return _only_quotes(self._words(unit), _Quotations(headings))
        if anchor := ANCHOR_TAG.fullmatch(block.text):
            after = self.variant.beside(unit, 1)
            return self._is_plain_name(anchor[1], [after] if after else [])
        if block.kind is BlockKind.ROW and SEPARATOR_ROW.fullmatch(block.text):
            return beside_link
        if any(stray_words(self.variant.contents, *each) for each in targets.items()):
            return False
        words, quotable = self._words(unit), [self._quotable_at(target) for target in linked]
        if _only_quotes(words, *quotable):
            return beside_link
        return not targets and _only_quotes(words, *quotable, self._repeatable_in(unit))

    def _words(self, unit: TextUnit) -> str:
        """A block's text, in which a working pointer leaves only the words that it shows."""
        text, targets = unit.block.text, self._targets(unit)
        for pointer in reversed(unit.pointers):
            if pointer in targets or self._is_old_name(unit, pointer):
                label = "" if label_is_address(pointer) else pointer.label
                title = pointer.detail if pointer.form is Form.LINK else ""
                text = f"{text[: pointer.start]}({label} {title}){text[pointer.end :]}"
        return text if unit.block.level else without_marker(text)

    def _fault(self, unit: TextUnit) -> Finding | None:
        """A dead link, or a place where a new line changes how the author's text is read."""
        for pointer in unit.pointers:
            if pointer.form is not Form.MENTION and pointer not in self._targets(unit):
                return Finding(Problem.LINK, unit.place, f"{pointer.address} leads nowhere")
        after = self.variant.beside(unit, 1)
        if (
            unit.block.level
            or not after
            or not after.match
            or after.block.kind is not BlockKind.TEXT
        ):
            return None
        if after.block.text[:1].isspace():
            return _added(unit, "takes over the indented text below it")
        before = self.variant.next_matched(unit, -1)
        if before and before.section is after.section and LIST_MARKER.match(after.block.text):
            text = before.block.text
            if not before.block.level and (LIST_MARKER.match(text) or text.endswith(":")):
                return _added(unit, "interrupts a list")
        return None

    def _for_audit(
        self, run: list[TextUnit], doubtful: list[TextUnit]
    ) -> Iterator[Finding | Passage]:
        """The run as one passage, with the source's text that it links to or repeats."""
        about = [each for unit in run for each in self._linked_from(unit)]
        # Words beside a link to an anchor may describe the rest of that file too.
        paths = {target.path for unit in run for target in self._targets(unit).values()}
        for path in sorted(paths - {run[0].document.path}):
            about += self.variant.by_document.get(path, [])
        about += [each for unit in run for each in self._repeated_by(unit)]
        if doubtful == run[:1] and run[0].block.level:
            about += self._below(run[0])
        known = "\n".join([self.source.text, *self.variant.contents.paths.files])
        findings: list[Finding | Passage] = []
        for unit in doubtful:
            if not any(each.match for each in about):
                findings.append(_added(unit, "is not in the source, and has no link beside it"))
            elif fact := new_fact(self._words(unit), known):
                findings.append(_added(unit, f"brings in {fact}, which the source has not"))
        text = "\n".join(unit.markdown for unit in run)
        yield from findings or [_passage(about, text, doubtful[0].place)]

    def _new_names(self, audited: set[str]) -> Iterator[Finding | Passage]:
        """An agent reads the names of files and folders too, so they could carry a rule."""
        old = {part for path in _paths(self.source) for part in path.split("/")}
        for path in sorted(_paths(self.variant)):
            name = posixpath.basename(path)
            if name in old or path == self.variant.contents.entry:
                continue
            files = self.variant.contents.paths.folders.get(path, [path])
            units = [unit for each in files for unit in self.variant.by_document.get(each, [])]
            if self._is_plain_name(name.removesuffix(".md"), units) or audited.issuperset(files):
                continue
            if any(unit.match for unit in units):
                yield _passage(units, path, path)
            else:
                yield Finding(Problem.ADDED, path, "it holds nothing of the source")

    def _is_plain_name(self, name: str, units: list[TextUnit]) -> bool:
        headings = " ".join(self._headings(units)).lower()
        known = _FIXED_WORDS | set(_TOKEN.findall(f"{headings} {headings.replace(chr(39), '')}"))
        return all(w in known or w.isdigit() for w in re.findall(r"[^\W_]+", name.lower()))

    def _targets(self, unit: TextUnit) -> dict[Pointer, Target]:
        """A block's pointers that work to the letter."""
        contents, found = self.variant.contents, {}
        for pointer in unit.pointers:
            target = contents.locate(unit.document.path, pointer)
            if target and target.exact and target.path in contents.paths.files:
                found[pointer] = target
        return found

    def _is_old_name(self, unit: TextUnit, pointer: Pointer) -> bool:
        """Whether a mention repeats a file name from the section above, to say where it went."""
        before = self.variant.next_matched(unit, -1)
        if pointer.form is not Form.MENTION or not before or not before.match:
            return False
        section = self.source.by_section[before.match.section]
        named = (each for unit in section for each, _ in quoted_mentions(unit.block))
        return any(each.address == pointer.address for each in named)

    def _units_at(self, target: Target) -> list[TextUnit]:
        units = self.variant.by_document.get(target.path, [])
        first = target.block is not None and self.variant.first_from(target.path, target.block)
        return self.variant.under(first) if first else units

    def _linked_from(self, unit: TextUnit) -> list[TextUnit]:
        return [each for target in self._targets(unit).values() for each in self._units_at(target)]

    def _below(self, heading: TextUnit) -> list[TextUnit]:
        """The blocks under a heading, and those that the new text under it links to."""
        below = self.variant.under(heading)[1:]
        return below + [
            each for unit in below if not unit.match for each in self._linked_from(unit)
        ]

    def _repeated_by(self, unit: TextUnit) -> list[TextUnit]:
        """The section in another file of the variant that has this block's text."""
        text = "" if unit.block.level else without_marker(unit.block.text)
        for each in self.variant.units if text else ():
            elsewhere = each.match and each.document is not unit.document
            if elsewhere and text in " ".join(each.block.text.split()):
                return self.variant.by_section[each.section]
        return []

    def _headings(self, units: list[TextUnit]) -> Iterator[str]:
        """The source's headings in and above some blocks, and the names of their files.

        Only the author's words count, so that navigation cannot vouch for other navigation.
        """
        ours = [unit.match for unit in units if unit.match]
        sections = {unit.section for unit in ours}
        sections |= {above for section in sections for above in section.ancestors()}
        for title in {section.title for section in sections}:
            yield from (title, as_label(title), without_numbering(as_label(title)))
        yield from map(name_words, {unit.document.path for unit in ours})
        yield self.source.contents.name
        # A heading that was reworded, or whose pointer was mended, is checked on its own.
        yield from (as_label(u.block.text) for u in units if u.block.level and u.match)

    def _quotable_at(self, target: Target) -> _Quotations:
        if target not in self._at_targets:
            units = self._units_at(target)
            folders = {
                up for u in units if u.match for up in PurePosixPath(u.match.document.path).parents
            }
            phrases = [*self._headings(units), *_repeatable(units), *map(str, folders)]
            self._at_targets[target] = _Quotations(phrases if units else [target.path])
        return self._at_targets[target]

    def _repeatable_in(self, unit: TextUnit) -> _Quotations:
        """What a file may repeat from the variant's other files."""
        path = unit.document.path
        if path not in self._elsewhere:
            others = [each for each in self.variant.units if each.document.path != path]
            self._elsewhere[path] = _Quotations(_repeatable(others))
        return self._elsewhere[path]


def _repeatable(units: list[TextUnit]) -> Iterator[str]:
    for unit in units:
        if unit.match:
            yield from repeatable(unit.match.document, unit.match.index)


def _passage(about: list[TextUnit], text: str, place: str) -> Passage:
    files: dict[str, list[str]] = defaultdict(list)
    for unit in dict.fromkeys(about):
        if unit.match:
            files[unit.document.path].append(unit.markdown)
    source = "\n\n".join(f"In {path}:\n" + "\n".join(texts) for path, texts in files.items())
    return Passage("", source, text, place, is_navigation=True)


def _added(unit: TextUnit, what: str) -> Finding:
    return Finding(Problem.ADDED, unit.place, f"{unit.block.kind} {unit.quoted} {what}")


def _paths(prose: Prose) -> set[str]:
    """The files of prose, and all folders."""
    empty = (folder.rstrip("/") for folder in prose.contents.empty_folders)
    return {*prose.by_document, *prose.contents.paths.folders, *empty}
