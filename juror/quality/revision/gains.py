"""Which properties to revise, and whether a draft scores better."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from juror.quality.metrics import LEARNED
from juror.quality.spec import FormatRule
from juror.store.scored import ScoredSkill

#: In standard deviations: what the targets must gain on average.
LEAST_GAIN = 0.1
#: What another metric may lose. Scores are relative to length, so any new text dilutes the rest.
TOLERANCE = 0.25
_TARGETS = 2


def weakest(skill: ScoredSkill) -> list[str]:
    """A property with no text at all to measure comes first."""
    percentiles = {name: skill.percentiles[name] for name in LEARNED}
    return sorted(LEARNED, key=lambda name: -1 if (p := percentiles[name]) is None else p)[
        :_TARGETS
    ]


def shortfalls(before: ScoredSkill, after: ScoredSkill, targets: Sequence[str]) -> Iterator[str]:
    """Why the draft is not better; nothing if it is."""
    # A name that a skill without frontmatter takes from its folder is not the model's fault.
    known = {each.rule for each in before.violations} | {FormatRule.NAME_FORM}
    yield from (f"A1 is worse: {v.message}" for v in after.violations if v.rule not in known)
    was, now = _measured(before), _measured(after)
    yield from (f"{name} can no longer be measured" for name in was if name not in now)
    gains = {name: now[name] - was[name] for name in was if name in now}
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
