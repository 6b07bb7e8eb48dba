"""Text as the terms that keyword search matches."""

import re
import threading

import Stemmer
from bm25s.stopwords import STOPWORDS_EN_PLUS

# Chinese and Japanese put no spaces between words, so each of their characters is a term.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W_{_UNSPACED}]{{2,}}|[{_UNSPACED}]")
_STOPWORDS = frozenset(STOPWORDS_EN_PLUS)
_local = threading.local()  # A stemmer may not be shared between threads.


def terms(text: str) -> list[str]:
    """Stems, in order, without the commonest English words."""
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 200_000)
    words = [word for word in _WORD.findall(text.lower()) if word not in _STOPWORDS]
    stems: list[str] = _local.stemmer.stemWords(words)
    return stems
