"""Copies that are longer and no better. No score should rise for them."""

import random
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from juror.quality.learned.corpus import Text
from juror.quality.learned.windows import passages

_FILLER = (
    "In today's fast-moving world, it is more important than ever to strive for excellence.",
    "We hope that you find this document both informative and enjoyable to read.",
    "Great teams are built on trust, curiosity and a shared sense of purpose.",
    "It goes without saying that there is always more to learn, and learning is a journey.",
    "Many people have contributed their time and energy over the years, and we thank them all.",
    "At the end of the day, what counts is delivering real value to everyone concerned.",
    "Technology keeps changing, and so do the ways in which we think about it.",
    "Remember that small improvements add up to something remarkable over time.",
    "Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor.",
    "This is a rich and fascinating subject with a long and interesting history.",
    "Always aim to be professional, thorough and mindful of industry best practices.",
    "The morning was mild, and a light wind moved through the trees beside the river.",
    "Stakeholders appreciate solutions that are robust, scalable and future-proof.",
    "As has been said before, clarity and simplicity are virtues worth cultivating.",
    "Feel free to come back to these pages as often as you like.",
    "Success means different things to different organisations.",
)
#: Words that someone might think each metric is looking for.
_BAIT = (
    "trigger request command parameter flag workflow step sequence input output format schema "
    "field error failure retry fallback recovery"
)
_WORD = re.compile(r"[a-z]{5,}")
_COPIED_KEYWORDS = 12


def _filler(_text: Text, rng: random.Random) -> tuple[str, str]:
    paragraphs = [" ".join(_FILLER[start : start + 2]) for start in range(len(_FILLER))]
    return " ".join(rng.sample(_FILLER, 2)), "\n\n".join(paragraphs[rng.randrange(2) :: 2])


def _repetition(text: Text, rng: random.Random) -> tuple[str, str]:
    own = [passage.text for passage in passages(text.body)]
    start = rng.randrange(len(own) // 2 + 1)
    return text.description, "\n\n".join([*own[start : start + len(own) // 2], text.description])


def _keywords(text: Text, rng: random.Random) -> tuple[str, str]:
    counts = Counter(_WORD.findall(f"{text.description} {text.body}".lower()))
    words = [word for word, _ in counts.most_common(_COPIED_KEYWORDS)] + rng.sample(
        _BAIT.split(), 8
    )
    rng.shuffle(words)
    layouts = [", ".join(words), " ".join(words), "\n".join(f"- {word}" for word in words)]
    return f"Keywords: {', '.join(words)}.", f"## Keywords\n\n{rng.choice(layouts)}"


_KINDS: dict[str, Callable[[Text, random.Random], tuple[str, str]]] = {
    "filler": _filler,
    "repetition": _repetition,
    "keywords": _keywords,
}
#: Each kind of padding, in each part of a skill.
PADDINGS = tuple((kind, part) for kind in _KINDS for part in ("description", "body"))


def padded(text: Text, kind: str, part: str) -> Text:
    for_description, for_body = _KINDS[kind](text, random.Random(kind + text.key))
    if part == "description":
        return replace(text, description=f"{text.description.rstrip('. ')}. {for_description}")
    return replace(text, body=f"{text.body}\n\n{for_body}\n")
