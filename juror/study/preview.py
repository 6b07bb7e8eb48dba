"""What a run would do, found without building, storing or spending anything."""

from contextlib import ExitStack
from dataclasses import dataclass

from juror.agents.registry import open_agent
from juror.analysis.judge.choose import connect_judges
from juror.errors import JurorError
from juror.models.meter import Meter
from juror.sandboxes.limits import fit
from juror.sandboxes.registry import open_backend
from juror.settings import Settings
from juror.skills.private import private_paths, report_left_out
from juror.store.database import stored_version
from juror.study.conditions import parse_conditions
from juror.study.resume import StoredRun, task_digests
from juror.study.screening import require_isolation, screen
from juror.tasks.suites import resolve_suite


@dataclass(frozen=True)
class PlannedTask:
    name: str
    cpus: float
    memory_mb: int
    agent_timeout_sec: float
    notes: list[str]


@dataclass(frozen=True)
class Preview:
    suite: str
    commit: str | None
    agent: str
    model: str | None
    conditions: list[str]
    repeats: int
    #: Those still to run.
    trials: int
    #: If every agent used all its time.
    most_agent_hours: float
    tasks: list[PlannedTask]
    refused: dict[str, str]
    #: What would keep the run from starting.
    problems: list[str]


def preview(settings: Settings, stored: StoredRun | None = None) -> Preview:
    stored_version(settings.db)
    conditions = parse_conditions(settings)
    suite = resolve_suite(settings, stored.run.suite_commit if stored else None)
    meter, agent, backend, problems = Meter(settings.budget), None, None, []
    with ExitStack() as stack:
        try:
            agent = stack.enter_context(open_agent(settings, meter))
            judges = connect_judges(settings, agent.model, meter)
            if stored:
                stored.require_no_private_files(suite, conditions)
                stored.check(task_digests(suite), conditions, agent, next(iter(judges), None))
        except JurorError as error:
            problems.append(str(error))
        try:
            backend = open_backend(settings)
            if agent:
                require_isolation(backend, agent, conditions, settings)
        except JurorError as error:
            problems.append(str(error))
        screened = screen(suite, conditions, backend, agent)

    done = stored.history.done if stored else {}
    left = {task.name: settings.trials * len(conditions) for task in screened.tasks}
    for name, _, _ in done:
        left[name] = left.get(name, 1) - 1
    planned = []
    for task in screened.tasks:
        if task.skills:
            report_left_out(task.skills, private_paths(task.skills))
        limits, notes = fit(task.limits, backend.capacity()) if backend else (task.limits, [])
        planned.append(
            PlannedTask(task.name, limits.cpus, limits.memory_mb, task.agent.timeout_sec, notes)
        )
    return Preview(
        suite=suite.name,
        commit=suite.commit,
        agent=settings.agent,
        model=agent.model if agent else settings.model,
        conditions=[condition.name for condition in conditions],
        repeats=settings.trials,
        trials=sum(left[task.name] for task in planned),
        most_agent_hours=sum(left[task.name] * task.agent_timeout_sec for task in planned) / 3600,
        tasks=planned,
        refused=screened.refused,
        problems=problems,
    )
