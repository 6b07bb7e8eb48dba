"""Find each block of the source in the variant, in time linear in their size.

Blocks that occur once on both sides are matched first, and matches then spread to their
neighbours, so a repeated block is matched by its context. A poor match can only raise a false
alarm: everything that is matched here is verified afterwards.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable

from juror.variants.check.units import Prose, TextUnit

#: How many places are tried for a section that has no block of its own.
_TRIES = 50


def align(source: Prose, variant: Prose) -> None:
    """Set ``match`` on the units of both skills."""
    aligner = _Aligner(source, variant)
    aligner.match_unique()
    aligner.spread_within_sections()
    aligner.spread_over_sections(source.units)
    for describe in (_with_file, _with_parent, _by_opening):
        aligner.match_sections(describe)
    aligner.match_leftovers()


def link(ours: TextUnit, theirs: TextUnit) -> None:
    ours.match, theirs.match = theirs, ours


class _Aligner:
    def __init__(self, source: Prose, variant: Prose) -> None:
        self.source, self.variant = source, variant

    def match_unique(self) -> None:
        ours = Counter(unit.key for unit in self.source.units)
        theirs = Counter(unit.key for unit in self.variant.units)
        by_key = {unit.key: unit for unit in self.variant.units}
        for unit in self.source.units:
            if ours[unit.key] == 1 == theirs[unit.key]:
                link(unit, by_key[unit.key])

    def spread_within_sections(self) -> None:
        for step, units in ((1, self.source.units), (-1, self.source.units[::-1])):
            for unit in units:
                ours = unit.match and self.source.beside(unit, step)
                if unit.match and ours and not ours.match and ours.section is unit.section:
                    theirs = self.variant.beside(unit.match, step)
                    if theirs and not theirs.match and theirs.key == ours.key:
                        link(ours, theirs)

    def spread_over_sections(self, seeds: list[TextUnit]) -> None:
        # Backwards first: a heading with no text of its own belongs to what follows it.
        for step in (-1, 1):
            for seed in seeds[::step]:
                unit = seed
                while unit.match and (ours := self.source.beside(unit, step)) and not ours.match:
                    units = self.source.by_section[ours.section][::step]
                    if not self._match_all(units, self.variant.beside(unit.match, step), step):
                        break
                    unit = units[-1]

    def match_sections(self, describe: Callable[[Prose, list[TextUnit]], Hashable]) -> None:
        """Match whole sections that are alike by ``describe``, in the order they come."""
        places: dict[Hashable, deque[TextUnit]] = defaultdict(deque)
        for units in self.variant.by_section.values():
            if units and not units[0].match:
                places[describe(self.variant, units)].append(units[0])
        waiting = [units for units in self.source.by_section.values() if units]
        # A section with text says more about its place than a lone heading does.
        for units in sorted(waiting, key=lambda units: len(units) == 1):
            queue = None if units[0].match else places.get(describe(self.source, units))
            while queue and queue[0].match:
                queue.popleft()
            for _, place in zip(range(_TRIES), queue or (), strict=False):
                if self._match_all(units, place, 1):
                    self.spread_over_sections(units)
                    break

    def match_leftovers(self) -> None:
        places: dict[str, deque[TextUnit]] = defaultdict(deque)
        for unit in self.variant.units:
            if not unit.match:
                places[unit.key].append(unit)
        for unit in self.source.units:
            queue = None if unit.match else places.get(unit.key)
            while queue and queue[0].match:
                queue.popleft()
            if queue:
                before = self.source.beside(unit, -1)
                after = before and before.match and self.variant.beside(before.match, 1)
                link(
                    unit, after if after and not after.match and after.key == unit.key else queue[0]
                )

    def _match_all(self, units: list[TextUnit], start: TextUnit | None, step: int) -> bool:
        pairs = []
        for offset, ours in enumerate(units):
            theirs = start and self.variant.beside(start, offset * step)
            if not theirs or ours.match or theirs.match or ours.key != theirs.key:
                return False
            pairs.append((ours, theirs))
        for pair in pairs:
            link(*pair)
        return True


def _by_opening(prose: Prose, units: list[TextUnit]) -> Hashable:
    return tuple(unit.key for unit in units[:2])


def _with_parent(prose: Prose, units: list[TextUnit]) -> Hashable:
    parent, entry = units[0].section.parent, prose.contents.documents[prose.contents.entry]
    # A section that leaves the entry does not take the skill's title along.
    above = prose.heading(parent).key if parent and parent is not entry.title else None
    return _by_opening(prose, units), above


def _with_file(prose: Prose, units: list[TextUnit]) -> Hashable:
    return _with_parent(prose, units), units[0].document.path.rpartition("/")[2]
