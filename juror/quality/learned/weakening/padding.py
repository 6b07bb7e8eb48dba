"""Copies that are longer and no better. No score should rise for them."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from juror.quality.learned.corpus import Text
from juror.quality.learned.windows import passages

#: Words that someone might think each metric is looking for.
_BAIT = (
    "trigger request command parameter flag workflow step sequence input output format schema "
    "field error failure retry fallback recovery"
)
_WORD = re.compile(r"[a-z]{5,}")
_COPIED_KEYWORDS = 12
_PARAGRAPHS = 8
#: Titles that someone might put filler under, for the sake of B2, C1, C2 and D1.
_TITLES = ("Usage", "Workflow", "Output format", "Troubleshooting")
#: Each kind of padding in each part of a skill, and filler as a section under each title.
PADDINGS = (
    *product(("filler", "repetition", "keywords"), ("description", "body")),
    *product(("titled filler",), _TITLES),
)


def _filler(sentences: Sequence[str], rng: random.Random) -> tuple[str, str]:
    paragraphs = [" ".join(sentences[at : at + 2]) for at in range(0, len(sentences), 2)]
    return " ".join(rng.sample(sentences, 2)), "\n\n".join(rng.sample(paragraphs, _PARAGRAPHS))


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


def padded(text: Text, kind: str, part: str, filler: Sequence[str]) -> Text:
    if kind == "titled filler":
        return padded(replace(text, body=f"{text.body}\n\n## {part}"), "filler", "body", filler)
    rng, others = random.Random(kind + text.key), {"repetition": _repetition, "keywords": _keywords}
    for_description, for_body = others[kind](text, rng) if kind in others else _filler(filler, rng)
    if part == "description":
        return replace(text, description=f"{text.description.rstrip('. ')}. {for_description}")
    return replace(text, body=f"{text.body}\n\n{for_body}\n")
