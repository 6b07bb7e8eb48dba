"""Text as the terms that keyword search matches."""

import re
import string
import threading
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np
import Stemmer
from scipy.sparse import csr_array

# Chinese and Japanese put no spaces between words, so each of their characters is a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# The vowel signs of Indic scripts are no letters to ``\w``.
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_WORD = re.compile(rf"\bc(?:\+\+|#)|{_LETTER}{{2,}}|[{_UNSPACED}]")
_ASCII = bytes(range(128))
_PLAIN = string.ascii_lowercase + string.digits
_SPACED = bytes(code if chr(code) in _PLAIN else ord(" ") for code in range(256))
#: The usual English stop words, with what is left of contractions such as "don't".
_STOP_WORDS = (
    "about above after again against ain all am an and any are aren as at be because been before "
    "being below between both but by can couldn did didn do does doesn doing don down during each "
    "few for from further had hadn has hasn have haven having he her here hers herself him "
    "himself his how if in into is isn it its itself just ll ma me mightn more most mustn my "
    "myself needn no nor not now of off on once only or other our ours ourselves out over own re "
    "same shan she should shouldn so some such than that the their theirs them themselves then "
    "there these they this those through to too under until up ve very was wasn we were weren "
    "what when where which while who whom why will with won wouldn you your yours yourself "
    "yourselves "
)
_NO_WORDS = frozenset([*_STOP_WORDS.split(), *_PLAIN])
_local = threading.local()  # A stemmer may not be shared between threads.


def count_words(text: str) -> dict[str, int]:
    """In lower case and in order of first use, without the commonest English words."""
    counts = Counter(_split(unicodedata.normalize("NFKC", text).lower()))
    return {word: n for word, n in counts.items() if word not in _NO_WORDS}


def _split(text: str) -> list[str]:
    data = text.encode(errors="replace")
    others = set(data.translate(None, _ASCII).decode())
    if "c++" in text or "c#" in text or any(map(str.isalnum, others)):
        return _WORD.findall(text)
    # Several times as quick, for the text that nearly all skills are.
    return data.translate(_SPACED).decode().split()


def stem(words: Iterable[str]) -> list[str]:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 200_000)
    stems: list[str] = _local.stemmer.stemWords(words)
    return stems


def count_terms(text: str) -> dict[str, int]:
    """A term is a word's stem."""
    words = count_words(text)
    terms: dict[str, int] = {}
    for term, uses in zip(stem(words), words.values(), strict=True):
        terms[term] = terms.get(term, 0) + uses
    return terms


def count_matrix(texts: Iterable[str]) -> tuple[csr_array, dict[str, int]]:
    """A row of term counts for each text, and each term's column. No word is stemmed twice."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    places, counts = [], []
    for words in map(count_words, texts):
        places.append(np.fromiter(map(numbers.__getitem__, words), np.int32, len(words)))
        counts.append(np.fromiter(words.values(), np.float32, len(words)))
    columns: dict[str, int] = {}
    column_of = np.array([columns.setdefault(t, len(columns)) for t in stem(numbers)], np.int32)
    starts = np.cumsum([0, *map(len, places)])
    parts = np.concatenate(counts), column_of[np.concatenate(places)], starts
    matrix = csr_array(parts, shape=(len(places), max(len(columns), 1)))
    matrix.sum_duplicates()
    return matrix, columns
