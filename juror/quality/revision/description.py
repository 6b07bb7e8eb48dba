"""A description decides when an agent loads the skill, so every word of it may be a trigger."""

from collections.abc import Iterator
from itertools import dropwhile

from juror.quality.fields import description_lines
from juror.skills.load import Skill
from juror.variants.check.facts import dropped_fact
from juror.variants.check.findings import Finding, Problem
from juror.variants.words import FILLERS, NEGATIONS, clauses, is_word, stem, tokens, word_set

#: Words by which no request is matched.
_IDLE = FILLERS | word_set(
    "use used uses using skill skills when whenever if for to on about help helps should will can"
    " need needs want wants user users ask asks any also has have which such like e.g etc"
    " comprehensive powerful various expert best great useful things stuff"
)


def description_faults(original: Skill, draft: Skill, *, may_change: bool) -> Iterator[Finding]:
    """It may be reworded and may grow, as long as its facts and its keywords stay."""
    place = f"{draft.entry}:{description_lines(draft).start}"
    if not _keeps_other_fields(original, draft):
        yield Finding(Problem.CHANGED, f"{draft.entry}:1", "the frontmatter now reads differently")
    if draft.description.split() == original.description.split():
        return
    if not may_change:
        yield Finding(Problem.CHANGED, place, "the description must stay as it is")
    elif fact := dropped_fact(original.description, draft.description):
        yield Finding(Problem.LOST, place, f"the description's {fact}")
    elif lost := _missing(_keywords(original.description), _keywords(draft.description)):
        yield Finding(Problem.LOST, place, f"the description's words {lost}")
    elif lost := _missing(_ruled_out(original.description), _ruled_out(draft.description)):
        yield Finding(Problem.LOST, place, f"the description's exclusion of {lost}")


def _missing(words: list[str], among: list[str]) -> str:
    kept = set(map(stem, among))
    return ", ".join(dict.fromkeys(word for word in words if stem(word) not in kept))


def _ruled_out(text: str) -> list[str]:
    """The keywords that follow a negation in their sentence."""
    rests = (dropwhile(lambda word: word not in NEGATIONS, _keywords(c)) for c in clauses(text))
    return [word for rest in rests for word in rest if word not in NEGATIONS]


def _keywords(text: str) -> list[str]:
    return [token for token in tokens(text) if is_word(token) and token not in _IDLE]


def _keeps_other_fields(original: Skill, draft: Skill) -> bool:
    """They may grant tools, so a model has no say in them."""
    was, now = (each.frontmatter.fields | {"description": ""} for each in (original, draft))
    if not original.frontmatter.text:
        return now in (was, was | {"name": original.name})
    # Mending the YAML changes how the values are read, though their lines stay.
    return was == now or not original.frontmatter.valid
