"""What a run would do, found without building, storing or spending anything."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass

from juror.agents.registry import open_agent
from juror.analysis.judge.choose import connect_judges
from juror.errors import JurorError
from juror.models.meter import Meter
from juror.sandboxes.limits import fit
from juror.sandboxes.registry import open_backend
from juror.skills.private import private_paths, report_left_out
from juror.store.database import stored_version
from juror.study.design import Study
from juror.study.screening import require_isolation, require_measurable, screen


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
    #: These two are the first run's.
    agent: str
    model: str | None
    #: The agent and the model of each run.
    runs: list[tuple[str, str | None]]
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


def preview(study: Study) -> Preview:
    settings, suite, conditions = study.settings, study.suite, study.conditions
    stored_version(settings.db)
    backend, problems = None, []
    try:
        backend = open_backend(settings)
    except JurorError as error:
        problems.append(str(error))
    agents, runs = [], []
    with ExitStack() as stack:
        for run in study.runs:
            meter, model = Meter(settings.budget), run.settings.model
            try:
                agents.append(agent := stack.enter_context(open_agent(run.settings, meter)))
                model = agent.model
                grader = next(iter(connect_judges(run.settings, model, meter)), None)
                require_measurable(run.settings, agent)
                if run.stored:
                    run.stored.require_unchanged(suite, conditions, agent, grader)
                if backend:
                    require_isolation(backend, agent, conditions, settings)
            except JurorError as error:
                problems.append(str(error))
            runs.append((run.settings.agent, model))
        screened = screen(suite, conditions, backend, agents)

    done = Counter(key[0] for run in study.runs if run.stored for key in run.stored.history.done)
    planned = settings.trials * len(conditions) * len(study.runs)
    left = {task.name: planned - done[task.name] for task in screened.tasks}
    tasks = []
    for task in screened.tasks:
        if task.skills:
            report_left_out(task.skills, private_paths(task.skills))
        limits, notes = fit(task.limits, backend.capacity()) if backend else (task.limits, [])
        tasks.append(
            PlannedTask(task.name, limits.cpus, limits.memory_mb, task.agent.timeout_sec, notes)
        )
    return Preview(
        suite=suite.name,
        commit=suite.commit,
        agent=runs[0][0],
        model=runs[0][1],
        runs=runs,
        conditions=[condition.name for condition in conditions],
        repeats=settings.trials,
        trials=sum(left.values()),
        most_agent_hours=sum(left[task.name] * task.agent_timeout_sec for task in tasks) / 3600,
        tasks=tasks,
        refused=screened.refused,
        problems=list(dict.fromkeys(problems)),
    )
