"""Copies of a skill that lack one property. They are made by rule, of real skills' words alone."""

import re
from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace

from juror.quality.learned.corpus import Text
from juror.quality.learned.windows import (
    PassageForm,
    SkillPassage,
    body_windows,
    description_windows,
    passages,
    sentences,
)
from juror.quality.metrics import LEARNED


@dataclass(frozen=True)
class WeakenedCopy:
    #: Its original's place in the list of skills.
    original: int
    text: Text
    #: A metric's kinds of copy weigh the same in its direction, however many each has.
    kind: str = ""


#: By metric.
Copies = dict[str, list[WeakenedCopy]]
#: Weakens a list of skills. It leaves out those that lack the property to begin with.
Method = Callable[[Sequence[Text]], Copies]

#: In characters: what a body must lose, and what it must keep.
_LEAST_CUT, _LEAST_LEFT = 100, 200
#: A word that this share of descriptions have says nothing about any one skill.
_COMMON = 0.04
_WORD = re.compile(r"\w+")
#: A run of words that were each replaced with a zero byte, and the signs in and around it.
_RARE_WORDS = re.compile(r"[^\w\s.]*\0(?:[^\w.]*\0|\.\0)*[^\w\s.,]*")
_TRIGGER = re.compile(
    r"(?i)\b(?:when(?:ever)?|use (?:this|it|for|to|if|proactively)|used? (?:for|to)|trigger\w*"
    r"|invoke\w*|activat\w+|ideal for|if (?:the )?user)\b"
)
#: What authors call the sections that have each property.
_TITLES = {
    "C1": r"workflows?|steps?|process|procedure|phase|how it works|instructions|pipeline",
    "C2": r"inputs?|outputs?|formats?|schemas?|parameters|arguments|returns?|fields|deliverables"
    r"|response|data structures?",
    "D1": r"troubleshooting|errors?|pitfalls|edge cases|mistakes|issues|limitations|gotchas"
    r"|failures?|debugging|sharp edges|problems|caveats",
}


def weaken(texts: Sequence[Text]) -> Copies:
    counts = Counter(
        word for each in texts for word in set(_WORD.findall(each.description.lower()))
    )
    common = {word for word, count in counts.items() if count >= max(2, _COMMON * len(texts))}
    copies: Copies = {metric: [] for metric in LEARNED}
    for place, (text, other) in enumerate(zip(texts, mismatched(texts), strict=True)):
        for kind, vague in _vague_descriptions(text.description, common).items():
            copies["A2"].append(WeakenedCopy(place, replace(text, description=vague), kind))
        copies["B1"].append(WeakenedCopy(place, other))
        whole = passages(text.body)
        kept = {metric: _without_sections(titles, whole) for metric, titles in _TITLES.items()}
        kept["B2"] = [each for each in whole if not _is_technical(each)]
        for metric, some in kept.items():
            body, cut = _joined(some), len(_joined(whole)) - len(_joined(some))
            if cut >= _LEAST_CUT and len(body) >= _LEAST_LEFT and body_windows(body):
                copies[metric].append(WeakenedCopy(place, replace(text, body=body)))
    return copies


def mismatched(texts: Sequence[Text]) -> list[Text]:
    """Each skill with its neighbour's description, which mostly comes from the same source."""
    return [replace(text, description=texts[at - 1].description) for at, text in enumerate(texts)]


def _vague_descriptions(description: str, common: Container[str]) -> dict[str, str]:
    """One that does not say when to use the skill, and one that does not say what it does."""
    whole = " ".join(description.split())
    marked = _WORD.sub(lambda word: word[0] if word[0].lower() in common else "\0", whole)
    vague = {
        "when": " ".join(each for each in sentences(whole) if not _TRIGGER.search(each)),
        "what": " ".join(_RARE_WORDS.sub("", marked).split()),
    }
    return {
        kind: text for kind, text in vague.items() if text != whole and description_windows(text)
    }


def _is_technical(passage: SkillPassage) -> bool:
    return passage.form is PassageForm.CODE or (not passage.level and "`" in passage.text)


def _without_sections(titles: str, whole: list[SkillPassage]) -> list[SkillPassage]:
    """A section goes with its subsections. A heading at the very start names the skill."""
    kept, level = whole[:1], 0
    for passage in whole[1:]:
        if 0 < passage.level <= level:
            level = 0
        if passage.level and not level and re.search(rf"(?i)\b(?:{titles})\b", passage.text):
            level = passage.level
        if not level:
            kept.append(passage)
    return kept


def _joined(some: list[SkillPassage]) -> str:
    return "\n\n".join(passage.text for passage in some)
