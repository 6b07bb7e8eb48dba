"""``placebo``: a skill's frontmatter and the length of its ``SKILL.md``, with no knowledge.

It tells what a skill teaches from the effect of merely having one.
"""

import itertools
import random
from collections.abc import Iterator

from juror.skills.contents import Contents
from juror.skills.load import ENTRY
from juror.variants.layout import Excerpt, Paradigm, Removal, as_written
from juror.variants.render import render
from juror.variants.transforms.flat import FLAT

# Any subject, event and time make a plain sentence that gives no advice and fits no task.
_SUBJECTS = (
    "The old footpath", "A narrow meadow", "The far hillside", "A quiet orchard",
    "The village green", "A low hedge", "The river bank", "A shaded lane", "The garden wall",
    "A wide valley", "The edge of the wood", "A small pond",
)  # fmt: skip
_EVENTS = (
    "looks much the same", "lies in soft light", "is seldom visited", "seems a little greener",
    "is calm and still", "feels cool", "smells faintly of hay", "is hidden by mist",
    "draws a few sparrows", "catches a light breeze", "is damp with dew", "turns pale",
)  # fmt: skip
_TIMES = (
    "in early spring", "toward evening", "on most mornings", "late in the summer", "after rain",
    "as autumn begins", "on mild days", "around noon", "in the winter months", "at dusk",
    "from year to year", "under a grey sky",
)  # fmt: skip
_SENTENCES_A_PARAGRAPH = 5


def _removes(source: Contents) -> Removal:
    written = render(source, as_written(source), {})[ENTRY]
    length = len(written.removeprefix(source.frontmatter.rstrip()).strip())
    everything = [Excerpt(each, 0, len(each.blocks)) for each in source.documents.values()]
    return Removal(everything, set(source.assets), filler=_neutral_text(length, source.name))


def _neutral_text(length: int, seed: str) -> str:
    """Text of this many characters, less at most one word. The same seed gives the same text."""
    pieces, total = [], 0
    for sentence in _sentences(seed):
        pieces.append(sentence)
        if (total := total + len(sentence)) > length:
            break
    words = "".join(pieces)[:length].rpartition(" ")[0].rstrip(". \n")
    return f"{words}."


def _sentences(seed: str) -> Iterator[str]:
    # Of the generator's methods, only random() is promised to be the same in every Python.
    draw = random.Random(seed).random
    for number in itertools.count(1):
        words = " ".join(each[int(draw() * len(each))] for each in (_SUBJECTS, _EVENTS, _TIMES))
        yield f"{words}. " if number % _SENTENCES_A_PARAGRAPH else f"{words}.\n\n"


PLACEBO = Paradigm(FLAT.arrange, removes=_removes, keeps_shared_files=False)
