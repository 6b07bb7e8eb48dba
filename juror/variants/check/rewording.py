"""Pair the text that the source lost with the text that the variant has in its place."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import dropwhile, takewhile, zip_longest

from juror.skills.markdown import BlockKind
from juror.variants.check.align import link
from juror.variants.check.facts import changed_fact
from juror.variants.check.findings import Finding, Passage, Problem
from juror.variants.check.links import pointer_fault
from juror.variants.check.units import Prose, TextUnit, excerpt
from juror.variants.words import stem

#: Sections that were reworded whole are paired by their words, if they share this much.
_LIKENESS = 0.3
#: That search is quadratic. A variant past this many comparisons fails whatever is paired.
_COMPARISONS = 250_000

#: Unmatched blocks that follow each other in one section.
Run = list[TextUnit]


@dataclass(frozen=True)
class Replacement:
    old: Run
    new: Run


def replacements(source: Prose, variant: Prose, foreign: Iterable[TextUnit]) -> list[Replacement]:
    """``foreign`` are the variant's blocks that are neither the source's nor navigation."""
    runs = variant.runs(foreign)
    by_edge = {unit: run for run in runs for unit in (run[0], run[-1])}
    taken: set[TextUnit] = set()
    found, homeless = [], []
    for old in source.runs(unit for unit in source.units if not unit.match):
        edge = _place_of(source, variant, old, by_edge)
        new = by_edge.get(edge, [edge]) if edge else []
        new = _without_navigation(old, new)
        if new and new[0] not in taken:
            taken.add(new[0])
            found.append(Replacement(old, new))
        else:
            homeless.append(old)
    free = [run for run in runs if run[0] not in taken]
    if len(homeless) * len(free) <= _COMPARISONS:
        found += _by_likeness(homeless, free)
    for each in found:
        # So that a reworded text's place is checked like any other's.
        if bool(each.old[0].block.level) == bool(each.new[0].block.level):
            link(each.old[0], each.new[0])
        for ours, theirs in zip(each.old[1:], each.new[1:], strict=False):
            link(ours, theirs)
    return sorted(found, key=lambda each: each.old[0].number)


def _without_navigation(old: Run, new: Run) -> Run:
    """A line with a link, before or after text that had none, is no part of its rewording."""
    if any(unit.pointers for unit in old):
        return new
    rest = dropwhile(lambda unit: unit.pointers, new)
    return list(takewhile(lambda unit: not unit.pointers, rest))


def _place_of(
    source: Prose, variant: Prose, old: Run, foreign: dict[TextUnit, Run]
) -> TextUnit | None:
    """The variant's block that stands where a lost run stood, by its neighbours in its section."""
    for edge, step in ((old[0], -1), (old[-1], 1)):
        neighbour = source.beside(edge, step)
        if neighbour and neighbour.match and neighbour.section is edge.section:
            there = variant.beside(neighbour.match, -step)
            free = there and not there.match and there.section is neighbour.match.section
            # What passes for navigation may still be a rewording, of a line like it.
            if free and (there in foreign or edge.pointers or edge.block.level):
                return there
    return None


def _by_likeness(olds: list[Run], news: list[Run]) -> list[Replacement]:
    words = {run[0]: _stems(run) for run in [*olds, *news]}
    scored = [
        (len(words[old[0]] & words[new[0]]) / len(words[old[0]] | words[new[0]] | {""}), old, new)
        for old in olds
        for new in news
        if bool(old[0].block.level) == bool(new[0].block.level)
        and old[0].index == old[0].section.start
    ]
    taken: set[TextUnit] = set()
    found = []
    for likeness, old, new in sorted(scored, key=lambda entry: -entry[0]):
        if likeness >= _LIKENESS and not {old[0], new[0]} & taken:
            taken |= {old[0], new[0]}
            found.append(Replacement(old, _without_navigation(old, new) or new))
    return found


def _stems(run: Run) -> set[str]:
    return {stem(word) for unit in run for word in re.findall(r"\w+", unit.block.text.lower())}


def examine(source: Prose, variant: Prose, replacement: Replacement) -> Finding | Passage:
    """A change that nothing can excuse, or a passage for the semantic layer."""
    old, new = replacement.old, replacement.new
    if fault := _verbatim_fault(old, new) or changed_fact(_words(old), _words(new)):
        was, now = _differing(_text(old), _text(new))
        return Finding(
            Problem.CHANGED, new[0].place, f"{fault}: {was} ({old[0].place}) is now {now}"
        )
    ours, theirs = ([(unit, p) for unit in run for p in unit.pointers] for run in (old, new))
    if len(ours) != len(theirs):
        detail = f"has {len(theirs)} pointers where {old[0].place} has {len(ours)}"
        return Finding(Problem.LINK, new[0].place, detail)
    for pair in zip(ours, theirs, strict=True):
        if fault := pointer_fault(source, variant, *pair):
            return Finding(Problem.LINK, new[0].place, fault)
    above = [old[0].section, *old[0].section.ancestors()][::-1]
    context = " > ".join(section.title for section in above if section.level)
    return Passage(context, _text(old), _text(new), new[0].place)


def _verbatim_fault(old: Run, new: Run) -> str | None:
    """Only sentences and headings may be reworded."""
    wordy = (BlockKind.TEXT, BlockKind.HEADING)
    ours, theirs = ([unit for unit in run if unit.block.kind not in wordy] for run in (old, new))
    for was, now in zip_longest(ours, theirs):
        if not was or not now or was.key != now.key:
            return str((was or now).block.kind)
    return None


def _text(run: Run) -> str:
    return "\n".join(unit.markdown for unit in run)


def _words(run: Run) -> str:
    """The text without its pointers, whose addresses and file names change with the layout."""
    return "\n".join(unit.key[1:] for unit in run)


def _differing(was: str, now: str) -> tuple[str, str]:
    """Both texts, from shortly before the place where they part."""
    same = next(
        (at for at, (a, b) in enumerate(zip(was, now, strict=False)) if a != b),
        min(len(was), len(now)),
    )
    start = max(was.rfind("\n", 0, same) + 1, same - 50)
    if was[start:].split() == now[start:].split():
        return repr(was[start : same + 40]), repr(now[start : same + 40])
    return excerpt(was[start:]), excerpt(now[start:])
