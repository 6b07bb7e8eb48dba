"""Choose the terms that tell one reference from the others. All come from its own text."""

import math
import re
from collections import Counter
from collections.abc import Iterator

from juror.skills.markdown import Block, Kind
from juror.variants.topics import Topic
from juror.variants.words import FILLERS, MARKED, as_label, stem, without_numbering, word_set

_HEADINGS = 10
_TERMS = 8
#: Words added to a reference that has many headings.
_FURTHER_TERMS = 3
_HEADING_CHARACTERS = 60
#: Terms are taken from this much of a long reference's text.
_SAMPLE_CHARACTERS = 20_000
_COMMON = (FILLERS | MARKED) | word_set(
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
    args bash class const def elif export from function import json none null print python return
    self string text var"""
)
_NOISE = re.compile(r"\]\([^()]*\)|[a-z]+://\S+|<[^<>\n]{1,99}>|\S+\.md\b")
_CANDIDATE = re.compile(r"`([^`\n]+)`|(?<![\w'./+-])([^\W\d_][^\W_]{2,24})(?!['./+-]?\w)")
_IDENTIFIER = re.compile(r"[A-Za-z_][\w./-]{2,39}(?:\(\))?")


def telling_terms(topics: list[Topic], titles: list[str]) -> list[list[str]]:
    """For each topic, its headings and then its most distinctive words, beyond its title."""
    counts = [_count(topic) for topic in topics]
    spread = Counter(key for weights, _ in counts for key in weights)
    chosen = []
    for topic, title, (weights, shown) in zip(topics, titles, counts, strict=True):
        terms = _headings(topic, title)
        said = {stem(word) for word in re.findall(r"\w+", " ".join([title, *terms]).lower())}
        scores = {
            key: (1 + math.log(weight)) * math.log(1 + len(topics) / spread[key])
            for key, weight in weights.items()
            if key not in said and (weight > 1 or len(terms) < _FURTHER_TERMS or "`" in shown[key])
        }
        best = sorted(scores, key=lambda key: -scores[key])[
            : max(_TERMS - len(terms), _FURTHER_TERMS)
        ]
        chosen.append(terms + [shown[key] for key in best])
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
            label = as_label(block.text)
            telling = set(re.findall(r"[^\W\d]+", label.lower())) - _COMMON
            if telling and label not in title and len(label) <= _HEADING_CHARACTERS:
                found.setdefault(without_numbering(label), block.level)
    highest = set(sorted(found, key=found.__getitem__)[:_HEADINGS])
    return [label for label in found if label in highest]


def _count(topic: Topic) -> tuple[Counter[str], dict[str, str]]:
    """The weight of each stem, and the form in which to show it."""
    blocks = [block for block, _ in _blocks(topic) if block.kind is not Kind.DEFINITION]
    prose = "\n".join(block.text for block in blocks if block.kind is not Kind.CODE)
    if len(prose) < 100 and sum(bool(block.level) for block in blocks) <= _FURTHER_TERMS:
        prose += "\n" + "\n".join(b.text.strip("`~") for b in blocks if b.kind is Kind.CODE)
    weights: Counter[str] = Counter()
    shown: dict[str, str] = {}
    found = Counter(_CANDIDATE.findall(_NOISE.sub(" ", prose[:_SAMPLE_CHARACTERS])))
    for (code, word), count in found.most_common():
        lower = (code or word).lower()
        if lower in _COMMON or not (_IDENTIFIER.fullmatch(code) if code else _is_term(word)):
            continue
        key = stem(lower)
        weights[key] += count
        shown.setdefault(key, f"`{code}`" if code else lower if word[1:].islower() else word)
    return weights, shown


def _is_term(word: str) -> bool:
    # Scripts without letter case, such as Chinese, give whole clauses here rather than words.
    cased = word.lower() != word.upper() and all(ord(letter) < 0x2E80 for letter in word)
    return cased and (len(word) > 3 or word.isupper()) and not word.endswith("ly")
