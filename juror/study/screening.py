"""Find out what a study can run, before anything is built or paid for."""

from collections.abc import Sequence
from dataclasses import dataclass

from juror.agents.base import Agent
from juror.errors import JurorError
from juror.sandboxes.base import Backend
from juror.settings import Settings
from juror.study.conditions import Condition
from juror.tasks.model import Task
from juror.tasks.suites import Suite


@dataclass(frozen=True)
class Screened:
    tasks: list[Task]
    #: Why each other task of the suite will not run.
    refused: dict[str, str]


def screen(
    suite: Suite, conditions: Sequence[Condition], backend: Backend | None, agent: Agent | None
) -> Screened:
    """Without a backend or an agent, what they would object to is left unchecked."""
    refused = dict(suite.broken)
    for task in suite.tasks:
        reasons = [f"juror cannot provide {what}" for what in task.unsupported]
        try:
            reasons += backend.objections(task) if backend else []
        except JurorError as error:
            reasons.append(str(error))
        if agent and agent.name == "oracle" and task.solution is None:
            reasons.append("it has no solution for the oracle to run")
        alike = len(conditions) > 1 and not any(c.kind == "own" for c in conditions)
        if agent and agent.model and alike and task.skills is None:
            reasons.append("it has no skills, so its conditions would not differ")
        if reasons:
            refused[task.name] = "; ".join(reasons)
    return Screened([task for task in suite.tasks if task.name not in refused], refused)


def require_isolation(
    backend: Backend, agent: Agent, conditions: Sequence[Condition], settings: Settings
) -> None:
    """Outside a container, only commands that ship with juror may run."""
    own = settings.rewriter or any(condition.kind == "own" for condition in conditions)
    if not backend.isolated and (own or not agent.scripted):
        what = "skills that juror does not ship" if own else f"the agent '{agent.name}'"
        raise JurorError(
            f"the {backend.name} sandbox isolates nothing, so it does not run {what}. "
            "Use --sandbox docker."
        )


def nothing_to_run(refused: dict[str, str]) -> JurorError:
    reasons = "".join(f"\n  {name}: {reason}" for name, reason in list(refused.items())[:5])
    more = f"\n  and {len(refused) - 5} more" if len(refused) > 5 else ""
    return JurorError(f"no task can run:{reasons}{more}")
