"""Fonts for the names in a figure. Only TrueType fonts are used, which publishers accept."""

from functools import cache
from pathlib import Path

from matplotlib import font_manager

from juror.report.paper.latex import code_point
from juror.report.text import one_line

#: It comes with Matplotlib, and has Latin, Greek and Cyrillic letters.
FONT = "DejaVu Sans"
#: Fonts that claim characters for which they have only a box, a bitmap or another sign.
_UNFIT = ("Last Resort", "Emoji", "NonUnicode", "cm")


def drawable(text: str) -> str:
    """One line, with a code point in place of each character that no installed font has."""
    return "".join(each if _family_with(each) else code_point(each) for each in one_line(text))


def families_for(text: str) -> list[str]:
    return list(dict.fromkeys([FONT, *filter(None, map(_family_with, text.replace("\n", "")))]))


@cache
def _family_with(character: str) -> str | None:
    for family, path in _fonts():
        if font_manager.get_font(path).get_char_index(ord(character)):
            return family
    return None


@cache
def _fonts() -> list[tuple[str, str]]:
    found = {
        (each.name, each.fname)
        for each in font_manager.fontManager.ttflist
        if (each.style, each.weight, each.stretch) == ("normal", 400, "normal")
        and each.fname.lower().endswith(".ttf")
        and Path(each.fname).exists()
        and not any(word in each.name for word in _UNFIT)
    }
    return sorted(found, key=lambda font: (font[0] != FONT, font))
