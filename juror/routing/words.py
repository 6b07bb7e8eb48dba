"""Text as the terms that keyword search matches."""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import Stemmer
from bm25s.stopwords import STOPWORDS_EN_PLUS
from scipy.sparse import csr_array

# Chinese and Japanese put no spaces between words, so each of their characters is a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# The vowel signs of Indic scripts are no letters to ``\w``.
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_WORD = re.compile(rf"\bc(?:\+\+|#)|{_LETTER}{{2,}}|[{_UNSPACED}]")
# Twice as quick, for the text that nearly all skills are.
_ASCII_WORD = re.compile(r"\bc(?:\+\+|#)|[a-z0-9]{2,}")
_OTHER_LETTER = re.compile(r"[^\W\x00-\x7f]")
_STOPWORDS = frozenset(STOPWORDS_EN_PLUS)
_local = threading.local()  # A stemmer may not be shared between threads.


def count_words(text: str) -> dict[str, int]:
    """In lower case and in order of first use, without the commonest English words."""
    text = unicodedata.normalize("NFKC", text).lower()
    pattern = _WORD if _OTHER_LETTER.search(text) else _ASCII_WORD
    return {word: n for word, n in Counter(pattern.findall(text)).items() if word not in _STOPWORDS}


def stem(words: Iterable[str]) -> list[str]:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 200_000)
    stems: list[str] = _local.stemmer.stemWords(words)
    return stems


def count_terms(text: str) -> dict[str, int]:
    """A term is a word's stem."""
    words = count_words(text)
    terms: dict[str, int] = {}
    for term, count in zip(stem(words), words.values(), strict=True):
        terms[term] = terms.get(term, 0) + count
    return terms


def count_matrix(rows: Iterable[Mapping[str, int]], columns: dict[str, int]) -> csr_array:
    """One row for each text's counts. ``columns`` gains the terms that it lacks."""
    places, counts = [], []
    for row in rows:
        places.append(np.array([columns.setdefault(t, len(columns)) for t in row], np.int32))
        counts.append(np.array(list(row.values()), np.float32))
    starts = np.cumsum([0, *map(len, places)])
    parts = np.concatenate(counts), np.concatenate(places), starts
    return csr_array(parts, shape=(len(places), max(len(columns), 1)))
