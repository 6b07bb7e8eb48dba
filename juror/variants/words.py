"""Split text into words, and turn headings and file names into labels."""

import re
from functools import lru_cache

from juror.skills.document import plain


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEGATIONS = word_set(
    "not no never none nor neither without cannot avoid unless except nothing don't doesn't didn't"
    " can't won't isn't aren't shouldn't mustn't wouldn't couldn't forbidden prohibited"
)
#: Words that carry no topic.
FILLERS = word_set(
    "a an the this that these those it its they their them you your we is are be of in into at as"
    " by with from and or each here there"
)

_SYNTAX = r"`[^`\n]+`|(?<![\w-])--?[A-Za-z][\w-]*"
_TOKEN = re.compile(rf"{_SYNTAX}|\w+(?:['./+-]\w+)*|\S")
_CLAUSE_END = re.compile(r"[.;!?](?:\s|$)|\n\s*\n|\|")
_ENDING = re.compile(r"(?:ations?|ions?|ings?|ies|ed|es|e|s|y)$")
_STEM_LENGTH = 6
# A cross or a stop sign says "do not", so it is part of the heading's words.
_NUMBERING = re.compile(r"^(?:[^\w\x00-\x7f❌✗✘⛔🚫“「【]+\s*)?(?:\d+(?:[.):]|(?:\.\d+)+\.?)\s+)?")


def tokens(text: str) -> list[str]:
    """Words, code spans, flags and single signs, in lower case and without emphasis."""
    found = _TOKEN.findall(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").lower())
    return [token for token in found if token != "*"]


def is_word(token: str) -> bool:
    return token[0].isalnum() or token[0] == "_" or len(token) > 1


@lru_cache(maxsize=2**16)
def stem(word: str) -> str:
    """Enough of a word to know it in another form; code and names stay whole."""
    if not word.isalpha() or not word.isascii():
        return word.strip("`")
    short = _ENDING.sub("", word) if len(word) > 3 else word
    if len(short) > 3 and short[-1] == short[-2]:
        short = short[:-1]
    return short[:_STEM_LENGTH] if len(short) > 2 else word


def clauses(text: str) -> list[str]:
    return _CLAUSE_END.split(text)


def content_stems(text: str) -> list[str]:
    return [stem(token) for token in tokens(text) if is_word(token) and token not in FILLERS]


def as_label(heading: str) -> str:
    """A heading in a form that is safe between the brackets of a link, also in a table."""
    label = re.sub(r"[\[\]|\\]", " ", plain(heading))
    return " ".join((label if label.count("`") % 2 == 0 else label.replace("`", "")).split())


def without_numbering(label: str) -> str:
    """A heading without the number or the picture before it, or the colon after it."""
    return _NUMBERING.sub("", label).rstrip(":. ") or label


def name_words(path: str) -> str:
    """A file's name as words: ``rules/api_limits.md`` gives ``Api limits``."""
    *folders, name = path.rpartition(".")[0].split("/")
    if name.lower() in ("readme", "index", "skill") and folders:
        name = folders[-1]
    words = " ".join(re.findall(r"[^\W_]+", name))
    return words[:1].upper() + (words[1:].lower() if words.isupper() else words[1:])
