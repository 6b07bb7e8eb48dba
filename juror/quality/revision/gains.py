"""Which properties to revise, and whether a draft scores better."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from juror.quality.metrics import LEARNED, VALIDATED
from juror.quality.spec import FormatRule
from juror.store.scored import ScoredSkill

#: In standard deviations: what the targets must gain on average.
LEAST_GAIN = 0.1
#: What another metric may lose. Scores are relative to length, so any new text dilutes the rest.
TOLERANCE = 0.25
_TARGETS = 2


def weakest(skill: ScoredSkill) -> list[str]:
    """A description that is missing comes first."""
    ranked = sorted(VALIDATED, key=lambda name: skill.percentiles[name] or 0)
    missing = ["A2"] if skill.scores["A2"] is None else []
    return [*missing, *ranked][:_TARGETS]


def shortfalls(before: ScoredSkill, after: ScoredSkill, targets: Sequence[str]) -> Iterator[str]:
    """Why the draft is not better; nothing if it is."""
    # A name that a skill without frontmatter takes from its folder is not the model's fault.
    known = {each.rule for each in before.violations} | {FormatRule.NAME_FORM}
    yield from (f"A1 is worse: {v.message}" for v in after.violations if v.rule not in known)
    was, now = _measured(before), _measured(after)
    yield from (f"{name} can no longer be measured" for name in was if name not in now)
    judged = (name for name in was if name in now and name in (*VALIDATED, *targets))
    gains = {name: now[name] - was[name] for name in judged}
    for name, gain in gains.items():
        if gain < -(LEAST_GAIN if name in targets else TOLERANCE):
            yield f"{name} fell by {-gain:.2f} SD"
    if any(name in now and name not in was for name in targets):
        return  # Any description is better than none.
    aimed = fmean([gains[name] for name in targets if name in gains] or [0])
    if aimed < LEAST_GAIN:
        change, needed = math.floor(aimed * 100) / 100, f"a gain of {LEAST_GAIN} is needed"
        yield f"{' and '.join(targets)} changed by {change:+.2f} SD, where {needed}"
    elif sum(gains.values()) <= 0:
        yield "the other metrics lost as much as the targets gained"


def _measured(skill: ScoredSkill) -> dict[str, float]:
    return {name: score for name in LEARNED if (score := skill.scores[name]) is not None}
