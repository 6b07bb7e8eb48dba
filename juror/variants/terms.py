"""Choose the terms that tell one reference from the others. All come from its own text."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from juror.skills.markdown import Block, Kind
from juror.variants.check.phrasing import Vocabulary
from juror.variants.topics import Topic
from juror.variants.words import (
    FRAME,
    MARKED,
    as_label,
    stem,
    without_numbering,
    word_set,
)

_HEADINGS = 10
_TERMS = 7
_FEWEST_TERMS = 3
#: Words added to a reference that has many headings.
_FURTHER_TERMS = 2
#: A noun or a name weighs as much as this many uses of any other word.
_NOUN = 4
_HEADING_CHARACTERS = 60
#: A longer word in capitals is only shouted.
_ACRONYM = 5
#: Terms are taken from this much of a long reference's text.
_SAMPLE_CHARACTERS = 20_000
_COMMON = (FRAME | MARKED) | word_set(
    """about above across actually add added after again against already also although among
    another anything around available based basic because been before being below best better
    between both come comes common complete could current details did different does doing done
    down during easy either else enough ensure even everything example examples file files first
    follow following for full get gets give given gives goes going good guide has have help helps
    how include includes including itself just keep keeps know last later less let like likely look
    looks made make makes many means more much multiple need needed needs new next note notes now
    off often once one ones onto open other others otherwise our out over overview own per please
    provide provides put quick read real really reference references right run runs said same say
    says second section see seen set several show shows simple since skill skills some something
    specific start stay stays step steps still such sure take takes task tasks thing things though
    through too try under until upon usage use used useful uses using usually very via want was way
    well were what whatever when whenever where whether which while who whole whose why will within
    work working works would yes yet yourself load consult check refer
    according apart back beside big earlier fifth former fourth great high large latter left long
    low main near old original plus previous small third top typical usual whom wide world
    helper helpers script scripts time value values name line lines wants
    args bash class const def elif export from function import json none null print python return
    self string text var"""
)
_NOISE = re.compile(r"\]\([^()]*\)|[a-z]+://\S+|<[^<>\n]{1,99}>|\S+\.md\b")
_WORD = r"[^\W\d_][^\W_]{1,24}(?:-[^\W\d_]{2,12})?(?!['./+-]?\w)"
_CANDIDATE = re.compile(rf"`([^`\n]+)`|(?<![\w'./+-])({_WORD})")
# Without a dictionary, a noun is known by the word before it.
_NOUNS = re.compile(
    rf"(?<![\w'-])([Tt]he|[Aa]n?|[Ee]ach|[Ee]very|its|their|your|of|for|with|from) (?=({_WORD})"
    rf"(?: ({_WORD}))?(?: ({_WORD}))?)"
)
_DETERMINERS = word_set("the a an each every its their your it them this that these all no")
_IDENTIFIER = re.compile(r"[A-Za-z_][\w./-]{2,39}(?:\(\))?")


@dataclass
class _Candidates:
    """Possible terms, by their stems."""

    weights: Counter[str] = field(default_factory=Counter)
    shown: dict[str, str] = field(default_factory=dict)

    def add(self, words: list[str], weight: int) -> None:
        key = " ".join(stem(word.lower()) for word in words)
        self.weights[key] += weight
        self.shown.setdefault(
            key, " ".join(w.lower() if w[1:].islower() and w[0] != "`" else w for w in words)
        )


def telling_terms(topics: list[Topic], titles: list[str]) -> list[list[str]]:
    """For each topic, its headings and then its most distinctive nouns and names."""
    candidates = [_candidates(topic) for topic in topics]
    spread = Counter(key for each in candidates for key in each.weights)
    chosen = []
    for topic, title, found in zip(topics, titles, candidates, strict=True):
        terms = _headings(topic, title)
        vocabulary = Vocabulary([], [block.text for block, _ in _blocks(topic)])
        said = {stem(word) for word in re.findall(r"\w+", " ".join([title, *terms]).lower())}
        wanted = max(_TERMS, len(terms) + _FURTHER_TERMS)
        scores = {
            key: math.log(1 + weight) * math.log(1 + len(topics) / spread[key])
            for key, weight in found.weights.items()
        }
        for key in sorted(scores, key=lambda key: -scores[key]):
            if len(terms) == wanted:
                break
            telling = found.weights[key] >= _NOUN or len(terms) < _FEWEST_TERMS
            new = telling and not said.issuperset(key.split())
            if new and not vocabulary.objection(found.shown[key], is_topic=True):
                terms.append(found.shown[key])
                said.update(key.split())
        chosen.append(terms)
    return chosen


def _blocks(topic: Topic) -> Iterator[tuple[Block, bool]]:
    for span in topic:
        for index in range(span.start, span.stop):
            yield span.document.blocks[index], bool(span.document.pointers[index])


def _headings(topic: Topic, title: str) -> list[str]:
    """The highest headings that say more than the title does."""
    found: dict[str, int] = {}
    for block, points in _blocks(topic):
        if block.level and not points:
            label = without_numbering(as_label(block.text))
            telling = set(re.findall(r"[^\W\d]+", label.lower())) - _COMMON
            if telling and label not in title and len(label) <= _HEADING_CHARACTERS:
                found.setdefault(label, block.level)
    highest = set(sorted(found, key=found.__getitem__)[:_HEADINGS])
    return [label for label in found if label in highest]


def _candidates(topic: Topic) -> _Candidates:
    blocks = [block for block, _ in _blocks(topic) if block.kind is not Kind.DEFINITION]
    prose = "\n\n".join(b.text for b in blocks if b.kind is not Kind.CODE)[:_SAMPLE_CHARACTERS]
    if len(prose) < 100 and sum(bool(block.level) for block in blocks) <= _FEWEST_TERMS:
        code = (block.text.strip("`~") for block in blocks if block.kind is Kind.CODE)
        prose += "\n\n" + "\n\n".join(code)[:_SAMPLE_CHARACTERS]
    # A full stop keeps the words on either side of what is cut out apart.
    prose = _NOISE.sub(" . ", prose)
    found = _Candidates()
    for nouns in _nouns(prose):
        found.add(nouns, _NOUN + len(nouns) - 1)
    for (name, word), count in Counter(_CANDIDATE.findall(prose)).most_common():
        if name and _IDENTIFIER.fullmatch(name) and name.lower() not in _COMMON:
            found.add([f"`{name}`"], _NOUN - 1 + count)
        elif word and _is_term(word):
            is_name = len(word) <= _ACRONYM if word.isupper() else not word[1:].islower()
            found.add([word], _NOUN - 1 + count if is_name else count)
    return found


def _nouns(prose: str) -> Iterator[list[str]]:
    """Nouns, alone or with one word that qualifies them."""
    for article, first, second, third in _NOUNS.findall(prose):
        if not _is_term(first):
            continue
        singular = article.lower() in ("a", "an", "each", "every") or article == "The"
        is_verb = (
            first.endswith("s")
            or third.lower() in _DETERMINERS
            or second.endswith(("ed", "ing"))
            or (singular and second.endswith("s"))
        )
        if not _is_term(second) or is_verb:
            if not first.endswith(("ing", "ed", "al", "ive", "ous", "able")):
                yield [first]
        elif not _is_term(third):
            yield [first, second]


@lru_cache(maxsize=2**16)
def _is_term(word: str) -> bool:
    # Scripts without letter case, such as Chinese, give whole clauses here rather than words.
    cased = word.lower() != word.upper() and all(ord(letter) < 0x2E80 for letter in word)
    plain = word.lower() in _COMMON or word.lower().endswith("ly")
    return cased and not plain and (len(word) > 3 or (len(word) > 2 and word.isupper()))
