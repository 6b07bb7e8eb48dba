"""A guess at uptake that needs no model: do the file's own terms turn up again?"""

import re
from collections.abc import Sequence

from juror.analysis.access.model import AccessKind
from juror.analysis.judge.cases import AccessVerdict, Case, Judgement

_WORD = re.compile(r"(?:--)?\w+(?:[.-]\w+)*")
#: Identifiers, options, file names and numbers, as opposed to the words of a sentence.
_TERM = re.compile(r"^--|_|\.\w\w|\.\d|[a-z][A-Z]|\d{4}|[A-Za-z]\d\d")
_PROSE_NAME = re.compile(r"resource-\d+")


def estimate(cases: Sequence[Case]) -> list[Judgement]:
    return [_estimate(case) for case in cases]


def _estimate(case: Case) -> Judgement:
    """A file that a program ran or took in without error is reused. So is a line of text, if a
    later step has half of its terms.

    Terms that the agent had from the task or from its own earlier steps do not count.
    """
    if case.handed or case.kind in (AccessKind.EXECUTE, AccessKind.IMPORT):
        if case.failed:
            return Judgement(AccessVerdict.UNUSED, "the call ended in an error")
        return Judgement(AccessVerdict.REUSED, "the program ran without error")
    known = _terms(case.task).union(*(_terms(s.agent) for s in case.steps if s.step <= case.step))
    content = [*case.content, case.resource] if case.kind is AccessKind.COPY else case.content
    lines = [
        (part, terms)
        for part, text in enumerate(content)
        for line in text.split("\n")
        if (terms := _terms(line) - known)
    ]
    echoes = []
    for step in case.later if lines else ():
        written = _terms(step.agent)
        for part, terms in lines:
            if 2 * len(shared := terms & written) >= len(terms):
                echoes.append((part, step, shared))
    if not echoes:
        return Judgement(AccessVerdict.UNUSED, "none of its terms turns up in a later step")
    _, step, shared = max(echoes, key=lambda echo: len(echo[2]))
    quote = max(step.agent.split("\n"), key=lambda line: len(shared & _terms(line)))
    reason = f"a later step repeats {', '.join(sorted(shared)[:5])}"
    parts = frozenset(part for part, *_ in echoes if part < len(case.content))
    return Judgement(AccessVerdict.REUSED, reason, step.step, quote.strip()[:300], parts)


def _terms(text: str) -> set[str]:
    words = set(_WORD.findall(text))
    return {word for word in words if _TERM.search(word) and not _PROSE_NAME.fullmatch(word)}
