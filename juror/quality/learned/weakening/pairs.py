"""What the weakening methods share: a pair, and its match in length."""

import random
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import cycle

from juror.quality.learned.corpus import Text
from juror.quality.learned.windows import body_windows, description_windows
from juror.quality.metrics import LEARNED, METRICS

#: How far a weakened description or body may be from the original's length.
TOLERANCE = 0.2
_ATTEMPTS = 6
_OVERSHOOT = 20


#: For each metric, the weakened copies by their original's place.
Copies = dict[str, dict[int, Text]]
#: Weakens a list of skills. It leaves out those that lack the property to begin with.
Method = Callable[[Sequence[Text]], Copies]


@lru_cache(maxsize=64)
def size(body: str) -> int:
    """Length as the scores measure it, so that a match in length gives them no hint."""
    return sum(len(window.text) for window in body_windows(body))


def is_matched(metric: str, original: Text, copy: Text) -> bool:
    """Whether the copy differs, only where it may, and is about as long."""
    reads = METRICS[metric].reads
    same_description, same_body = (
        original.description == copy.description,
        original.body == copy.body,
    )
    if same_description and same_body:
        return False
    if (reads == "body" and not same_description) or (reads == "description" and not same_body):
        return False
    descriptions = [_description_size(each.description) for each in (original, copy)]
    bodies = [1, 1] if same_body else [size(each.body) for each in (original, copy)]
    return all(abs(new - old) <= TOLERANCE * old for old, new in (descriptions, bodies))


def weaken_each(
    texts: Sequence[Text], weaken: Callable[[str, Text, random.Random], Text | None]
) -> Copies:
    """A skill's copy is seeded by its own text, so every fit finds it in the cache."""
    copies: Copies = {metric: {} for metric in LEARNED}
    for place, text in enumerate(texts):
        for metric in LEARNED:
            copy = weaken(metric, text, random.Random(metric + text.key))
            if copy and is_matched(metric, text, copy):
                copies[metric][place] = copy
    return copies


def filled(
    original: Text, pieces: Sequence[str], build: Callable[[list[str]], Text], rng: random.Random
) -> tuple[Text, list[str]]:
    """Build a copy with enough of the pieces. A coin says if it is a little longer or shorter."""
    side, goal = rng.choice([-1, 1]), length(original)
    wanted = goal - length(build([]))
    for attempt in range(1, _ATTEMPTS + 1):
        taken = _nearest_run(pieces, wanted)
        over = length(copy := build(taken)) - goal
        if over * side > 0 or (over > 0 and not taken):
            break
        wanted += 8 * attempt * side - over
    return copy, taken


def interleaved(parts: list[list[str]], pieces: list[str], places: Sequence[int]) -> str:
    """A body of these parts, with each piece after the part that ``places`` names for it."""
    parts = [list(part) for part in parts]
    for piece, place in zip(pieces, cycle(places)):
        parts[place].append(piece)
    return "\n\n".join(piece for part in parts for piece in part) + "\n"


def length(text: Text) -> int:
    return _description_size(text.description) + size(text.body)


def _nearest_run(pieces: Sequence[str], wanted: int) -> list[str]:
    taken = []
    for piece in pieces:
        if len(piece) < wanted + min(wanted, _OVERSHOOT):
            taken.append(piece)
            wanted -= len(piece)
    return taken


def _description_size(description: str) -> int:
    return sum(len(window.text) for window in description_windows(description))
