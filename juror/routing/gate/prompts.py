"""Tell when a prompt is one that was seen before, under another id or with small edits."""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from juror.routing.benchmark import RoutingTask

#: Two prompts are copies if this share of their pairs of neighbouring words is common to both.
_SHARED = 0.6
#: A prompt of this many words is also a copy of one that quotes it whole.
_QUOTED_WORDS = 7
#: Thai, kana and Chinese characters are written without spaces, so each counts as a word.
_UNSPACED = "\u0e00-\u0e7f\u3041-\u30fa\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")


def prompt_key(prompt: str) -> str:
    """The same for any letter case, spacing and punctuation. It does not give the prompt away."""
    text = " ".join(_words(prompt)) or prompt
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def prompt_keys(tasks: Iterable[RoutingTask]) -> tuple[str, ...]:
    return tuple(sorted({prompt_key(task.prompt) for task in tasks}))


def copies(tasks: Sequence[RoutingTask], known: Iterable[str]) -> list[str]:
    """The ids of the tasks whose prompt is, or nearly is, one of the ``known``."""
    own = [_pairs(task.prompt) for task in tasks]
    holders = defaultdict(list)
    for number, pairs in enumerate(own):
        for pair in pairs:
            holders[pair].append(number)
    found = set()
    for pairs in map(_pairs, known):
        common = Counter(number for pair in pairs for number in holders.get(pair, ()))
        found |= {n for n, both in common.items() if _alike(both, len(own[n]), len(pairs))}
    return [tasks[number].id for number in sorted(found)]


def _alike(both: int, one: int, other: int) -> bool:
    """From the numbers of pairs. A quotation loses only the two that mark its start and end."""
    shorter = min(one, other)
    quoted = shorter > _QUOTED_WORDS and both >= shorter - 2
    return quoted or both >= _SHARED * (one + other - both)


def _words(prompt: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", prompt).casefold())


def _pairs(prompt: str) -> set[tuple[str, str]]:
    return set(pairwise(["", *(_words(prompt) or [prompt]), ""]))
