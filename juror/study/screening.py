"""Find out what a study can run, before anything is built or paid for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from juror.agents.base import Agent
from juror.errors import JurorError
from juror.grading.limits import grader_objections, grading_warnings
from juror.models.base import ModelClient
from juror.models.endpoints import find_endpoint
from juror.models.prices import find_price
from juror.report.notes import some_of
from juror.sandboxes.base import Backend
from juror.settings import SETTINGS_FILE, Settings
from juror.study.conditions import Condition
from juror.study.versions import OwnSkills
from juror.tasks.model import Task
from juror.tasks.suites import Suite, grouped_notes


@dataclass(frozen=True)
class Screened:
    tasks: list[Task]
    #: Why each other task of the suite will not run.
    refused: dict[str, str]
    notes: list[str]


def screen(
    suite: Suite,
    conditions: Sequence[Condition],
    backend: Backend | None,
    agents: Sequence[Agent],
    grader: ModelClient | None = None,
) -> Screened:
    """A task that one agent cannot run is run by none, so that their effects stay comparable."""
    refused = dict(suite.broken)
    own = [each for each in conditions if isinstance(each.skills, OwnSkills)]
    for task in suite.tasks:
        reasons = [f"juror cannot provide {what}" for what in task.unsupported]
        try:
            reasons += backend.objections(task) if backend else []
        except JurorError as error:
            reasons.append(str(error))
        if any(agent.name == "oracle" for agent in agents) and task.solution is None:
            reasons.append("it has no solution for the oracle to run")
        reasons += [
            why for agent in agents if agent.model for why in _agent_objections(agent, task)
        ]
        reasons += grader_objections(task, grader)
        if any(getattr(agent, "secrets", ()) for agent in agents) and not task.agent_online:
            reasons.append("its agent has no network, and --subscription needs one")
        alike = len(conditions) > 1 and not own
        if any(agent.model for agent in agents) and alike and task.skills is None:
            reasons.append("it has no skills, so its conditions would not differ")
        reasons += [
            f"'{each.name}' has no version for it, in {each.origin}/{task.name}"
            for each in own
            if isinstance(each.skills, OwnSkills) and not each.skills.covers(task.name)
        ]
        if reasons:
            refused[task.name] = "; ".join(reasons)
    tasks = [task for task in suite.tasks if task.name not in refused]
    return Screened(
        tasks, refused, list(grouped_notes({t.name: grading_warnings(t, agents) for t in tasks}))
    )


def _agent_objections(agent: Agent, task: Task) -> Iterator[str]:
    """A plugin's agent need not say what it can do."""
    if task.follow_ups and not getattr(agent, "takes_follow_ups", False):
        yield f"the agent '{agent.name}' takes no follow-up turns"
    for server in task.mcp_servers:
        if server.transport not in getattr(agent, "mcp_transports", ()):
            yield (
                f"the agent '{agent.name}' cannot use the MCP server '{server.name}' "
                f"({server.transport}). Use --agent claude-code"
            )


def require_grader(screened: Screened, suite: Suite, judges: Sequence[ModelClient]) -> None:
    if not judges and any(task.model_graded for task in screened.tasks):
        raise JurorError(f"{suite.name}: a model must grade these evals. Name one with --judge.")


def identical_arms(digests: Mapping[str, Mapping[str, str | None]]) -> Iterator[str]:
    """A note on conditions that get the same skills. ``digests`` is by task, then by condition."""
    tasks_by_names: dict[tuple[str, ...], list[str]] = {}
    for task, arms in digests.items():
        for digest in set(filter(None, arms.values())):
            names = tuple(name for name in arms if arms[name] == digest)
            tasks_by_names.setdefault(names, []).append(task)
    for names, tasks in sorted(tasks_by_names.items()):
        if len(names) > 1:
            where = "every task" if len(tasks) == len(digests) else some_of(tasks)
            yield (
                f"{some_of(names)} have identical skills for {where}, so any difference there "
                "will be chance"
            )


def require_isolation(
    backend: Backend, agent: Agent, conditions: Sequence[Condition], settings: Settings
) -> None:
    """Outside a container, only commands that ship with juror may run."""
    own = settings.rewriter or any(condition.origin for condition in conditions)
    if not backend.isolated and (own or not agent.scripted):
        what = "skills that juror does not ship" if own else f"the agent '{agent.name}'"
        raise JurorError(
            f"the {backend.name} sandbox isolates nothing, so it does not run {what}. "
            "Use --sandbox docker."
        )


def require_measurable(settings: Settings, agent: Agent) -> None:
    """Refuse a ``--metric`` for which the trials would have no value."""
    if settings.metric in ("cost", "tokens") and agent.scripted:
        raise JurorError(f"--metric {settings.metric}: the agent '{agent.name}' uses no model.")
    if settings.metric == "cost" and settings.subscription:
        raise JurorError(
            "--metric cost: calls on a subscription have no price. Use --metric tokens."
        )
    if settings.metric == "cost" and settings.model:
        name = find_endpoint(settings.model, settings.api_base).full_name
        if not find_price(name, settings.prices):
            raise JurorError(
                f'--metric cost: the price of {name} is not known. Add [prices."{name}"] to '
                f"{SETTINGS_FILE}, or use --metric tokens."
            )


def nothing_to_run(refused: dict[str, str]) -> JurorError:
    reasons = "".join(f"\n  {name}: {reason}" for name, reason in list(refused.items())[:5])
    more = f"\n  and {len(refused) - 5} more" if len(refused) > 5 else ""
    return JurorError(f"no task can run:{reasons}{more}")
