"""Which of the rewards that a harness recorded counts, and which value of it passes."""

from collections.abc import Sequence
from pathlib import Path

from juror.errors import JurorError
from juror.outcomes import ErrorKind
from juror.study.imports.model import Found, Result, Summary
from juror.trajectories.logs.events import Event, as_number


class AmbiguousRewardError(JurorError):
    """Stops the whole import: it is the user who must choose."""


def read_reward(path: Path, rewards: Event, wanted: str | None) -> Result:
    """The reward named ``wanted``, else the one named ``reward``, else the only one."""
    if not rewards:
        return Result(error_kind=ErrorKind.NO_REWARD)
    named = {name.casefold(): value for name, value in rewards.items()}
    name = (wanted or "reward").casefold()
    if name in named:
        value = named[name]
    elif len(named) == 1 and not wanted:
        (value,) = named.values()
    else:
        raise AmbiguousRewardError(
            f"{path}: none of its rewards ({', '.join(list(rewards)[:8])}) is named '{name}'. "
            "Say which one counts with --reward NAME."
        )
    if value is None:
        return Result(error_kind=ErrorKind.NO_REWARD)
    if (reward := as_number(value)) is None:
        return Result(error_kind=ErrorKind.BAD_REWARD, error=f"the reward is {str(value)[:80]}")
    numbers = {key: n for key, given in rewards.items() if (n := as_number(given)) is not None}
    return Result(reward=reward, rewards=None if list(numbers) == ["reward"] else numbers)


def check_scale(trials: Sequence[Found], pass_mark: float | None, summary: Summary) -> None:
    """Refuse rewards outside 0 to 1, unless the user has said which of them pass."""
    rewards = [(t.result.reward, t.path) for t in trials if t.result.reward is not None]
    outside = [(reward, path) for reward, path in rewards if not 0 <= reward <= 1]
    if outside and pass_mark is None:
        reward, path = max(outside)
        raise JurorError(
            f"{path}: has the reward {reward:g}, which is outside 0 to 1, so juror cannot tell a "
            "pass from a failure. Give the pass mark, the least reward that passes, with "
            "--pass-mark X."
        )
    if rewards and not outside and pass_mark is not None and not 0 < pass_mark <= 1:
        summary.warn(
            f"every reward is between 0 and 1, so with a pass mark of {pass_mark:g} every trial "
            f"{'fails' if pass_mark > 1 else 'passes'}. A percentage such as 60% is read as 0.6."
        )
