"""Which parts of a skill matter, from trials that each kept a random subset of them.

Each part is kept with a known chance, which depends only on earlier batches of trials. So if a part
has no effect, (kept - chance) x (reward - forecast) has mean zero in every trial, however the
chances adapt. The forecast, from earlier batches and the other parts, only removes noise.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtr, ndtri

from juror.stats.samples import Floats, Ints

#: The share of "needed" and "harmful" verdicts that may be false.
FALSE_DISCOVERIES = 0.05
#: The chances change after so many trials.
BATCH = 16
_Z = 1.96
_FIRST_CHANCE, _HIGHEST_CHANCE, _LOWEST_CHANCE = 0.75, 0.88, 0.2
#: With a mean reward below this, most subsets break the skill, and tell nothing.
_FLOOR = 0.12
#: The effect that a part is expected to have if it has any, and the spread of that.
_TYPICAL_EFFECT, _EFFECT_SPREAD = 0.3, 0.12
_RIDGE = 4.0
#: Below this p-value, errors are taken to depend on whether a part was kept.
_ERRORS_DEPEND = 0.01


class PartVerdict(StrEnum):
    NEEDED = "needed"
    HARMFUL = "harmful"
    DISPENSABLE = "dispensable"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Draws:
    """A row for each trial that has ended, and a column for each part."""

    batch: Ints
    task: Ints
    #: From 0 to 1, or NaN for an error.
    reward: Floats
    kept: Floats
    #: 1 for a part that the trial's task does not have.
    chance: Floats

    @property
    def scored(self) -> "Draws":
        rows = ~np.isnan(self.reward)
        return Draws(
            self.batch[rows], self.task[rows], self.reward[rows], self.kept[rows], self.chance[rows]
        )

    def mean_by_part(self, values: Floats) -> Floats:
        """Over the trials whose task has the part; NaN if there are none."""
        has_part = self.chance < 1
        with np.errstate(invalid="ignore"):
            return np.asarray(values @ has_part / has_part.sum(axis=0))


@dataclass(frozen=True)
class PartEffects:
    """The gain in mean reward from keeping each part, in the company that the others gave it."""

    effect: Floats
    error: Floats
    p_value: Floats

    @property
    def low(self) -> Floats:
        return np.maximum(self.effect - _Z * self.error, -1)

    @property
    def high(self) -> Floats:
        return np.minimum(self.effect + _Z * self.error, 1)


def estimate(draws: Draws) -> PartEffects:
    """A part that no trial could have left out has an effect of 0 and an infinite error."""
    draws = draws.scored
    surprise, spread = draws.kept - draws.chance, draws.chance * (1 - draws.chance)
    residual, weight = _residuals(draws)
    terms = weight * surprise * residual
    information = (weight * spread).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        effect = np.nan_to_num(terms.sum(axis=0) / information)
        # One imagined trial that went the other way keeps equal rewards from looking certain.
        doubt = (np.median(weight) / 2) ** 2 if len(weight) else 0
        if_none = (weight**2 * spread * residual**2).sum(axis=0)
        as_seen = ((terms - effect * weight * spread) ** 2).sum(axis=0)
        error = np.sqrt(np.maximum(if_none, as_seen) + doubt) / information
    error = np.where(information > 0, error, np.inf)
    return PartEffects(effect.clip(-1, 1), error, 2 * ndtr(-np.abs(effect) / error))


def next_chances(draws: Draws) -> Floats:
    """A part in doubt is kept half the time, which tells the most about it.

    One that seems needed is mostly kept, and a harmful one mostly dropped, so that the skill works
    well enough to show what the others do.
    """
    found = estimate(draws)
    chances = np.full(draws.kept.shape[1], _FIRST_CHANCE)
    known = np.isfinite(found.error)
    effect, variance = found.effect[known], found.error[known] ** 2

    def evidence(expected: float) -> Floats:
        wide = variance + _EFFECT_SPREAD**2
        ratio = effect**2 / variance - (effect - expected) ** 2 / wide + np.log(variance / wide)
        return ratio / 2

    helps, harms = expit(evidence(_TYPICAL_EFFECT)), expit(evidence(-_TYPICAL_EFFECT) - 2)
    chances[known] = 0.5 + (_HIGHEST_CHANCE - 0.5) * helps - (0.5 - _LOWEST_CHANCE) * harms
    chances[_seldom_works(draws)] = _HIGHEST_CHANCE
    return chances


def decide_parts(draws: Draws, found: PartEffects, margin: float) -> list[PartVerdict]:
    """Benjamini and Hochberg's rule finds the parts with an effect."""
    tested = np.sort(found.p_value[np.isfinite(found.error)])
    passing = tested[
        tested <= FALSE_DISCOVERIES * np.arange(1, len(tested) + 1) / max(len(tested), 1)
    ]
    real = found.p_value <= passing.max(initial=-1)
    # Errors that depend on a part bias its estimate. An effect then stands only if they point the
    # same way: a needed part prevents errors, or a harmful one causes them.
    on_scoring = estimate(replace(draws, reward=np.isfinite(draws.reward).astype(float)))
    biased = on_scoring.p_value < _ERRORS_DEPEND
    real &= ~biased | (found.effect * on_scoring.effect > 0)
    # On tasks that errors took, the part may add the whole reward.
    lost = _share_lost(draws)
    small = (1 - lost) * found.high + lost < margin
    spare = small & ~biased & ~_seldom_works(draws)
    verdicts = [
        (PartVerdict.NEEDED if effect > 0 else PartVerdict.HARMFUL)
        if is_real
        else (PartVerdict.DISPENSABLE if is_spare else PartVerdict.UNDECIDED)
        for effect, is_real, is_spare in zip(found.effect, real, spare, strict=True)
    ]
    for part in _stand_ins(draws.scored, verdicts):
        verdicts[part] = PartVerdict.UNDECIDED
    return verdicts


def _seldom_works(draws: Draws) -> NDArray[np.bool_]:
    """For each part, whether its tasks score too little for it to show that it is needed."""
    scored = draws.scored
    return scored.mean_by_part(scored.reward) < _FLOOR


def _share_lost(draws: Draws) -> Floats:
    """For each part, the share of its trials that are errors on a task with mostly errors."""
    errors = np.isnan(draws.reward)
    mostly_errors = np.bincount(draws.task, errors) > np.bincount(draws.task) / 2
    return draws.mean_by_part((errors & mostly_errors[draws.task]).astype(float))


def _stand_ins(draws: Draws, verdicts: list[PartVerdict]) -> Iterator[int]:
    """One of each two dispensable parts, if trials did worse without both than either explains."""
    spare = [part for part, verdict in enumerate(verdicts) if verdict is PartVerdict.DISPENSABLE]
    surprise, residual = draws.kept - draws.chance, _residuals(draws)[0]
    for first, second in combinations(spare, 2):
        terms = surprise[:, first] * surprise[:, second] * residual[:, first]
        still_spare = verdicts[first] is verdicts[second] is PartVerdict.DISPENSABLE
        if still_spare and terms.sum() < -3 * np.sqrt((terms**2).sum()):
            yield first


def _residuals(draws: Draws) -> tuple[Floats, Floats]:
    """Each trial's reward less its forecast, which for each part ignores that part; and a weight.

    Batches that are forecast well weigh more.
    """
    tasks = draws.task[:, None] == np.unique(draws.task)
    features = np.column_stack([draws.kept - 0.5, tasks, np.ones(len(draws.task))])
    parts = draws.kept.shape[1]
    residual, weight = np.zeros_like(draws.kept), np.ones((len(draws.task), 1))
    errors: list[Floats] = []
    for batch in np.unique(draws.batch):
        past, now = draws.batch < batch, draws.batch == batch
        slopes = _fit(features[past], draws.reward[past] - 0.5, parts)
        missed = draws.reward[now] - 0.5 - features[now] @ slopes
        # This stand-in for the part's own state makes its estimate least noisy.
        residual[now] = missed[:, None] + (draws.kept[now] - 1 + draws.chance[now]) * slopes[:parts]
        recent = np.concatenate([[0.25], *errors[-2:]])
        weight[now] = 1 / (recent.mean() + 0.05)
        errors.append(missed**2)
    return residual, weight


def _fit(features: Floats, rewards: Floats, parts: int) -> Floats:
    """Ridge regression, fitted again with a far heavier penalty on the parts that seem idle."""
    penalty = np.full(features.shape[1], _RIDGE)
    penalty[-1] = 0.5
    gram, moment = features.T @ features, features.T @ rewards
    for _ in range(3):
        slopes = np.linalg.solve(gram + np.diag(penalty), moment)
        penalty[:parts] = 0.2 / (slopes[:parts] ** 2 + 0.001)
    return np.linalg.solve(gram + np.diag(penalty), moment).astype(np.float64)


def detectable_effect(trials: float, parts: int) -> float:
    """What one part among many must add to be found four times in five, if half the trials pass."""
    needed = ndtri(1 - FALSE_DISCOVERIES / max(parts, 1) / 2) + ndtri(0.8)
    spread = _FIRST_CHANCE * (1 - _FIRST_CHANCE)
    return float(min(1, needed * 0.5 / np.sqrt(max(trials, 1) * spread)))
