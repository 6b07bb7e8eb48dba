"""The one reward among those that a harness recorded."""

from pathlib import Path

from juror.errors import JurorError
from juror.outcomes import ErrorKind
from juror.study.imports.model import Result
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
    return Result(reward=reward)
