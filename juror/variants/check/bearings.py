"""Text that is kept word for word can still change its meaning, if it speaks of its own folder."""

import posixpath
import re

from juror.variants.check.units import Row

_OWN_FOLDER = re.compile(
    r"(?i)\bthis file['\N{RIGHT SINGLE QUOTATION MARK}]s (?:directory|folder)"
    r"|\b(?:relative to|next to|(?:directory|folder) (?:as|of|containing)) this file\b"
    r"|\b(?:in|from) this (?:directory|folder)\b"
)


def lost_bearings(source: Row) -> list[str]:
    """A note for each file in which such words have moved to another folder."""
    notes: dict[str, str] = {}
    for unit in source.units:
        was, now = unit.document.path, (unit.match or unit).document.path
        moved = posixpath.dirname(was) != posixpath.dirname(now)
        if moved and (words := _OWN_FOLDER.search(unit.block.text)):
            note = f'{unit.place} says "{words[0]}", and is now in another folder, in {now}'
            notes.setdefault(was, note)
    return list(notes.values())
