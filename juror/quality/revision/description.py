"""A description decides when an agent loads the skill, so every word of it may be a trigger."""

from collections.abc import Iterator

from juror.quality.spec import description_lines
from juror.skills.load import Skill
from juror.variants.check.facts import dropped_fact
from juror.variants.check.findings import Finding, Problem
from juror.variants.words import FILLERS, is_word, stem, tokens, word_set

#: Words by which no request is matched.
_IDLE = FILLERS | word_set(
    "use used uses using skill skills when whenever if for to on about help helps should will can"
    " need needs want wants user users ask asks any also has have which such like e.g etc"
    " comprehensive powerful various expert best great useful things stuff"
)


def description_faults(original: Skill, draft: Skill, *, may_change: bool) -> Iterator[Finding]:
    """It may be reworded and may grow, as long as its facts and its keywords stay."""
    place = f"{draft.entry}:{description_lines(draft).start}"
    if _other_fields(draft) != _other_fields(original) and original.frontmatter.text:
        yield Finding(Problem.CHANGED, f"{draft.entry}:1", "the frontmatter now reads differently")
    if draft.description.split() == original.description.split():
        return
    if not may_change:
        yield Finding(Problem.CHANGED, place, "the description must stay as it is")
    elif fact := dropped_fact(original.description, draft.description):
        yield Finding(Problem.LOST, place, f"the description's {fact}")
    else:
        kept = {stem(word) for word in _keywords(draft.description)}
        lost = dict.fromkeys(w for w in _keywords(original.description) if stem(w) not in kept)
        if lost:
            yield Finding(Problem.LOST, place, f"the description's words {', '.join(lost)}")


def _keywords(text: str) -> list[str]:
    return [token for token in tokens(text) if is_word(token) and token not in _IDLE]


def _other_fields(skill: Skill) -> list[str]:
    """By their lines, since mending the YAML changes how their values are read."""
    lines, taken = skill.frontmatter.text.rstrip().split("\n"), description_lines(skill)
    return [line for number, line in enumerate(lines, 1) if number not in taken]
