"""What a grader is shown of an agent's work: its steps, its files and its last words."""

from dataclasses import dataclass, replace
from typing import Literal

from juror.agents.pictures import Picture
from juror.analysis.trial import ParsedTrial
from juror.grading.contents import contents_of
from juror.grading.steps import describe_steps
from juror.trials.workspace import EvalWork

_MOST_SHOWN = 60
_MOST_LISTED = 300
#: A picture costs about as much as this many characters.
_PICTURE_CHARACTERS = 6000
#: The share of the room that pictures may take.
_PICTURE_SHARE = 0.4


@dataclass(frozen=True)
class GraderInput:
    kind: Literal["file list", "final message", "steps", "output", "input"]
    name: str
    text: str
    #: What the text leaves out; empty if it is whole.
    hidden: str = ""
    pictures: tuple[Picture, ...] = ()


def grader_inputs(work: EvalWork, trial: ParsedTrial) -> list[GraderInput]:
    outputs, inputs = (list(files.items())[:_MOST_SHOWN] for files in (work.made, work.before))
    return [
        _file_list(work),
        GraderInput("final message", "", work.final_message),
        GraderInput("steps", "", *describe_steps(work, trial)),
        *(_file("output", name, data) for name, data in outputs),
        *(_file("input", name, data) for name, data in inputs),
    ]


def fit(found: list[GraderInput], room: int) -> list[GraderInput]:
    """About ``room`` characters in all. Short texts stay whole, and long ones share the rest."""
    fitted, pictures_left = [], int(room * _PICTURE_SHARE / _PICTURE_CHARACTERS)
    for each in found:
        fitted.append(replace(each, pictures=each.pictures[:pictures_left]))
        pictures_left -= len(fitted[-1].pictures)
        room -= len(fitted[-1].pictures) * _PICTURE_CHARACTERS
    for done, at in enumerate(sorted(range(len(fitted)), key=lambda at: len(fitted[at].text))):
        fitted[at] = _shortened(fitted[at], room // (len(fitted) - done))
        room -= len(fitted[at].text)
    return fitted


def _file_list(work: EvalWork) -> GraderInput:
    states = {name: "changed input" if name in work.before else "new" for name in work.made}
    for name, data in work.after.items():
        states.setdefault(name, "input, not compared" if data is None else "unchanged input")
    lines = [f"{name} ({state}, {_size(work.after[name])})" for name, state in states.items()]
    lines += [f"{name} (removed input)" for name in work.before if name not in work.after]
    listing = "\n".join(lines[:_MOST_LISTED]) or "There are no files."
    whole = len(work.made) <= _MOST_SHOWN and len(lines) <= _MOST_LISTED
    return GraderInput("file list", "", listing, "" if whole else "some of the files")


def _file(kind: Literal["output", "input"], name: str, data: bytes | None) -> GraderInput:
    contents = contents_of(name, data)
    if contents.problem:
        return GraderInput(kind, name, f"[{contents.problem}]")
    return GraderInput(kind, name, contents.text, contents.hidden, contents.pictures)


def _size(data: bytes | None) -> str:
    return "too large to show" if data is None else f"{len(data)} bytes"


def _shortened(item: GraderInput, limit: int) -> GraderInput:
    text, half = item.text, max(1, limit // 2)
    if len(text) <= limit:
        return item
    cut = f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[-half:]}"
    return replace(item, text=cut, hidden=", ".join(filter(None, [item.hidden, "its middle"])))
