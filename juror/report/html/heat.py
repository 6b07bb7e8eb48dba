"""The heat map: in how many trials each file of a skill was opened, and used."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from juror.store.results import FileUse

_MOST_ROWS = 2000


@dataclass(frozen=True)
class Share:
    """Of one condition's trials."""

    count: int
    trials: int

    @property
    def value(self) -> float:
        return self.count / self.trials

    @property
    def shade(self) -> int:
        """0 for no trial, 5 for every trial, and 1 to 4 for the quarters between."""
        return self.count and 1 + 4 * self.count // self.trials


@dataclass(frozen=True)
class Cell:
    opened: Share
    #: ``None`` if no trial that opened the file has a verdict on it.
    used: Share | None
    misapplied: int
    routed: int
    unjudged: int


@dataclass(frozen=True)
class HeatRow:
    skill: str
    path: str
    role: str | None
    tasks: list[str]
    #: By condition; one that lacks the file has no cell.
    cells: dict[str, Cell]

    @property
    def opened(self) -> int:
        return sum(cell.opened.count for cell in self.cells.values())


@dataclass(frozen=True)
class HeatMap:
    conditions: list[str]
    rows: list[HeatRow]
    #: What is not shown: assets that no trial opened, and the least opened files of a long map.
    unopened_assets: int
    left_out: int


def heat_map(files: Iterable[FileUse], conditions: Sequence[str]) -> HeatMap:
    """A file that several tasks share has one row."""
    uses = defaultdict(list)
    for use in files:
        uses[use.skill, use.path].append(use)
    rows = [row for row in map(_row, uses.values()) if row.opened or row.role != "asset"]
    shown = sorted(rows, key=lambda row: -row.opened)[:_MOST_ROWS]
    return HeatMap(
        conditions=[name for name in conditions if any(name in row.cells for row in shown)],
        rows=sorted(shown, key=lambda row: (row.skill, row.role != "root", row.path)),
        unopened_assets=len(uses) - len(rows),
        left_out=len(rows) - len(shown),
    )


def _row(uses: list[FileUse]) -> HeatRow:
    cells = {
        condition: _cell([use for use in uses if use.condition == condition])
        for condition in {use.condition for use in uses}
    }
    role = next(filter(None, (use.role for use in uses)), None)
    return HeatRow(uses[0].skill, uses[0].path, role, sorted({use.task for use in uses}), cells)


def _cell(uses: list[FileUse]) -> Cell:
    trials, opened, used, unused, misapplied, routed, unjudged = (
        sum(getattr(use, name) or 0 for use in uses)
        for name in ("trials", "opened", "used", "unused", "misapplied", "routed", "unjudged")
    )
    judged = any(use.used is not None for use in uses)
    known = judged and (used or unused or misapplied or routed or not opened)
    share = Share(used, trials) if known else None
    return Cell(Share(opened, trials), share, misapplied, routed, unjudged)
