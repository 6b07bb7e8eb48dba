"""Turn the rewards that a verifier gave into a trial's one reward, and its outcome."""

from collections.abc import Mapping
from dataclasses import dataclass

from juror.outcomes import ErrorKind, Fault, Outcome

#: The name of a verifier's overall reward, and of one that it gave without a name.
OVERALL = "reward"
#: By name. ``None`` stands for a value that is not a finite number.
Rewards = Mapping[str, float | None]


@dataclass(frozen=True)
class Scoring:
    """The user's ``--reward`` and ``--pass-mark``."""

    name: str | None = None
    pass_mark: float | None = None

    def reward(self, rewards: Rewards) -> float:
        """Raises a ``Fault``: ``REWARD_UNCLEAR`` if the user must choose, else ``BAD_REWARD``."""
        name = self.choose(rewards)
        reward = rewards[name]
        if reward is None:
            raise Fault(ErrorKind.BAD_REWARD, f"the verifier's '{name}' is not a finite number")
        self.check_scale(reward)
        return reward

    def check_scale(self, reward: float) -> None:
        if self.pass_mark is None and not 0 <= reward <= 1:
            raise Fault(
                ErrorKind.REWARD_UNCLEAR,
                f"a reward of {reward} lies outside 0 to 1. Say with --pass-mark X what the least "
                "reward is that passes",
            )

    def outcome(self, reward: float | None) -> Outcome:
        return Outcome.of(reward, self.pass_mark)

    def choose(self, rewards: Rewards) -> str:
        """The name of the reward that counts."""
        names = {name.casefold(): name for name in rewards}
        wanted = (self.name or OVERALL).casefold()
        if wanted in names:
            return names[wanted]
        # A suite may mix tasks that name their rewards with tasks that give only an overall one.
        if len(names) == 1 and (not self.name or OVERALL in names):
            return next(iter(rewards))
        raise Fault(
            ErrorKind.REWARD_UNCLEAR,
            f"none of its rewards ({', '.join(list(rewards)[:8])}) is named '{wanted}'. Say with "
            "--reward NAME which one counts",
        )
