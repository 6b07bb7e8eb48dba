"""Which windows of each skill count, and for how much."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from juror.quality.learned.corpus import Text
from juror.quality.learned.windows import PassageForm, TextWindow, body_windows, description_windows

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]

_WORD = re.compile(r"\w+")
_ITEM_END = re.compile(r"[,;|\n]")
_MARKED = re.compile(r"`|^\d+[.)] |: .*\n.*: ", re.M)
_GRAMMAR = re.compile(
    r"\b(?:a|an|the|and|or|of|to|in|on|for|with|from|by|as|at|is|are|be|if|when|not|it|this|that"
    r"|you|your|use)\b",
    re.I,
)
_FEWEST_KEYWORDS = 8
_LONGEST_KEYWORD = 2
_RUN_OF_KEYWORDS = 14
_FEWEST_WORDS_JUDGED = 40
_LEAST_GRAMMAR = 0.05
_MOST_FOREIGN = 0.2


@dataclass(frozen=True)
class WindowRows:
    """The windows of many skills' descriptions, or of their bodies, skill after skill."""

    windows: list[TextWindow]
    #: For each window: its place in the reader's texts, with its headings and without them.
    index: Indexes
    bare: Indexes
    #: For each window: its skill, and the characters that count.
    owner: Indexes
    weight: Floats
    #: For each skill: all its characters.
    size: Floats
    #: By window and by text: the headings above it.
    above: csr_array

    def total(self, values: Floats | float) -> Floats:
        """For each skill, the weighted sum of its windows' values."""
        return np.bincount(self.owner, self.weight * values, len(self.size)).astype(np.float64)


@dataclass(frozen=True)
class Batch:
    description: WindowRows
    body: WindowRows

    def sifted(self, substance: Floats) -> "Batch":
        """With each window's weight multiplied by its text's ``substance``."""
        parts = self.description, self.body
        return Batch(*(replace(each, weight=each.weight * substance[each.bare]) for each in parts))


class WindowReader:
    """Lays skills out as batches that share one list of distinct window texts."""

    def __init__(self) -> None:
        self._places: dict[str, int] = {}

    @property
    def texts(self) -> list[str]:
        return list(self._places)

    def places(self, texts: Iterable[str]) -> Indexes:
        found = [self._places.setdefault(text, len(self._places)) for text in texts]
        return np.array(found, np.intp)

    def read(self, texts: Sequence[Text]) -> Batch:
        descriptions, bodies = [], []
        for text in texts:
            seen: set[int] = set()
            descriptions.append(_weighed(description_windows(text.description), seen))
            seen |= _triples(_WORD.findall(text.description.lower()))  # Across its sentences, too.
            bodies.append(_weighed(body_windows(text.body), seen))
        return Batch(self._rows(descriptions), self._rows(bodies))

    def _rows(self, skills: list[list[tuple[TextWindow, float]]]) -> WindowRows:
        windows = [window for skill in skills for window, _ in skill]
        return WindowRows(
            windows,
            self.places(window.text for window in windows),
            self.places(window.bare for window in windows),
            np.repeat(np.arange(len(skills)), np.array([len(each) for each in skills], np.intp)),
            np.array([weight for skill in skills for _, weight in skill], np.float64),
            np.array([sum(len(each.text) for each, _ in skill) for skill in skills], np.float64),
            self._above(windows),
        )

    def _above(self, windows: list[TextWindow]) -> csr_array:
        """Unrelated headings add up to about the length of one, however deep a window lies."""
        depths = np.array([len(window.above) for window in windows], np.intp)
        headings = self.places(text for window in windows for text in window.above)
        shares = np.repeat(depths, depths).astype(np.float32) ** -0.5
        below = np.repeat(np.arange(len(windows)), depths)
        return csr_array((shares, (below, headings)), (len(windows), len(self._places)))


def caveat(description: str, body: str) -> str | None:
    """Why this skill's scores should not be trusted, if there is a reason."""
    prose = [each.text for each in body_windows(body) if each.form is PassageForm.PARAGRAPH]
    text = " ".join([description, *prose])
    words, letters = len(text.split()), [each for each in text if each.isalpha()]
    other_script = sum(not each.isascii() for each in letters) > _MOST_FOREIGN * len(letters)
    no_grammar = len(_GRAMMAR.findall(text)) < _LEAST_GRAMMAR * words
    if other_script or (no_grammar and words >= _FEWEST_WORDS_JUDGED):
        return "does not read as English prose, which is all that the learned scores know"
    return None


def _weighed(windows: list[TextWindow], seen: set[int]) -> list[tuple[TextWindow, float]]:
    """A window counts as far as it says something new: repetition and headings earn nothing."""
    weighed = []
    for window in windows:
        phrases, characters_each = _phrases(window.text[window.lead :], window.form)
        weighed.append((window, len(phrases - seen) * characters_each))
        seen |= phrases
    return weighed


@lru_cache(maxsize=2**14)
def _phrases(text: str, form: PassageForm) -> tuple[frozenset[int], float]:
    words = _WORD.findall(text.lower())
    if not words or _is_keywords(text, form):
        return frozenset(), 0.0
    return _triples(words), len(text) / max(1, len(words) - 2)


def _triples(words: list[str]) -> frozenset[int]:
    phrases = frozenset(map(hash, zip(words, words[1:], words[2:], strict=False)))
    return phrases or frozenset([hash(tuple(words))])


def _is_keywords(text: str, form: PassageForm) -> bool:
    """A bare list of terms states nothing, yet a model finds it full of whatever it names."""
    if form not in (PassageForm.PARAGRAPH, PassageForm.LIST) or _MARKED.search(text):
        return False
    items = [count for item in _ITEM_END.split(text) if (count := len(_WORD.findall(item)))]
    if len(_GRAMMAR.findall(text)) > _LEAST_GRAMMAR * sum(items) or not items:
        return False
    terms = sum(count <= _LONGEST_KEYWORD for count in items)
    return terms >= max(_FEWEST_KEYWORDS, 0.8 * len(items)) or min(items) >= _RUN_OF_KEYWORDS
