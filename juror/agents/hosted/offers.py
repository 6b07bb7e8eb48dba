"""Compare the skills that a request offers the model with those of the trial's condition."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from juror.agents.base import OfferedSkill
from juror.agents.hosted.transcript import text_of
from juror.models.gateway.requests import Request
from juror.outcomes import ErrorKind, Fault


def texts_after(marker: str, request: Request) -> Iterator[str]:
    """What follows ``marker`` in each part of the prompt that has it."""
    for item in [request.body.get("system"), request.body.get("instructions"), *request.history]:
        _, found, rest = text_of(item).partition(marker)
        if found:
            yield rest


def listed_names(listing: str, skills: Sequence[OfferedSkill]) -> list[str]:
    """The names in a list of ``- name: description``, whose descriptions may hold lists too."""
    for skill in skills:
        for paragraph_break in re.findall(r"[^\n]{1,20}\n\s*\n", skill.description):
            listing = listing.replace(paragraph_break, paragraph_break.rstrip() + "\n")
    entries = re.finditer(
        r"^- (.+?)(?: \([^()\n]*\))?(?::(?= |$)|$)", listing.strip().split("\n\n")[0], re.MULTILINE
    )
    described = "\n".join(skill.description for skill in skills)
    inner = [line.strip() for line in described.splitlines() if line.lstrip().startswith("- ")]
    return [
        entry[1]
        for entry in entries
        if not any(line.startswith(entry[0].removesuffix("…")) for line in inner)
    ]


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
