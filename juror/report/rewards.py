"""Runs whose rewards are not from 0 to 1: their scale, and their pass mark."""

import math
from collections.abc import Sequence
from dataclasses import replace

from juror.errors import JurorError
from juror.outcomes import Outcome
from juror.store.results import Results, TrialResult


def reward_range(trials: Sequence[TrialResult]) -> tuple[float, float]:
    """0 to 1, or as much wider as the rewards go."""
    rewards = [t.reward for t in trials if t.reward is not None and t.outcome != Outcome.ERROR]
    return min([0.0, *rewards]), max([1.0, *rewards])


def with_pass_mark(results: Results, given: float | None) -> Results:
    """Give outcomes to a run that was stored without the pass mark that it needs."""
    if given is None or given == results.pass_mark:
        return results
    if not math.isfinite(given):
        raise JurorError(f"--pass-mark: give a number, not {given}.")
    if results.pass_mark is not None:
        raise JurorError(
            f"--pass-mark: run {results.run.id} has the pass mark {results.pass_mark:g}. "
            "This option is for a run that has none."
        )
    trials = [
        trial if trial.outcome else replace(trial, outcome=Outcome.of(trial.reward, given))
        for trial in results.trials
    ]
    return replace(results, trials=trials, pass_mark=given)
