"""Check that matched blocks kept their order, their section and the headings above it."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from juror.skills.document import Document, Section
from juror.skills.markdown import DEEPEST_HEADING
from juror.skills.prose import ties_to_folder
from juror.variants.check.findings import Finding, Problem
from juror.variants.check.links import named_in, reachable
from juror.variants.check.units import Prose, TextUnit, excerpt

_STEP = re.compile(r"(?i)\W*(?:(?:step|phase|stage|part)\s+\d|\d+[.):]\s)")


def misplaced(source: Prose, variant: Prose) -> Iterator[Finding]:
    # A heading that the source has twice may be matched with its twin, in the twin's place.
    counts = Counter(unit.key for unit in source.units if unit.block.level)
    headings = [(u, u.match) for u in source.units if u.match and counts[u.key] == 1]
    yield from _order_of_steps(headings)
    yield from _under_other_files(source, variant, headings)
    for section, units in source.by_section.items():
        pairs = [(unit, unit.match) for unit in units if unit.match]
        if not pairs:
            continue
        first, found = pairs[0]
        if first.block.level:
            yield from _ancestry(source, variant, first, found)
            yield from _order_of_subsections(source, first)
        opens_skill = not section.level and first.document.path == source.contents.entry
        if opens_skill and _matched_before(variant, found):
            yield _moved(found, "no longer opens the skill")
        for (_, before), (unit, after) in pairwise(pairs):
            if not _follows(variant, before, after, units[0]):
                yield _moved(after, f"is out of its order or its section ({unit.place})")
                break


def away_from_helpers(source: Prose) -> Iterator[Finding]:
    """Text such as "run it from this file's directory" is untrue in another folder."""
    for unit in source.units:
        _, was = source.contents.origin(unit.document.path) or ("", unit.document.path)
        found, folder = unit.match, posixpath.dirname(was)
        # Merged skills that claim one path keep their files under their own folders.
        homes = (folder, posixpath.dirname(unit.document.path))
        if not found or posixpath.dirname(found.document.path) in homes:
            continue
        if words := ties_to_folder(was, unit.block, source.contents.paths):
            yield _moved(found, f'says "{words}", so it must stay in the folder of {was}')


def _moved(unit: TextUnit, what: str) -> Finding:
    return Finding(Problem.MOVED, unit.place, f"{unit.quoted} {what}")


def _matched_before(variant: Prose, unit: TextUnit) -> TextUnit | None:
    return variant.next_matched(variant.beside(unit, -1), -1)


def _follows(variant: Prose, before: TextUnit, after: TextUnit, heading: TextUnit) -> bool:
    """Whether a reader of the variant takes ``after`` to go on from ``before``."""
    previous, above = _matched_before(variant, after), variant.heading(after.section)
    if after.section is before.section:
        return previous is before
    if previous and previous.section is after.section:
        return False
    repeats_heading = bool(above.block.level) and above.key == heading.key
    if after.document is before.document:
        return repeats_heading and after.number > before.number
    if repeats_heading and before.document.path == variant.contents.entry:
        return True
    between, unit = [], variant.beside(before, 1)
    while unit and not unit.match:
        between.append(unit)
        unit = variant.beside(unit, 1)
    return (repeats_heading or not previous) and _lead_to(variant, between, after)


def _lead_to(variant: Prose, units: list[TextUnit], goal: TextUnit) -> bool:
    """Whether navigation among the units links to the file that holds ``goal``."""
    pointers = ((unit, pointer) for unit in units if not unit.match for pointer in unit.pointers)
    targets = (variant.contents.locate(unit.document.path, pointer) for unit, pointer in pointers)
    return any(target and target.path == goal.document.path for target in targets)


def _ancestry(
    source: Prose, variant: Prose, heading: TextUnit, found: TextUnit
) -> Iterator[Finding]:
    """A subsection applies to what the headings above it name, so it must stay under them."""
    parent, now = heading.section.parent, _parent_in_variant(source, variant, heading, found)
    above = source.heading(parent).match if parent else None
    # Below the deepest level, Markdown cannot show that one heading is under another.
    no_deeper = all(each.block.level == DEEPEST_HEADING for each in (found, above or found))
    if now is parent or no_deeper:
        return
    if now and now not in heading.section.ancestors():
        yield _moved(found, f"is now under {excerpt(now.title)}")
    elif parent:
        linked = above and above.document is not found.document
        # A title is no scope, once a part has a file of its own or the entry has taken in others.
        if parent is heading.document.title and (linked or heading.document.is_entry):
            return
        # The root may repeat the heading above, and link to the subsection from there.
        root = variant.by_document[variant.contents.entry]
        repeats = [unit for unit in root if above and not unit.match and unit.key == above.key]
        hosts = [above, *repeats] if above and linked else repeats
        apart = [host for host in hosts if host.document is not found.document]
        if above and not any(_lead_to(variant, variant.under(host), found) for host in apart):
            yield _moved(found, f"is no longer under {excerpt(parent.title)}")


def _parent_in_variant(
    source: Prose, variant: Prose, heading: TextUnit, found: TextUnit
) -> Section | None:
    """The nearest heading above that is from the same source file, or repeats one of its own."""
    for section in found.section.ancestors():
        above = variant.heading(section)
        if above.match and above.match.document is heading.document:
            return above.match.section
        # A reference may go under a section of the entry, but its parts not under another's.
        other = above.match and not (above.match.document.is_entry or heading.document.is_entry)
        if above.match and other and heading.section.parent:
            return above.match.section
        for ancestor in () if above.match else heading.section.ancestors():
            if source.heading(ancestor).key == above.key:
                return ancestor
    return None


def _order_of_subsections(source: Prose, heading: TextUnit) -> Iterator[Finding]:
    if heading.section is heading.document.title:
        return
    latest: dict[str, int] = {}
    for child in heading.section.children:
        if found := source.heading(child).match:
            if found.number < latest.get(found.document.path, -1):
                yield _moved(found, f"is out of its order under {heading.quoted}")
            latest[found.document.path] = found.number


def _order_of_steps(headings: list[tuple[TextUnit, TextUnit]]) -> Iterator[Finding]:
    """Main sections may come in any order, but for numbered ones that share a file."""
    latest: dict[tuple[Document, Document], int] = {}
    for heading, found in headings:
        is_main = heading.section.parent in (None, heading.document.title)
        if is_main and _STEP.match(heading.block.text):
            files = heading.document, found.document
            if found.number < latest.get(files, -1):
                yield _moved(found, f"is out of its order ({heading.place})")
            latest[files] = found.number


def _under_other_files(
    source: Prose, variant: Prose, headings: list[tuple[TextUnit, TextUnit]]
) -> Iterator[Finding]:
    """A reference may go under a section of the entry that uses it, and never the reverse."""
    contents, origins = source.contents, {found: heading for heading, found in headings}

    @cache
    def used_by(host: TextUnit) -> set[str]:
        blocks = range(host.section.start, host.section.end)
        return reachable(contents, named_in(contents, host.document, blocks))

    for heading, found in headings:
        above = found.section.parent and origins.get(variant.heading(found.section.parent))
        if not above or above.document.is_entry == heading.document.is_entry:
            continue
        is_topic = above.block.level > 1 and above.section is not above.document.title
        if heading.document.is_entry:
            yield _moved(found, f"is now under {above.quoted}, from {above.document.path}")
        elif is_topic and heading.document.path not in used_by(above):
            yield _moved(found, f"is now under {above.quoted}, which does not use it")
