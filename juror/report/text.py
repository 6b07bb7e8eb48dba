"""Keep users' and agents' text harmless where it is shown."""

import re

# C0 and C1 controls but for tab and line feed, bidirectional overrides, and non-characters.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Spell out each character that a terminal would act on. Tabs and line feeds stay."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    """Printable text that fits a table's cell."""
    return printable(" ".join(text.split()))
