"""What a model reads of a prompt and of a skill. Training uses the same texts."""

import math
import re
from itertools import pairwise

import numpy as np

from juror.routing.library import IndexedSkill
from juror.routing.words import count_terms, count_words

#: About one token of any model. Counting these needs no tokeniser, and gives every model one text.
_PIECE = re.compile(r"[A-Za-z]{1,8}|[0-9]{1,3}|\S")
#: A model's time grows with what it reads, so this sets a router's latency.
_WINDOW = 120
_ENDING = 30
_MOST_WINDOWS = 16
_BODY_WORDS = 20
_PASSAGE_WORDS = 40
#: Where an author gave no description, this much of the body stands in for it.
_OPENING_CHARACTERS = 400


def skill_summary(skill: IndexedSkill) -> str:
    """The name and the description: what an agent sees when it chooses."""
    name = skill.name.replace("-", " ").replace("_", " ")
    return f"{name}: {_tidy(skill.description or skill.body[:_OPENING_CHARACTERS])}"


def skill_text(skill: IndexedSkill) -> str:
    """The summary, then the words that the body uses most. A body of any length has its say."""
    summary = skill_summary(skill)
    said, counts = count_words(summary), count_words(skill.body)
    unsaid = [word for word in counts if word not in said and word.isalpha()]
    return " ".join([summary, *sorted(unsaid, key=lambda word: -counts[word])[:_BODY_WORDS]])


def skill_passage(skill: IndexedSkill, prompt_terms: set[str]) -> str:
    """The summary, then the stretch of the body that shares most terms with a prompt."""
    words = skill.body.split()
    starts = range(0, len(words), _PASSAGE_WORDS)
    passages = (" ".join(words[start : start + _PASSAGE_WORDS]) for start in starts)
    best = max(passages, key=lambda text: len(prompt_terms & count_terms(text).keys()), default="")
    text = f"{skill_summary(skill)} {best}"
    return text[: _starts(text)[: _WINDOW + 1][-1]].strip()


def prompt_text(prompt: str) -> str:
    """All of a short prompt; of a long one, the opening and the end, where requests tend to be."""
    text = _tidy(prompt)
    starts = _starts(text)
    if len(starts) <= _WINDOW + 1:
        return text
    return f"{text[: starts[_WINDOW - _ENDING]].strip()} {text[starts[-_ENDING - 1] :]}"


def prompt_windows(prompt: str) -> list[str]:
    """A prompt in equal parts. Of very many, an even spread is kept, with the first and last."""
    text = _tidy(prompt)
    starts = _starts(text)
    count = max(math.ceil((len(starts) - 1) / _WINDOW), 1)
    cuts = list(pairwise(_spread(starts, count + 1)))
    return [text[slice(*cuts[n])].strip() for n in _spread(range(count), min(count, _MOST_WINDOWS))]


def _spread(values: list[int] | range, count: int) -> list[int]:
    return [values[round(place)] for place in np.linspace(0, len(values) - 1, count)]


def _starts(text: str) -> list[int]:
    """Where each piece starts, and then where the text ends."""
    return [*(piece.start() for piece in _PIECE.finditer(text)), len(text)]


def _tidy(text: str) -> str:
    # A tokeniser refuses half of a surrogate pair, which a file's name or an argument can hold.
    return " ".join(text.encode(errors="replace").decode().split())
