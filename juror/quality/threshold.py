"""The verdict for CI. What was not measured never passes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from juror.quality.inspection import Inspection
from juror.report.numbers import counted
from juror.report.scores import percentile_text
from juror.store.scored import ScoredSkill


@dataclass(frozen=True)
class Threshold:
    #: A1 must be whole; any other must reach the percentile.
    metrics: Sequence[str]
    percentile: float = 0
    allows_defects: bool = True

    def shortfalls(self, skill: ScoredSkill, inspection: Inspection) -> list[str]:
        found = list(self._shortfalls(skill))
        if not self.allows_defects and inspection.defects is None:
            found.append("its files could not be checked")
        elif not self.allows_defects and inspection.defects:
            found.append(f"it has {counted(len(inspection.defects), 'defect')}")
        return found

    def _shortfalls(self, skill: ScoredSkill) -> Iterator[str]:
        if missing := [name for name in self.metrics if skill.scores[name] is None]:
            yield f"{', '.join(missing)} could not be measured"
        if "A1" in self.metrics and skill.violations:
            yield f"A1 has {counted(len(skill.violations), 'violation')}"
        for name in self.metrics:
            reached = skill.percentiles[name]
            if reached is not None and reached < self.percentile:
                yield f"{name} is at {percentile_text(reached)}"

    def __str__(self) -> str:
        demands = ["a valid format"] if "A1" in self.metrics else []
        if not self.allows_defects:
            demands.append("no defects")
        if learned := [name for name in self.metrics if name != "A1"]:
            demands.append(f"{self.percentile:g} or more on {', '.join(learned)}")
        return " and ".join(demands)
