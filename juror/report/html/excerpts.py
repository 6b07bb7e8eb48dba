"""Shorten long text without losing the words that a judge quoted."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

Span = tuple[int, int]

#: Kept on each side of a quote. A gap this short is also not worth its note.
_CONTEXT = 80
_TOOL_NAME = re.compile(r"^[\w.-]+: ")
_WORD = re.compile(r"[\w@+.~$/{}-]+|\S")
_FOLDERS = r"(?:[\w@+.~$/{}-]{0,300}/)?"


class Piece(NamedTuple):
    kind: Literal["text", "quote", "gap"]
    #: For a gap, how many characters it stands for.
    value: str | int


def fair_length(lengths: Iterable[int], allowance: int) -> int:
    """The length to cut texts to, so that they fit the allowance and the short ones stay whole."""
    waiting = sorted(lengths, reverse=True)
    while waiting and waiting[-1] * len(waiting) <= allowance:
        last = waiting.pop()
        if not waiting:
            return last
        allowance -= last
    return allowance // max(len(waiting), 1)


def find_quote(text: str, quote: str) -> Span | None:
    """A judge saw the text with the tool's name before it, with white space squeezed, and with
    skill files' paths shortened."""
    for wanted in filter(None, (quote, _TOOL_NAME.sub("", quote))):
        if (start := text.find(wanted)) >= 0:
            return start, start + len(wanted)
    words = _WORD.findall(_TOOL_NAME.sub("", quote))
    if not words or not all(word in text for word in words):
        return None
    first, *rest = map(re.escape, words)
    pattern = r"\s*".join([first, *(_FOLDERS + word if "." in word else word for word in rest)])
    return found.span() if (found := re.search(pattern, text)) else None


def excerpt(text: str, length: int, quotes: Sequence[Span] = ()) -> list[Piece]:
    """The start and the end of a text, in about ``length`` characters, and every quote."""
    head, tail = length - length // 3, len(text) - length // 3
    if not quotes:
        if tail - head <= _CONTEXT:
            return [Piece("text", text)]
        return [Piece("text", text[:head]), Piece("gap", tail - head), Piece("text", text[tail:])]
    around = [(max(start - _CONTEXT, 0), end + _CONTEXT) for start, end in quotes]
    marked, pieces, done = _merged(quotes, 0), [], 0
    for start, end in _merged([(0, head), *around, (max(tail, 0), len(text))], _CONTEXT):
        if start > done:
            pieces.append(Piece("gap", start - done))
        done = start
        for left, right in marked:
            if start <= left < end:
                pieces += [Piece("text", text[done:left]), Piece("quote", text[left:right])]
                done = right
        pieces.append(Piece("text", text[done:end]))
        done = end
    return [piece for piece in pieces if piece.value]


def _merged(spans: Iterable[Span], within: int) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1] + within:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
