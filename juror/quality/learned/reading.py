"""Lay out the windows of many skills as arrays."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from juror.quality.learned.corpus import Text
from juror.quality.learned.windows import PassageForm, TextWindow, body_windows, description_windows

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]

_GRAMMAR = re.compile(
    r"\b(?:a|an|the|and|or|of|to|in|on|for|with|from|by|as|at|is|are|be|if|when|not|it|this|that"
    r"|you|your|use)\b",
    re.I,
)
_FEWEST_WORDS_JUDGED = 40
_LEAST_GRAMMAR = 0.05
_MOST_FOREIGN = 0.2


@dataclass(frozen=True)
class WindowRows:
    """The windows of many skills' descriptions, or of their bodies, skill after skill."""

    windows: list[TextWindow]
    #: For each window: its place in the reader's texts, its skill, and its characters.
    index: Indexes
    owner: Indexes
    weight: Floats
    #: For each skill: all its characters.
    size: Floats
    #: By window and by text: the headings above it.
    above: csr_array

    def total(self, values: Floats) -> Floats:
        """For each skill, the weighted sum of its windows' values."""
        return np.bincount(self.owner, self.weight * values, len(self.size)).astype(np.float64)


@dataclass(frozen=True)
class Batch:
    description: WindowRows
    body: WindowRows


class WindowReader:
    """Lays skills out as batches that share one list of distinct window texts."""

    def __init__(self) -> None:
        self._places: dict[str, int] = {}

    @property
    def texts(self) -> list[str]:
        return list(self._places)

    def _place(self, texts: Iterable[str]) -> Indexes:
        found = [self._places.setdefault(text, len(self._places)) for text in texts]
        return np.array(found, np.intp)

    def read(self, texts: Sequence[Text]) -> Batch:
        return Batch(
            self._rows([description_windows(text.description) for text in texts]),
            self._rows([body_windows(text.body) for text in texts]),
        )

    def _rows(self, skills: list[list[TextWindow]]) -> WindowRows:
        windows = [window for skill in skills for window in skill]
        return WindowRows(
            windows,
            self._place(window.text for window in windows),
            np.repeat(np.arange(len(skills)), np.array([len(each) for each in skills], np.intp)),
            np.array([len(window.text) for window in windows], np.float64),
            np.array([sum(len(each.text) for each in skill) for skill in skills], np.float64),
            self._above(windows),
        )

    def _above(self, windows: list[TextWindow]) -> csr_array:
        """Unrelated headings add up to about the length of one, however deep a window lies."""
        depths = np.array([len(window.above) for window in windows], np.intp)
        headings = self._place(text for window in windows for text in window.above)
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
