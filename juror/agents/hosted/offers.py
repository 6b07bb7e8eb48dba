"""Compare the skills that a request offers the model with those of the trial's condition."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from juror.agents.base import Offer, OfferedSkill
from juror.agents.hosted.transcript import text_of
from juror.models.gateway.requests import RelayedRequest
from juror.outcomes import ErrorKind, Fault
from juror.trajectories.timeline import strings_in

_ENTRY = re.compile(r"- (\S+?)(?: \(.*?\))?(?:: |:?$)")


def texts_after(marker: str, request: RelayedRequest) -> Iterator[str]:
    """What follows ``marker`` in each part of the prompt that has it."""
    for item in [request.body.get("system"), request.body.get("instructions"), *request.history]:
        _, found, rest = text_of(item).partition(marker)
        if found:
            yield rest


def read_offer(
    request: RelayedRequest, marker: str | None, skills: Sequence[OfferedSkill]
) -> Offer:
    """``marker`` begins a list of ``- name: description``. With none, the whole request counts."""
    text = "\n".join(texts_after(marker, request) if marker else strings_in(request.body))
    squeezed, cut, hidden = " ".join(text.split()), [], []
    for skill in skills:
        folder = posixpath.basename(posixpath.dirname(skill.path))
        names = f"(?:{re.escape(folder)}|{re.escape(skill.name)})"
        entry = re.search(rf"(?m)^- {names}(?::| \(|$).*" if marker else names, text)
        description = " ".join(skill.description.split())
        if not entry:
            hidden.append(folder)
        elif description not in squeezed or (marker and description and ":" not in entry[0]):
            cut.append(folder)
    return Offer(tuple(cut), tuple(hidden))


def listed_names(listing: str, skills: Sequence[OfferedSkill]) -> list[str]:
    """The names in a list of ``- name: description``, whose descriptions may hold lists too."""
    described = [line.strip() for skill in skills for line in skill.description.splitlines()[1:]]
    lines = listing.strip().partition("</system-reminder>")[0].splitlines()
    names = []
    for before, line in zip(["-", *lines], lines, strict=False):
        text = line.strip().removesuffix("…")
        if not text or any(own.startswith(text) for own in described):
            continue
        if entry := _ENTRY.match(line):
            names.append(entry[1])
        elif not before:
            break
    return names


def require_whole(shortened: Iterable[str], agent: str) -> None:
    """A model cannot choose a skill by a description that it was not shown."""
    if names := sorted(shortened):
        raise Fault(
            ErrorKind.WRONG_SKILLS,
            f"{agent}'s list of skills is full, so it cut the descriptions of {', '.join(names)}. "
            "Offer fewer skills, or use --agent builtin",
        )


def require_same(offered: Iterable[str], wanted: Iterable[str], hint: str) -> None:
    """``hint`` says why this agent may leave a skill out."""
    have, want = Counter(offered), Counter(wanted)
    problems = []
    if extra := sorted(have - want):
        problems.append(f"was also offered {', '.join(extra)}")
    if missing := sorted(want - have):
        problems.append(f"was not offered {', '.join(missing)} ({hint})")
    if problems:
        raise Fault(ErrorKind.WRONG_SKILLS, f"the model {' and '.join(problems)}")
