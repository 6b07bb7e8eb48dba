"""A revised file in the form in which its author saved the original, and the diff between them."""

import codecs
import difflib
import re

from juror.files import decode

_LINE = re.compile(rb"[^\n]*\n|[^\n]+")


def saved_like(saved: bytes, text: str) -> bytes:
    """The author's lines keep their bytes, whatever their encoding and their line ends."""
    saved = _without_utf16(saved)
    bom = codecs.BOM_UTF8 if saved.startswith(codecs.BOM_UTF8) else b""
    newline = b"\r\n" if 2 * saved.count(b"\r\n") > saved.count(b"\n") else b"\n"
    raw, lines = saved.removeprefix(bom).splitlines(keepends=True), text.split("\n")[:-1]
    same: dict[int, bytes] = {}
    matcher = difflib.SequenceMatcher(None, decode(saved).split("\n")[: len(raw)], lines)
    for old, new, count in matcher.get_matching_blocks():
        same |= {new + n: raw[old + n] for n in range(count) if raw[old + n].endswith(b"\n")}
    for encoding in ("utf-8", "cp1252"):
        written = (line.encode(encoding, errors="replace") + newline for line in lines)
        result = bom + b"".join(same.get(number, line) for number, line in enumerate(written))
        if decode(result) == text:
            return result
    return bom + text.encode().replace(b"\n", newline)


def diff(name: str, saved: bytes, revised: bytes) -> bytes:
    """In the form that ``patch -p1`` and ``git apply`` take."""
    was, now = _LINE.findall(_without_utf16(saved)), _LINE.findall(revised)
    old, new = (f"{side}/{name}".encode() for side in "ab")
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
        for line in difflib.diff_bytes(difflib.unified_diff, was, now, old, new)
    )


def _without_utf16(saved: bytes) -> bytes:
    """Neither agents nor diffs read it, so its revision is UTF-8."""
    is_utf16 = saved.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return decode(saved).encode() if is_utf16 else saved
