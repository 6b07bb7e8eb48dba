"""Decide whether words only name the topics of a text, or say something of their own.

Taking every word from the text is not enough: "round before summing" is all in "never round
before summing". So words may only stand where a topic stands, and may not form a new claim.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

from juror.variants.check.units import POINTER
from juror.variants.words import (
    FILLERS,
    FRAME,
    INTRODUCERS,
    MARKED,
    VERBS,
    as_label,
    clauses,
    content_stems,
    denied_pairs,
    forbidden_acts,
    is_limited,
    is_word,
    stem,
    tokens,
    without_numbering,
)

_HEADING = "\1"
_OPENERS = frozenset(":|(-\N{EN DASH}\N{EM DASH}\N{RIGHTWARDS ARROW}")
_STOPS = frozenset(".;")
_BREAKS = _OPENERS | _STOPS | {",", ")", "/", "&", "and", "or", POINTER, _HEADING}
_NAME = re.compile(r"`?[^\W\d][\w./+'-]*(?:\(\))?`?")
_LONGEST_TOPIC = 5


class Vocabulary:
    """What may be said about a text: its headings as wholes, and its words."""

    def __init__(self, headings: Iterable[str], texts: list[str]) -> None:
        self._texts = texts
        self._headings: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for heading in set(headings):
            label = as_label(heading)
            for form in {label, without_numbering(label)}:
                if words := tokens(form):
                    self._headings[words[0]].add(tuple(words))

    @cached_property
    def _text(self) -> str:
        return "\n\n".join(self._texts).lower()

    @cached_property
    def _stems(self) -> set[str]:
        return {stem(word) for word in set(re.findall(r"[^\W_]+", self._text))}

    @cached_property
    def _clauses(self) -> list[str]:
        return clauses(self._text)

    @cached_property
    def _denied(self) -> set[tuple[str, str]]:
        return denied_pairs(self._text)

    @cached_property
    def _forbidden(self) -> set[str]:
        return forbidden_acts(self._text)

    def objection(self, text: str, *, is_topic: bool = False) -> str | None:
        """Why a line, with its pointers masked, is more than navigation; ``None`` if it is not.

        A link's label and a heading are a topic from their first word.
        """
        words = self._collapsed(tokens(re.sub(r"(?i)\bonly (?=when|if|as)", "", text)))
        opened, pointed = is_topic, False
        phrase: list[str] = []
        for word in [*words, "."]:
            if word not in _BREAKS:
                phrase.append(word)
                continue
            topic, introduced = _topic(phrase)
            opened |= introduced
            if topic and not (opened or (word in _OPENERS and not pointed)):
                return f'"{" ".join(phrase)}" is an instruction or a claim'
            if fault := self._fault(topic, loosely=introduced):
                return fault
            opened = word not in _STOPS and (opened or word in _OPENERS)
            pointed |= word == POINTER
            phrase = []
        return None

    def name_objection(self, name: str) -> str | None:
        """A file's name is free, as long as it gives no rule."""
        words = re.findall(r"[^\W\d_]+", name.lower())
        if self._is_made_of_headings(_letters(name)):
            return None
        topic = [word for word in words if word not in FILLERS]
        if marked := [word for word in topic if word in MARKED]:
            return f'"{marked[0]}" makes a rule of it'
        if len([w for w in topic if w not in FRAME and stem(w) not in self._stems]) > 2:
            return "its words are not in the text"
        return self._denial(topic)

    def _is_made_of_headings(self, letters: str) -> bool:
        """Whether letters spell one heading or two, the last of which may be cut short."""
        headings = {_letters("".join(each)) for group in self._headings.values() for each in group}
        rests = {letters, *(letters.removeprefix(heading) for heading in headings)}
        return any(heading.startswith(rest) for heading in headings for rest in rests)

    def _collapsed(self, words: list[str]) -> Iterator[str]:
        """The words, with each whole heading of the text as one."""
        at = 0
        while at < len(words):
            known = self._headings.get(words[at], ())
            size = max((len(h) for h in known if tuple(words[at : at + len(h)]) == h), default=0)
            # The same words may be part of a longer phrase, such as "use pandas".
            earlier = reversed(words[max(at - 3, 0) : at])
            before = next((w for w in earlier if w in _BREAKS or w not in FILLERS), ",")
            after = words[at + size] if at + size < len(words) else ","
            framed = all(word in _BREAKS or word in FRAME for word in (before, after))
            stands_alone = (
                size and framed and before != "use" and (size > 1 or words[at] not in FRAME)
            )
            yield _HEADING if stands_alone else words[at]
            at += size if stands_alone else 1

    def _fault(self, topic: list[str], *, loosely: bool) -> str | None:
        content = [word for word in topic if word not in FRAME]
        for word in content:
            if word in MARKED or not is_word(word) or not _NAME.fullmatch(word):
                return f'"{word}" is a rule, a number or a command'
            known = stem(word) in self._stems if word.isalnum() else word.strip("`") in self._text
            if not known:
                return f'"{word}" is not in the text that it leads to'
        said = [word for word in topic if word not in FILLERS]
        if said and not loosely and stem(said[0]) in self._forbidden:
            return f'the text has "{said[0]}" in a prohibition'
        if len(said) < 2:
            return None
        if loosely and len(content) <= _LONGEST_TOPIC:
            return self._denial(said)
        return self._denial(said) or self._unquoted(said)

    def _denial(self, words: list[str]) -> str | None:
        for first, second in pairwise(words):
            if (stem(first), stem(second)) in self._denied:
                return f'the text has "{first} {second}" after a negation'
        return None

    def _unquoted(self, words: list[str]) -> str | None:
        stems = [stem(word) for word in words]
        wanted, longest = f" {' '.join(stems)} ", max(stems, key=len)
        for clause in self._clauses:
            if (
                longest in clause
                and not is_limited(clause)
                and wanted in f" {' '.join(content_stems(clause))} "
            ):
                return None
        return f'"{" ".join(words)}" is not a phrase of the text that it leads to'


def _letters(text: str) -> str:
    return re.sub(r"[\W\d_]", "", text.lower())


def _topic(phrase: list[str]) -> tuple[list[str], bool]:
    """A phrase without the frame around it, and whether that frame introduces a topic."""
    content = [at for at, word in enumerate(phrase) if word not in FRAME]
    start = content[0] if content else len(phrase)
    introduced = any(word in INTRODUCERS for word in phrase[:start])
    if not content:
        return [], introduced
    before = [at for at in range(start) if phrase[at] not in FILLERS]
    if before and phrase[before[-1]] in VERBS:
        start = before[-1]  # "Use pandas" is no longer about reading.
    # So is "round first", or "round before you start".
    tail = phrase[content[-1] + 1 :]
    ordered = not introduced and any(word in ("first", "before", "after") for word in tail)
    return phrase[start : None if ordered else content[-1] + 1], introduced
