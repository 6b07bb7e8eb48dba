"""Find the header and the rows in a table as a spreadsheet saved it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from juror.errors import JurorError
from juror.files import read_text

_SEPARATORS = ",;\t|"
#: How many rows may come before the header.
_TITLE_ROWS = 100
#: Follows the last line. A quote that is never closed swallows it.
_END = "\0"
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))
#: What a spreadsheet user, or juror's own export, puts in front to keep a cell from being run.
_GUARD = re.compile(r"^'(?=[=+\-@\d])")


@dataclass(frozen=True)
class Row:
    line: int
    #: By column, for the known columns.
    cells: dict[str, str]


@dataclass(frozen=True)
class Sheet:
    separator: str
    columns: frozenset[str]
    rows: list[Row]
    #: The header's titles, as ``column_key`` spells them.
    titles: frozenset[str]


def column_key(title: str) -> str:
    return re.sub(r"[\W_]+", "_", title.casefold().replace("%", "percent")).strip("_")


def read_sheet(path: Path, known: Mapping[str, tuple[str, ...]], needed: tuple[str, ...]) -> Sheet:
    """``known`` gives the titles that each column may have, best first."""
    text = read_text(path)
    if "\0" in text:
        raise JurorError(f"{path}: not a text file. Save the table as CSV.")
    nearest: dict[str, int] = {}
    for separator in _SEPARATORS:
        for line, header in islice(_records(path, text, separator, strict=False), _TITLE_ROWS):
            places = _places(header, known)
            if places.keys() >= set(needed):
                _refuse_twins(path, line, header, places)
                rows = _rows(path, text, separator, line, header, places)
                titles = frozenset(map(column_key, header))
                return Sheet(separator, frozenset(places), list(rows), titles)
            nearest = max(nearest, places, key=len)
    missing = [known[column][0] for column in needed if column not in nearest]
    cause = f"has no column named {' or '.join(missing)}" if text.strip() else "is empty"
    raise JurorError(
        f"{path}: {cause}. A table needs one row a trial, under the header "
        "task, condition, repeat, reward."
    )


def _records(
    path: Path, text: str, separator: str, *, strict: bool, after: int = 0
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line on which it ends."""
    lines = chain(islice(io.StringIO(text), after, None), [_END])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = after
    try:
        for record in reader:
            if record == [_END]:
                return
            if record and record[-1].endswith(_END):
                raise csv.Error("a quote is not closed")
            line = after + reader.line_num
            if any(cells := [_clean(cell) for cell in record]):
                yield line, cells
    except csv.Error as error:
        if strict:
            raise JurorError(f"{path}, line {line + 1}: not valid CSV: {error}.") from error


def _clean(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).translate(_INVISIBLE)
    return _GUARD.sub("", cell.strip())


def _places(header: list[str], known: Mapping[str, tuple[str, ...]]) -> dict[str, int]:
    keys = [column_key(title) for title in header]
    best = {
        column: next((t for t in titles if t in keys), None) for column, titles in known.items()
    }
    return {column: keys.index(title) for column, title in best.items() if title}


def _refuse_twins(path: Path, line: int, header: list[str], places: dict[str, int]) -> None:
    keys = [column_key(title) for title in header]
    for place in places.values():
        if keys.count(keys[place]) > 1:
            raise JurorError(f"{path}, line {line}: two columns are named {keys[place]}. Keep one.")


def _rows(
    path: Path, text: str, separator: str, start: int, header: list[str], places: dict[str, int]
) -> Iterator[Row]:
    width = max(place for place, title in enumerate(header) if title) + 1
    titles = [title.casefold() for title in header]
    for line, record in _records(path, text, separator, strict=True, after=start):
        if [cell.casefold() for cell in record] == titles:  # Files that were joined end to end.
            continue
        # Under an untitled column a cell is a note, unless it could be a number's second half.
        if any(record[len(header) :]) or (separator == "," and "".join(record[width:]).isdigit()):
            raise JurorError(
                f"{path}, line {line}: has more cells than the header. "
                f"Put a value that contains '{separator}' in quotes."
            )
        cells = record + [""] * (width - len(record))
        yield Row(line, {column: cells[place] for column, place in places.items()})
