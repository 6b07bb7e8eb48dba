"""A table of text, which the terminal and Markdown can both show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from juror.report.numbers import counted


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    #: A row of one cell is a heading for the rows below it.
    rows: Sequence[Sequence[str]]
    caption: str = ""
    #: How many columns, from the left, hold words. The rest hold figures.
    text_columns: int = 1

    def shortened(self, most: int | None) -> "Table":
        """With at most this many rows, headings aside."""
        ends = [number for number, row in enumerate(self.rows, 1) if len(row) > 1]
        if most is None or len(ends) <= most:
            return self
        rest = f"{counted(len(ends) - most, 'more row')} in `juror report --full`."
        rows = self.rows[: ends[most - 1]]
        return replace(self, rows=rows, caption=f"{self.caption} {rest}".strip())
