"""A trial with the verdicts on its accesses. Every measure is computed from one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from juror.analysis.access.model import Access
from juror.analysis.catalog import Catalog, Resource
from juror.analysis.judge.panel import AccessResult
from juror.analysis.trial import ParsedTrial
from juror.trajectories.timeline import Turn


@dataclass(frozen=True)
class SeenSection:
    section: str
    #: The share of its text that the model was shown.
    shown: float
    #: ``None`` if an access that showed it has no verdict.
    used: bool | None


@dataclass(frozen=True)
class JudgedTrial:
    parsed: ParsedTrial
    #: One for each access, failed attempts included.
    results: Sequence[AccessResult]
    has_judge: bool

    @cached_property
    def steps(self) -> list[Turn]:
        """The agent's own steps, with those of its subagents."""
        return [turn for turn in self.parsed.turns if turn.by_agent]

    @cached_property
    def accesses(self) -> list[Access]:
        """The accesses that succeeded."""
        return [access for access in self.parsed.accesses if access.succeeded]

    @cached_property
    def assessable(self) -> list[AccessResult]:
        """The accesses that are put to the judge."""
        return [result for result in self.results if result.assessable]

    @cached_property
    def fully_judged(self) -> bool:
        """Whether a count of verdicts would be complete.

        It is false for every trial if there is no judge. Otherwise the trials that opened nothing
        would have a 0, and a mean would be of those alone.
        """
        if not self.has_judge or any(result.unjudged for result in self.results):
            return False
        return bool(self.assessable) or not self.accesses

    @cached_property
    def seen_sections(self) -> list[SeenSection]:
        """The source sections of which the model was shown any part, in whatever file."""
        return _seen_sections(self.parsed.catalog, self.results)


def _seen_sections(catalog: Catalog | None, results: Sequence[AccessResult]) -> list[SeenSection]:
    if catalog is None:
        return []
    shown_lines: dict[Resource, set[int]] = {}
    unjudged: set[str | None] = set()
    for result in results:
        access = result.access
        shown_lines.setdefault(access.resource, set()).update(access.lines)
        if result.unjudged:
            unjudged.update(map(catalog.line_sections.get(access.resource, {}).get, access.lines))
    whole, shown = Counter[str](), Counter[str]()
    for resource, sections in catalog.line_sections.items():
        for number, line in enumerate(catalog.lines(resource) or ()):
            if number in sections:
                whole[sections[number]] += len(line.strip())
                shown[sections[number]] += len(line.strip()) * (
                    number in shown_lines.get(resource, ())
                )
    used = {section for result in results for section in result.sections}
    return [
        SeenSection(name, size / whole[name], name in used or (None if name in unjudged else False))
        for name, size in shown.items()
        if size
    ]
