"""Numbers as spreadsheets write them, in any country."""

import math
import re
import unicodedata
from collections.abc import Iterable

_MISSING = {"", "-", "--", "\u2013", "\u2014", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
_UNITS = re.compile(r"^(?:US\$|USD|\$)\s*|\s*(?:USD|\$|%)$", re.IGNORECASE)
_SPACED = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")
_OTHER = {".": ",", ",": "."}
_FORMS = {
    mark: re.compile(
        rf"""[+-]?
        ( ( \d+ | [1-9]\d{{0,2}} ([{group}]\d{{2,3}})* [{group}]\d{{3}} ) ([{mark}]\d*)?
        | [{mark}]\d+ )
        ([eE][+-]?\d{{1,3}})?""",
        re.ASCII | re.VERBOSE,
    )
    for mark, group in _OTHER.items()
}


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def readings(cell: str, *, whole: bool = False) -> dict[str, float]:
    """The cell's value under each decimal mark that can explain it: ``1,250`` has two."""
    cell = unicodedata.normalize("NFKC", cell)
    text = _SPACED.sub("", _UNITS.sub("", cell.replace("\u2212", "-")))
    scale = 100 if cell.endswith("%") else 1
    values = {
        mark: float(text.replace(_OTHER[mark], "").replace(mark, ".")) / scale
        for mark, form in _FORMS.items()
        if len(text) < 64 and form.fullmatch(text)
    }
    fits = float.is_integer if whole else math.isfinite
    return {mark: value for mark, value in values.items() if fits(value)}


def marks_in(cells: Iterable[str], *, whole: bool = False) -> set[str]:
    """The decimal marks that these cells prove to be in use."""
    possible = (readings(cell, whole=whole) for cell in set(cells))
    return {mark for marks in possible if len(marks) == 1 for mark in marks}


def read_number(cell: str, mark: str | None, *, whole: bool = False) -> float:
    """Raises ``ValueError`` with the cause and the remedy."""
    values = readings(cell, whole=whole)
    if not values:
        raise ValueError(f"is not a {'whole ' if whole else ''}number")
    if len(set(values.values())) == 1:
        return next(iter(values.values()))
    if mark is None:
        low, high = sorted(values.values())
        raise ValueError(
            f"could be {low:g} or {high:g}. Give the decimal mark with --decimal . or --decimal ,"
        )
    return values[mark]
