"""Which of the rewards that a harness recorded counts, and which value of it passes."""

from collections.abc import Sequence
from pathlib import Path

from juror.errors import JurorError
from juror.importers.model import FoundTrial, ImportedResult, ImportSummary
from juror.outcomes import ErrorKind, Fault
from juror.trajectories.logs.events import Event, as_number
from juror.trials.rewards import OVERALL, Scoring


def read_reward(path: Path, given: Event, wanted: str | None) -> ImportedResult:
    """The reward that counts, chosen as in juror's own trials."""
    if not given:
        return ImportedResult(error_kind=ErrorKind.NO_REWARD)
    rewards = {name: as_number(value) for name, value in given.items()}
    try:
        name = Scoring(wanted).choose(rewards)
    except Fault as fault:
        raise JurorError(f"{path}: {fault}.") from fault
    if given[name] is None:
        return ImportedResult(error_kind=ErrorKind.NO_REWARD)
    if rewards[name] is None:
        error = f"the reward is {str(given[name])[:80]}"
        return ImportedResult(error_kind=ErrorKind.BAD_REWARD, error=error)
    numbers = {key: number for key, number in rewards.items() if number is not None}
    return ImportedResult(
        reward=rewards[name], rewards=None if list(numbers) == [OVERALL] else numbers
    )


def check_scale(
    trials: Sequence[FoundTrial], pass_mark: float | None, summary: ImportSummary
) -> None:
    """Refuse rewards outside 0 to 1, unless the user has said which of them pass."""
    rewards = [(t.result.reward, t.path) for t in trials if t.result.reward is not None]
    for reward, path in sorted(rewards, reverse=True):
        try:
            Scoring(pass_mark=pass_mark).check_scale(reward)
        except Fault as fault:
            raise JurorError(f"{path}: {fault}.") from fault
    unit_scale = rewards and all(0 <= reward <= 1 for reward, _ in rewards)
    if unit_scale and pass_mark is not None and not 0 < pass_mark <= 1:
        summary.warn(
            f"every reward is between 0 and 1, so with a pass mark of {pass_mark:g} every trial "
            f"{'fails' if pass_mark > 1 else 'passes'}. A percentage such as 60% is read as 0.6."
        )
