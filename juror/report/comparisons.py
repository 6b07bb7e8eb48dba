"""Which conditions are compared. The report, the gate and the sequential rule all ask here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from juror.errors import JurorError
from juror.report.text import one_line

_NO_SKILLS = re.compile(r"none|(no|without)[-_ ]?skills?", re.IGNORECASE)
_BASELINE_NAMES = ("baseline", "control", "old", "before", "source", "base", "main", "master")


@dataclass(frozen=True)
class Comparison:
    baseline: str
    condition: str
    #: Whether it is the question that the run asks.
    primary: bool = True


def without_skills(conditions: Sequence[str]) -> str | None:
    return next((name for name in conditions if _NO_SKILLS.fullmatch(name)), None)


def check_baseline(
    baseline: str | None, conditions: Sequence[str], run_id: str | None = None
) -> str | None:
    """The condition that ``baseline`` names, in whatever letter case."""
    if baseline is None or baseline in conditions:
        return baseline
    if found := _named(baseline.casefold(), conditions):
        return found
    known = one_line(", ".join(conditions))
    which = f" Those are the conditions of run {run_id}; --run names another." if run_id else ""
    raise JurorError(
        f"--baseline: there is no condition '{baseline}'. Choose one of: {known}.{which}"
    )


def choose_comparisons(conditions: Sequence[str], baseline: str | None) -> list[Comparison]:
    """Each other condition against ``baseline``, primary ones first.

    By default the ways of writing a skill are compared with each other, and each with the controls:
    ``none`` and ``placebo``. With one way alone, those comparisons are the primary ones.
    """
    none = without_skills(conditions)
    controls = list(filter(None, [none, _named("placebo", conditions)]))
    if (baseline := check_baseline(baseline, conditions)) is not None:
        others = sorted(
            (name for name in conditions if name != baseline), key=controls.__contains__
        )
        # That a control does worse than the baseline is no regression, and must not fail a gate.
        only_controls = set(others) <= set(controls)
        return [
            Comparison(baseline, name, only_controls or name not in controls) for name in others
        ]
    written = [name for name in conditions if name not in controls]
    comparisons = []
    if len(written) > 1:
        usual = _usual_baseline(written)
        comparisons = [Comparison(usual, name) for name in written if name != usual]
    comparisons += [Comparison(c, name, len(written) == 1) for c in controls for name in written]
    if len(controls) == 2:
        comparisons.append(Comparison(controls[0], controls[1], primary=not written))
    return comparisons


def sounds_like_baseline(name: str) -> bool:
    return name.casefold() in ("flat", "placebo", *_BASELINE_NAMES) or bool(
        _NO_SKILLS.fullmatch(name)
    )


def namesakes(ours: Sequence[str], theirs: Sequence[str]) -> dict[str, str]:
    """For each condition of another run that has a counterpart in ours, that counterpart."""
    if len(ours) == len(theirs) == 1:
        return {theirs[0]: ours[0]}
    found = {name: name for name in ours if name in theirs}
    our_skills, their_skills = _with_skills(ours), _with_skills(theirs)
    if len(our_skills) == len(their_skills) == 1:
        found[their_skills[0]] = our_skills[0]
    return found


def _with_skills(conditions: Sequence[str]) -> list[str]:
    none = without_skills(conditions)
    return [name for name in conditions if name != none]


def _usual_baseline(conditions: Sequence[str]) -> str:
    preferred = ("flat", *_BASELINE_NAMES) if _named("pd", conditions) else _BASELINE_NAMES
    return next(filter(None, (_named(name, conditions) for name in preferred)), conditions[0])


def _named(name: str, conditions: Sequence[str]) -> str | None:
    return next((each for each in conditions if each.casefold() == name), None)
