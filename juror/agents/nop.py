"""An agent that does nothing. A task that it passes measures nothing."""

from juror import __version__
from juror.agents.base import Agent, Assignment, Work
from juror.agents.scripted import Log


class Nop(Agent):
    name = "nop"
    version = __version__
    model = None
    scripted = True

    def run(self, assignment: Assignment) -> Work:
        return Log(self, assignment).finish("Did nothing.")
