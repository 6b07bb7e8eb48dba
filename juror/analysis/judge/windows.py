"""Divide a trial's cases into windows, each of which fits one call to a judge."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from juror.analysis.judge.blinding import clip
from juror.analysis.judge.cases import Case, CaseStep

#: In characters. A model that finds a window too long gets the next size.
WINDOW_SIZES = (96_000, 48_000, 24_000, 12_000, 6_000, 3_000)
#: In one window, so that the answer stays short.
_MOST_ACCESSES = 24
_OVERLAP = 200
#: What a step or a part takes up in JSON besides its text.
_FRAME = 40
_Item = TypeVar("_Item")


class Part(NamedTuple):
    """A part of a case's content, or a piece of a long one."""

    #: From 1.
    number: int
    text: str


@dataclass(frozen=True)
class Window:
    task: str
    #: The cases that it asks about, and what it shows of their content, by their numbers.
    cases: Mapping[int, Case]
    content: Mapping[int, Sequence[Part]]
    #: The steps that lead up to the accesses, shortened, unless they are among ``steps``.
    context: Sequence[CaseStep]
    #: Consecutive steps. A long one may be in pieces, or go on in the next window.
    steps: Sequence[CaseStep]


def windows(cases: Mapping[int, Case], size: int) -> list[Window]:
    """Windows of about ``size`` characters for some cases of one trial. Most trials need one.

    All that an access showed meets all that the agent wrote later, in some window.
    """
    if not cases:
        return []
    task = clip(_earliest(cases).task, size // 8)
    room = size * 7 // 8 - len(task)  # The rest is for the context.
    steps_size = sum(map(_size, _earliest(cases).later))
    content_room = min(max(room - steps_size, room // 2), room * 7 // 8)
    found = []
    for content in _content_groups(cases, content_room):
        group = {number: cases[number] for number in content}
        used = sum(len(part.text) + _FRAME for parts in content.values() for part in parts)
        for steps in _stretches(_earliest(group).later, room - min(used, content_room)):
            asked = {number: case for number, case in group.items() if case.step < steps[-1].step}
            shown = {number: content[number] for number in asked}
            found.append(Window(task, asked, shown, _context(asked, steps, size // 8), steps))
    return found


def _earliest(cases: Mapping[int, Case]) -> Case:
    """Its later steps include those of all the others."""
    return min(cases.values(), key=lambda case: case.step)


def _content_groups(cases: Mapping[int, Case], room: int) -> Iterator[dict[int, list[Part]]]:
    pieces = [
        ((number, Part(part, piece)), len(piece) + _FRAME)
        for number, case in cases.items()
        for part, text in enumerate(case.content, start=1)
        for piece in _pieces(text, room)
    ]
    for batch in _packed(pieces, room):
        group: dict[int, list[Part]] = {}
        for number, piece in batch:
            if number not in group and len(group) == _MOST_ACCESSES:
                yield group
                group = {}
            group.setdefault(number, []).append(piece)
        yield group


def _stretches(steps: Sequence[CaseStep], room: int) -> Iterator[list[CaseStep]]:
    pieces = [
        CaseStep(step=step.step, agent=piece, result=result)
        for step in steps
        for result in [clip(step.result, room // 4)]
        for piece in _pieces(step.agent, room - len(result))
    ]
    return _packed([(piece, _size(piece)) for piece in pieces], room)


def _context(cases: Mapping[int, Case], shown: Sequence[CaseStep], room: int) -> list[CaseStep]:
    before = {
        step.step: step
        for case in cases.values()
        for step in case.steps
        if step.step <= case.step and step.step < shown[0].step
    }
    each = room // (2 * max(len(before), 1))
    return [
        CaseStep(step=number, agent=clip(step.agent, each), result=clip(step.result, each))
        for number, step in sorted(before.items())
    ]


def _size(step: CaseStep) -> int:
    return len(step.agent) + len(step.result) + _FRAME


def _pieces(text: str, room: int) -> list[str]:
    overlap = min(_OVERLAP, room // 4)
    if len(text) <= room:
        return [text]
    return [text[at : at + room] for at in range(0, len(text) - overlap, room - overlap)]


def _packed(items: Sequence[tuple[_Item, int]], room: int) -> Iterator[list[_Item]]:
    batch: list[_Item] = []
    used = 0
    for item, size in items:
        if batch and used + size > room:
            yield batch
            batch, used = [], 0
        batch.append(item)
        used += size
    if batch:
        yield batch
