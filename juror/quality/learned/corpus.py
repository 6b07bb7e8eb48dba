"""Real skills, split by where they come from, with no text on both sides of a split."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

#: The longest description and body, together, that is scored.
SKILL_CHARACTERS = 500_000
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
    #: More real skills to standardise on. They have no say in the directions.
    calibration: list[Source] = field(default_factory=list)
    #: Skills left out as copies of others.
    copies: int = 0


def texts_of(sources: Iterable[Source]) -> list[Text]:
    return [text for source in sources for text in source.texts]


def without_copies(splits: Splits, most: int | None = None) -> Splits:
    """Keep one of each set of near-copies, the test's first, then ``most`` from each source."""
    seen = _Phrases()
    kept: list[list[Source]] = []
    copies = 0
    for sources in (splits.test, splits.validation, splits.train, splits.calibration):
        kept.append([])
        for source in sources:
            fresh = tuple(text for text in source.texts if seen.admit(text))
            copies += len(source.texts) - len(fresh)
            kept[-1].append(Source(source.name, fresh[:most]))
    test, validation, train, calibration = kept
    return Splits(train, validation, test, calibration, copies)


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
