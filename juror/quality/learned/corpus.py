"""Real skills, split by where they come from, with no text on both sides of a split."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from juror.errors import JurorError
from juror.observer import Observer
from juror.skills.find import search_skills
from juror.skills.load import folder_name, load_skill

#: The longest description and body, together, that is scored.
SKILL_CHARACTERS = 500_000
_SHORTEST_BODY = 300
_SHINGLE_WORDS = 5
#: Two skills are copies if this share of the shorter one's phrases is in the other.
_COPIED = 0.3
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Text:
    """All of a skill that the learned scores read."""

    description: str
    body: str

    @property
    def key(self) -> str:
        both = f"{self.description}\0{self.body}"
        return hashlib.sha256(both.encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class Source:
    """One repository's skills."""

    name: str
    texts: tuple[Text, ...]


@dataclass(frozen=True)
class Splits:
    train: list[Source]
    validation: list[Source]
    test: list[Source]
    #: Skills left out as copies of others.
    copies: int = 0


def texts_of(sources: Iterable[Source]) -> list[Text]:
    return [text for source in sources for text in source.texts]


def read_source(folder: Path, observer: Observer) -> Source:
    """Skills with a description and more than a stub of a body, in an order that is arbitrary."""
    search, texts = search_skills(folder), set[Text]()
    for problem in search.refused.values():
        observer.warn(problem)
    for path in search.skills:
        try:
            skill = load_skill(path)
        except JurorError as error:
            observer.warn(str(error))
            continue
        room = SKILL_CHARACTERS - len(skill.description)
        if skill.description and _SHORTEST_BODY <= len(skill.body) <= room:
            texts.add(Text(skill.description, skill.body))
    if not texts:
        raise JurorError(
            f"{folder}: holds no skill with a description and a body of {_SHORTEST_BODY} "
            "characters or more. Give a folder of skills."
        )
    return Source(folder_name(folder), tuple(sorted(texts, key=lambda text: text.key)))


def split_by_source(sources: Sequence[Source]) -> Splits:
    """Whole sources, largest first, go to the split that is furthest below its share."""
    shares = (0.5, 0.25, 0.25)
    if len(sources) < len(shares):
        raise JurorError(
            "skills of one source resemble each other, so training, validation and testing each "
            "need their own. Give at least three folders, or a folder that holds three."
        )
    splits: list[list[Source]] = [[], [], []]
    for source in sorted(sources, key=lambda each: (-len(each.texts), each.name)):
        filled = [len(texts_of(each)) / share for each, share in zip(splits, shares, strict=True)]
        splits[filled.index(min(filled))].append(source)
    return Splits(splits[0], splits[1], splits[2])


def without_copies(splits: Splits, most: int | None = None) -> Splits:
    """Keep one of each set of near-copies, the test's first, then ``most`` from each source."""
    seen = _Phrases()
    kept: list[list[Source]] = []
    copies = 0
    for sources in (splits.test, splits.validation, splits.train):
        kept.append([])
        for source in sources:
            fresh = tuple(text for text in source.texts if seen.admit(text))
            copies += len(source.texts) - len(fresh)
            kept[-1].append(Source(source.name, fresh[:most]))
    return Splits(kept[2], kept[1], kept[0], copies)


class _Phrases:
    def __init__(self) -> None:
        self._holders: defaultdict[int, list[int]] = defaultdict(list)
        self._sizes: list[int] = []
        self._descriptions: set[str] = set()

    def admit(self, text: Text) -> bool:
        words = _WORD.findall(text.body.lower())
        starts = range(max(1, len(words) - _SHINGLE_WORDS + 1))
        phrases = {hash(tuple(words[at : at + _SHINGLE_WORDS])) for at in starts}
        description = " ".join(_WORD.findall(text.description.lower()))
        shared = Counter(other for each in phrases for other in self._holders.get(each, ()))
        if description in self._descriptions or any(
            count >= _COPIED * min(len(phrases), self._sizes[other])
            for other, count in shared.items()
        ):
            return False
        for phrase in phrases:
            self._holders[phrase].append(len(self._sizes))
        self._sizes.append(len(phrases))
        self._descriptions.add(description)
        return True
