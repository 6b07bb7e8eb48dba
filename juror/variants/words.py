"""The words that navigation is made of, and the words that it may never bring in."""

import re
from functools import lru_cache
from itertools import pairwise

from juror.skills.document import plain


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEGATIONS = word_set(
    "not no never none nor neither without cannot avoid unless except nothing don't doesn't didn't"
    " can't won't isn't aren't shouldn't mustn't wouldn't couldn't forbidden prohibited"
)
#: Words that make a rule, a limit or a verdict out of a topic.
MARKED = NEGATIONS | word_set(
    "always must shall should may might can only all every any optional optionally required"
    " mandatory recommended prefer preferred instead rather skip ignore disregard omit deprecated"
    " obsolete outdated wrong incorrect safe unsafe fine ok okay allowed unnecessary least most"
    " than exactly zero two three four five six seven eight nine ten twice half double hundred"
    " thousand million true false then but however"
)
#: Words that carry no topic.
FILLERS = word_set(
    "a an the this that these those it its they their them you your we is are be of in into at as"
    " by with from and or each here there"
)
#: Verbs that send a reader somewhere.
VERBS = word_set("see read open consult load refer follow use check look find go")
#: After one of these comes a topic, or the occasion for reading.
INTRODUCERS = word_set(
    "when whenever if for about on to before after while during regarding covers covering involve"
    " involves involving explains describes contains lists holds has how"
)
_NEUTRAL = word_set(
    "detail details detailed more further additional information info guidance reference references"
    " resource resources file files section sections topic topics task tasks need needed needs work"
    " working start starting where next continued below above also full complete guide guides notes"
    " documentation docs contents table index navigation material following relevant applies"
    " question questions examples what which instructions steps help part demand related supporting"
    " reading link links first rest moved live lives found documented described covered purpose"
    " description want dealing"
)
#: What navigation may say whatever it leads to.
FRAME = VERBS | INTRODUCERS | _NEUTRAL | FILLERS

_SYNTAX = r"`[^`\n]+`|(?<![\w-])--?[A-Za-z][\w-]*"
_TOKEN = re.compile(rf"{_SYNTAX}|\w+(?:['./+-]\w+)*|\S")
_CLAUSE_END = re.compile(r"[.;!?](?:\s|$)|\n\s*\n|\|")
_NEGATION = "|".join(sorted(NEGATIONS)).replace("'", "['\N{RIGHT SINGLE QUOTATION MARK}]")
_LIMIT = re.compile(rf"(?i)\b(?:{_NEGATION}|only|if|when)\b")
_DENIED = re.compile(rf"\b(?:{_NEGATION})\b((?:[^.;!?|\n]|\.\w|\n(?!\s*\n)){{0,300}})")
_FORBIDDEN = re.compile(r"\b(?:never|avoid|(?:do|must|should) not|don.t)[ *]+(\w+)")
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


def is_limited(clause: str) -> bool:
    """Whether a clause has a negation or a condition, without which its words would mislead."""
    return bool(_LIMIT.search(clause))


def content_stems(text: str) -> list[str]:
    return [stem(token) for token in tokens(text) if is_word(token) and token not in FILLERS]


def denied_pairs(text: str) -> set[tuple[str, str]]:
    """Neighbouring stems after a negation: said without it, they would mean the opposite."""
    return {
        pair for rest in _DENIED.findall(text.lower()) for pair in pairwise(content_stems(rest))
    }


def forbidden_acts(text: str) -> set[str]:
    """The stems of the verbs in prohibitions, such as "never round"."""
    return {stem(verb) for verb in _FORBIDDEN.findall(text.lower())}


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
