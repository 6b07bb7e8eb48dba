"""What a run would do, found without building, storing or spending anything."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from juror.agents.base import Agent
from juror.agents.registry import open_agent
from juror.analysis.judge.choose import connect_judges
from juror.errors import JurorError
from juror.files import exact_digest
from juror.models.base import ModelClient
from juror.models.meter import Meter
from juror.sandboxes.limits import fit
from juror.sandboxes.registry import open_backend
from juror.skills.private import private_paths, report_left_out
from juror.store.database import Store, stored_version
from juror.store.results import usual_cost
from juror.study.conditions import Unchanged
from juror.study.design import Study
from juror.study.resume import without_secrets
from juror.study.reuse import ReuseCriteria, digest_without_skills, find_reusable
from juror.study.screening import (
    identical_arms,
    require_grader,
    require_isolation,
    require_measurable,
    screen,
)
from juror.tasks.model import Task
from juror.variants.layout import Paradigm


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
    #: Those that ``--reuse`` would take from earlier runs.
    reused: int
    #: Of those still to run, going by earlier runs of these tasks, agents and models.
    cost_usd: float | None
    #: If every agent used all its time.
    most_agent_hours: float
    tasks: list[PlannedTask]
    refused: dict[str, str]
    #: What to know before it starts.
    notes: list[str]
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
    judges: list[ModelClient] = []
    with ExitStack() as stack:
        for run in study.runs:
            meter, model = Meter(settings.budget), run.settings.model
            try:
                agents.append(agent := stack.enter_context(open_agent(run.settings, meter)))
                model = agent.model
                judges = connect_judges(run.settings, model, meter)
                grader = next(iter(judges), None)
                require_measurable(run.settings, agent)
                if run.stored:
                    run.stored.require_unchanged(
                        suite, conditions, study.custom_rule, agent, grader
                    )
                if backend:
                    require_isolation(backend, agent, conditions, settings)
            except JurorError as error:
                problems.append(str(error))
            runs.append((run.settings.agent, model))
        screened = screen(suite, conditions, backend, agents, next(iter(judges), None))
    if not problems:
        try:
            require_grader(screened, suite, judges)
        except JurorError as error:
            problems.append(str(error))

    done = Counter(key[0] for run in study.runs if run.stored for key in run.stored.history.done)
    digests = _own_digests(study, screened.tasks)
    reused = []
    if settings.reuse and not problems and not study.runs[0].stored and settings.db.exists():
        done.update(reused := list(_reusable(study, agents, judges, screened.tasks, digests)))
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
        reused=len(reused),
        cost_usd=_cost(study, runs, left, judged=bool(judges)),
        most_agent_hours=sum(left[task.name] * task.agent_timeout_sec for task in tasks) / 3600,
        tasks=tasks,
        refused=screened.refused,
        notes=[*study.notes, *screened.notes, *identical_arms(digests)],
        problems=list(dict.fromkeys(problems)),
    )


def _cost(
    study: Study, runs: Sequence[tuple[str, str | None]], left: Mapping[str, int], *, judged: bool
) -> float | None:
    suite = without_secrets(study.suite.name)
    costs = [usual_cost(study.settings, *run, suite, list(left), judged=judged) for run in runs]
    known = [each for each in costs if each is not None]
    return fmean(known) * sum(left.values()) if len(known) == len(runs) else None


def _own_digests(study: Study, tasks: Sequence[Task]) -> dict[str, dict[str, str | None]]:
    """Of the skills that need no building, by task and then by condition."""
    digest = cache(lambda folder: folder and exact_digest(folder))
    return {
        task.name: {
            each.name: digest(
                task.skills if each.skills is Unchanged.SOURCE else each.own_folder(task.name)
            )
            for each in study.conditions
            if not isinstance(each.skills, Paradigm)
        }
        for task in tasks
    }


def _reusable(
    study: Study,
    agents: Sequence[Agent],
    judges: Sequence[ModelClient],
    tasks: Sequence[Task],
    digests: dict[str, dict[str, str | None]],
) -> Iterator[str]:
    """The task of each trial that ``--reuse`` would take. Unbuilt variants may add to them."""
    grader = next((each.name for each in judges), None)
    unchanged = {task.name: digest_without_skills(task) for task in tasks}
    arms = {(task, name): it for task in digests for name, it in digests[task].items()}
    for run, agent in zip(study.runs, agents, strict=True):
        wanted = ReuseCriteria(run.settings, agent, grader, unchanged, arms)
        yield from (task for task, _, _ in find_reusable(Store(study.settings.db), wanted))
