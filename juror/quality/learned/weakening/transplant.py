"""The second weakening, which no direction is fitted to: whole sections give way to real prose.

Sections are chosen by what their authors called them, not by their wording, and what takes their
place was written by people, for other skills. No sentence is edited and none is made up.
"""

import random
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from juror.quality.learned.corpus import Text
from juror.quality.learned.weakening.pairs import Copies, filled, interleaved, size, weaken_each
from juror.quality.learned.windows import (
    PassageForm,
    SkillPassage,
    body_windows,
    passages,
    sentences,
)

_LEAST_CUT = 150
_MOST_CUT = 0.8
_TITLES = {
    "B2": r"usage|examples?|commands?|api|cli|install\w*|quick ?start|config\w*|scripts?|code"
    r"|implementation|syntax|setup|patterns?",
    "C1": r"workflows?|steps?|process|procedure|phase|how it works|instructions|pipeline",
    "C2": r"inputs?|outputs?|formats?|schemas?|parameters|arguments|returns?|fields|deliverables"
    r"|response|data structures?",
    "D1": r"troubleshooting|errors?|pitfalls|edge cases|mistakes|issues|limitations|gotchas"
    r"|failures?|debugging|sharp edges|problems|caveats",
}
_TITLED = {key: re.compile(rf"(?i)\b(?:{words})\b") for key, words in _TITLES.items()}
_BACKGROUND = re.compile(
    r"(?i)\b(?:overview|background|introduction|purpose|about|concepts?|principles?|philosophy"
    r"|benefits|why|summary|capabilities|traits|knowledge)\b"
)
_INTRODUCES = re.compile(r"(?i)\b(?:when|use|triggers?|overview|purpose|description|about)\b")
_WORD = re.compile(r"[a-z]{4,}")

_Section = list[SkillPassage]


def transplant(texts: Sequence[Text]) -> Copies:
    return weaken_each(texts, partial(_weaken, _donors(texts)))


def hollow(texts: Sequence[Text]) -> Copies:
    """As ``transplant``, but the titles stay: a score that only reads titles fails this one."""
    return weaken_each(texts, partial(_hollowed, _donors(texts)))


def _donors(texts: Sequence[Text]) -> dict[str, Text]:
    return {piece: text for text in texts for piece in _background(text)}


def _weaken(donors: dict[str, Text], metric: str, text: Text, rng: random.Random) -> Text | None:
    if metric == "A2":
        return _excerpt(text, rng)
    sections = _sections(text.body)
    cut = _promised(text, sections) if metric == "B1" else _titled(metric, sections)
    parts = [[] if at in cut else [p.text for p in each] for at, each in enumerate(sections)]
    return _refilled(text, parts, cut, donors, rng)


def _hollowed(donors: dict[str, Text], metric: str, text: Text, rng: random.Random) -> Text | None:
    if metric not in _TITLED:
        return None
    sections = _sections(text.body)
    cut = _titled(metric, sections)
    parts = [
        [p.text for p in (each[:1] if at in cut else each)] for at, each in enumerate(sections)
    ]
    return _refilled(text, parts, cut, donors, rng)


def _refilled(
    text: Text, parts: list[list[str]], cut: list[int], donors: dict[str, Text], rng: random.Random
) -> Text | None:
    whole = size(text.body)
    lost = whole - size(interleaved(parts, [], cut))
    if not cut or not _LEAST_CUT <= lost <= _MOST_CUT * whole:
        return None
    pieces = [piece for piece, owner in donors.items() if owner is not text]
    rng.shuffle(pieces)
    copy, _ = filled(
        text, pieces, lambda taken: replace(text, body=interleaved(parts, taken, cut)), rng
    )
    return copy


def _sections(body: str) -> list[_Section]:
    sections: list[_Section] = []
    for passage in passages(body):
        if passage.level or not sections:
            sections.append([])
        sections[-1].append(passage)
    return sections


def _titled(metric: str, sections: list[_Section]) -> list[int]:
    """With their subsections. The first heading names the skill, not a section."""
    found, level = [], 0
    for at, (heading, *_) in enumerate(sections):
        if level and heading.level <= level:
            level = 0
        if at and not level and _TITLED[metric].search(heading.text):
            level = heading.level
        if level:
            found.append(at)
    if metric == "B2":  # An "Example" may be a story.
        return [at for at in found if any("`" in passage.text for passage in sections[at])]
    return found


def _promised(text: Text, sections: list[_Section]) -> list[int]:
    """The half of the sections that has most of the description's words."""
    claimed = set(_WORD.findall(text.description.lower()))
    words = [set(_WORD.findall(" ".join(p.text for p in each).lower())) for each in sections]
    ranked = sorted(range(len(sections)), key=lambda at: -len(claimed & words[at]))
    return ranked[: len(sections) // 2]


def _background(text: Text) -> list[str]:
    return [
        window.text
        for window in body_windows(text.body)
        if window.form in (PassageForm.PARAGRAPH, PassageForm.LIST)
        and _BACKGROUND.search(window.title)
        and not any(title.search(window.title) for title in _TITLED.values())
        and "`" not in window.text
    ]


def _excerpt(text: Text, rng: random.Random) -> Text | None:
    """Sentences from within the skill: on its topic, but not written to introduce it."""
    inner = [each for each in _sections(text.body)[1:] if not _INTRODUCES.search(each[0].text)]
    prose = [p.text for each in inner for p in each if p.form is PassageForm.PARAGRAPH]
    prose += [
        item for each in inner for p in each if p.form is PassageForm.LIST for item in p.items
    ]
    plain = [" ".join(each.replace("**", "").split()).lstrip("-*>0123456789. ") for each in prose]
    whole = [s for each in plain for s in sentences(each) if s.endswith(".") and s.count(" ") > 3]
    start = rng.randrange(len(whole) or 1)
    pieces = whole[start:] + whole[:start]
    copy, taken = filled(text, pieces, lambda some: replace(text, description=" ".join(some)), rng)
    return copy if taken else None
