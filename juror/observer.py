"""How a long job tells its user what is happening."""

from juror.outcomes import Outcome


class Observer:
    """Says nothing. The command line's display overrides each method."""

    def stage(self, title: str, total: int, done: int = 0) -> None:
        """A part of the job begins, which has this many steps."""

    def advance(self, outcome: Outcome | None = None, spent: float | None = None) -> None:
        """One step is done."""

    def warn(self, message: str) -> None:
        """Something that the user should know now."""
