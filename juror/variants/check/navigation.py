"""Judge what a variant has and its source has not: is it navigation, and nothing more?"""

import posixpath
import re
from collections.abc import Iterator

from juror.skills.contents import Target
from juror.skills.document import ANCHOR_TAG
from juror.skills.markdown import Kind
from juror.skills.pointers import Form, Pointer, label_is_address
from juror.variants.check.findings import Finding, Problem
from juror.variants.check.links import stray_words
from juror.variants.check.phrasing import Vocabulary
from juror.variants.check.units import LIST_MARKER, SEPARATOR_ROW, Row, Unit, masked
from juror.variants.words import name_words

NOT_NAVIGATION = "it leads nowhere"
#: Said of a file, these mean "read it". Said of a section on the same page, they mean "do it".
_ORDER = re.compile(r"(?i)\b(?:use|follow|go)\b")


class Navigation:
    def __init__(self, source: Row, variant: Row) -> None:
        self.source, self.variant = source, variant
        self._vocabularies: dict[tuple[Target, ...], Vocabulary] = {}
        self._definitions = {u.key for u in source.units if u.block.kind is Kind.DEFINITION}

    def objections(self) -> dict[Unit, str]:
        """The unmatched blocks that are not navigation, in order, each with the reason."""
        found: dict[Unit, str] = {}
        # Backwards, because a line that only introduces links is judged by the line after it.
        for unit in reversed(self.variant.units):
            if not unit.match:
                after = self.variant.beside(unit, 1)
                leads_on = bool(after and not after.match and not after.block.level)
                if objection := self._objection(unit, leads_on and after not in found):
                    found[unit] = objection
        return dict(reversed(found.items()))

    def telling_names(self) -> Iterator[Finding]:
        """An agent reads a file's name too, so a new one may not give a rule."""
        old = {posixpath.basename(path) for path in self.source.by_document}
        for path in list(self.variant.by_document)[1:]:
            if posixpath.basename(path) not in old:
                vocabulary = self._vocabulary((Target(path),))
                if objection := vocabulary.name_objection(name_words(path)):
                    yield Finding(Problem.ADDED, path, f"the name says too much: {objection}")
        for folder in sorted(_folders(self.variant) - _folders(self.source)):
            paths = self.variant.contents.paths.folders.get(folder, [])
            vocabulary = self._vocabulary(tuple(map(Target, paths)))
            if objection := vocabulary.name_objection(posixpath.basename(folder)):
                yield Finding(Problem.ADDED, folder, f"the name says too much: {objection}")

    def destination(self, unit: Unit) -> str:
        """The text that a block's pointers lead to; empty unless all of them lead somewhere."""
        targets = [self._target(unit, pointer) for pointer in unit.pointers]
        units = (each for target in targets if target for each in self._units_at(target))
        return "\n\n".join(each.block.text for each in units) if all(targets) else ""

    def _objection(self, unit: Unit, leads_on: bool) -> str | None:
        block = unit.block
        if block.kind is Kind.CODE:
            return NOT_NAVIGATION
        if block.kind is Kind.DEFINITION:
            works = all(self._target(unit, pointer) for pointer in unit.pointers)
            return None if works and unit.key in self._definitions else NOT_NAVIGATION
        if unit.pointers:
            return self._line_objection(unit)
        if block.level:
            return self._heading_objection(unit)
        if anchor := ANCHOR_TAG.fullmatch(block.text):
            after = self.variant.beside(unit, 1)
            return self._vocabulary_of([after] if after else []).name_objection(anchor[1])
        if block.kind is Kind.ROW and SEPARATOR_ROW.fullmatch(block.text):
            return None if leads_on else NOT_NAVIGATION
        wordless = not Vocabulary([], []).objection(LIST_MARKER.sub("", block.text))
        return None if leads_on and wordless else NOT_NAVIGATION

    def _line_objection(self, unit: Unit) -> str | None:
        targets = {p: target for p in unit.pointers if (target := self._target(unit, p))}
        for pointer in unit.pointers:
            if pointer not in targets and not (targets and self._is_old_name(unit, pointer)):
                return f"{pointer.address} leads nowhere"
        if objection := self._place_objection(unit):
            return objection
        for pointer, target in targets.items():
            if pointer.form is Form.LINK and pointer.detail:
                return "its link has a title"
            if stray := stray_words(self.variant.contents, pointer, target):
                return f'"{min(stray)}" is no part of the path {target.path}'
            label = "" if label_is_address(pointer) else pointer.label
            if objection := self._vocabulary((target,)).objection(label, is_topic=True):
                return objection
        line = LIST_MARKER.sub("", masked(unit.block.text, unit.document.pointers[unit.index]))
        on_page = all(target.path == unit.document.path for target in targets.values())
        if on_page and (order := _ORDER.search(re.sub(r"`[^`]*`", "", line))):
            return f'"{order[0]}" makes an instruction of it'
        return self._vocabulary(tuple(targets.values())).objection(line)

    def _place_objection(self, unit: Unit) -> str | None:
        """Whether a line changes how the author's text around it is read."""
        before, after = self.variant.beside(unit, -1), self.variant.beside(unit, 1)
        if not after or not after.match or after.block.kind is not Kind.TEXT:
            return None
        if after.block.text[:1].isspace():
            return "it takes over the indented text below it"
        before = self.variant.next_matched(before, -1)
        if before and before.section is after.section and LIST_MARKER.match(after.block.text):
            text = before.block.text
            if not before.block.level and (LIST_MARKER.match(text) or text.endswith(":")):
                return "it interrupts a list"
        return None

    def _heading_objection(self, unit: Unit) -> str | None:
        below = self.variant.under(unit)[1:]
        covered = [each for each in below if each.match]
        first = covered[0].match if covered else None
        above = [first.section, *first.section.ancestors()] if first else []
        if any(self.source.heading(section).key == unit.key for section in above):
            return None
        for each in below:
            for pointer in [] if each.match else each.pointers:
                target = self._target(each, pointer)
                covered += self._units_at(target) if target else []
        return self._vocabulary_of(covered).objection(unit.block.text, is_topic=True)

    def _target(self, unit: Unit, pointer: Pointer) -> Target | None:
        contents = self.variant.contents
        target = contents.locate(unit.document.path, pointer)
        return target if target and target.exact and target.path in contents.paths.files else None

    def _is_old_name(self, unit: Unit, pointer: Pointer) -> bool:
        """Whether a mention repeats a file name from the section above, to say where it went."""
        before = self.variant.next_matched(self.variant.beside(unit, -1), -1)
        if pointer.form is not Form.MENTION or not before or not before.match:
            return False
        section = self.source.by_section[before.match.section]
        return any(pointer.address in each.block.text for each in section)

    def _units_at(self, target: Target) -> list[Unit]:
        units = self.variant.by_document.get(target.path, [])
        first = target.block is not None and self.variant.first_from(target.path, target.block)
        return self.variant.under(first) if first else units

    def _vocabulary(self, targets: tuple[Target, ...]) -> Vocabulary:
        if targets not in self._vocabularies:
            units = [unit for target in targets for unit in self._units_at(target)]
            assets = [t.path for t in targets if t.path not in self.variant.by_document]
            self._vocabularies[targets] = self._vocabulary_of(units, assets)
        return self._vocabularies[targets]

    def _vocabulary_of(self, units: list[Unit], names: list[str] | None = None) -> Vocabulary:
        """Only the author's words count, so navigation cannot vouch for other navigation."""
        ours = [unit.match for unit in units if unit.match]
        sections = {unit.section for unit in ours}
        sections |= {above for section in sections for above in section.ancestors()}
        paths = {unit.document.path for unit in ours} | set(names or ())
        headings = [section.title for section in sections] + [name_words(path) for path in paths]
        if names is None:
            headings.append(self.source.contents.name)
        headings += [unit.block.text for unit in units if unit.block.level and unit.match]
        folders = [re.sub(r"[\W_]+", " ", posixpath.splitext(path)[0]) for path in paths]
        return Vocabulary([*headings, *folders], [*(unit.block.text for unit in ours), *headings])


def _folders(row: Row) -> set[str]:
    return {*row.contents.paths.folders, *(f.rstrip("/") for f in row.contents.empty_folders)}
