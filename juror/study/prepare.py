"""Everything that comes before a study's first trial. Bad input ends here, with nothing stored."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from juror.agents.registry import open_agent
from juror.analysis.judge.choose import connect_judges
from juror.errors import JurorError
from juror.events import Observer
from juror.grading.grade import EvalGrader
from juror.models.base import ModelClient
from juror.models.client import connect
from juror.models.meter import Meter, RunMeter
from juror.sandboxes.registry import open_backend
from juror.store.runs import new_run_id
from juror.study.arms import ArmSkills, build_skills
from juror.study.design import PlannedRun, Study
from juror.study.environments import ByTask, build_images, for_each, scan_images
from juror.study.screening import (
    Screened,
    identical_arms,
    nothing_to_run,
    require_grader,
    require_isolation,
    require_measurable,
    screen,
)
from juror.study.until_decided import initial_stopping_state
from juror.tasks.suites import grouped_notes
from juror.trials.attempt import RunContext
from juror.trials.disk import SharedDisk
from juror.trials.ready_task import ReadyTask
from juror.trials.rewards import Scoring

_HOST_NETWORK = (
    "--network host: trials share this machine's ports and can reach its local services, "
    "so only one trial of a task runs at a time."
)


@dataclass(frozen=True)
class ConnectedRun:
    """A run whose agent and judges are ready to be called."""

    plan: PlannedRun
    context: RunContext
    judges: list[ModelClient]
    meter: Meter

    @property
    def id(self) -> str:
        return self.context.run_id


@dataclass(frozen=True)
class Prepared:
    """All that was built for a study. Its tasks are the same in each run."""

    #: By task. A resumed run has its own copies, so its tasks are not here.
    skills: Mapping[str, list[ArmSkills]]
    #: By run, then by task.
    ready: Mapping[str, Mapping[str, ReadyTask]]
    #: Why each other task of the suite will not run.
    refused: Mapping[str, str]
    #: The sequential rule that new runs store; empty for a fixed design.
    stopping: Mapping[str, object]


@contextmanager
def connect_runs(study: Study) -> Iterator[list[ConnectedRun]]:
    """Open the sandbox and each run's agent and judges, all under the study's one budget."""
    settings = study.settings
    spent = [(each.stored and each.stored.run.spent_usd) or 0 for each in study.runs]
    whole, cancelled = Meter(settings.budget, sum(spent)), threading.Event()
    meters = [RunMeter(whole, each) for each in spent]
    with ExitStack() as stack:
        agents = [
            stack.enter_context(open_agent(plan.settings, meter))
            for plan, meter in zip(study.runs, meters, strict=True)
        ]
        # All runs reach the judge in the same way: as the first run with a model does.
        judging = next((each.settings for each in study.runs if each.settings.model), settings)
        panels = [connect_judges(judging, agents[0].model, meter) for meter in meters]
        backend, scoring = open_backend(settings), Scoring(settings.reward, settings.pass_mark)
        runs = []
        for plan, agent, judges, meter in zip(study.runs, agents, panels, meters, strict=True):
            require_isolation(backend, agent, study.conditions, settings)
            require_measurable(plan.settings, agent)
            run_id = plan.stored.run.id if plan.stored else new_run_id()
            grader = next(iter(judges), None)
            if plan.stored:
                plan.stored.require_unchanged(
                    study.suite, study.conditions, study.custom_rule, agent, grader
                )
            context = RunContext(
                backend, agent, run_id, settings.retries, EvalGrader(grader), scoring, cancelled
            )
            runs.append(ConnectedRun(plan, context, judges, meter))
        yield runs


def prepare(study: Study, runs: Sequence[ConnectedRun], observer: Observer) -> Prepared:
    """Check all that can be checked cheaply, then build the variants and the images."""
    settings, backend = study.settings, runs[0].context.backend
    rewriter = None
    if settings.rewriter:
        rewriter = connect(settings.rewriter, settings, meter=runs[0].meter)
    agents = [run.context.agent for run in runs]
    screened = screen(
        study.suite, study.conditions, backend, agents, next(iter(runs[0].judges), None)
    )
    refused = _require_tasks(study, screened.refused)
    require_grader(screened, study.suite, runs[0].judges)
    names = [each.name for each in study.conditions]
    stopping = (
        {} if runs[0].plan.stored else initial_stopping_state(settings, names, len(screened.tasks))
    )
    for note in (
        *study.notes,
        *screened.notes,
        *([_HOST_NETWORK] if settings.network == "host" else []),
    ):
        observer.warn(note)
    for name, reason in refused.items():
        observer.warn(f"{name} will not run: {reason}")

    skills = _build_variants(study, screened, rewriter, observer)
    refused = _require_tasks(study, refused | skills.refused)
    tasks = [task for task in screened.tasks if task.name not in refused]
    images = build_images(backend, tasks, observer)
    refused = _require_tasks(study, refused | images.refused)
    for note in grouped_notes({name: each.notes for name, each in images.made.items()}):
        observer.warn(note)

    # Where skills go depends on the agent, so each agent has its own scan of the images.
    scans: dict[str, ByTask[ReadyTask]] = {}
    disk = SharedDisk()
    for run in runs:
        for architecture in {each.architecture for each in images.made.values()}:
            run.context.agent.toolkits(architecture)
        if (agent := run.plan.settings.agent) not in scans:
            scans[agent] = scan_images(run.context, images.made, settings, disk, observer)
            refused = _require_tasks(study, refused | scans[agent].refused)
    ready = {
        run.id: {n: t for n, t in scans[run.plan.settings.agent].made.items() if n not in refused}
        for run in runs
    }
    return Prepared(skills.made, ready, refused, stopping)


def _require_tasks(study: Study, refused: dict[str, str]) -> dict[str, str]:
    """Stop if every task is refused, or one that already has results: the run could not finish."""
    stored = [each.stored for each in study.runs if each.stored]
    for name in refused.keys() & {task for run in stored for task, _, _ in run.history.done}:
        raise JurorError(f"the run cannot resume, because {name} cannot run: {refused[name]}")
    if all(task.name in refused for task in study.suite.tasks):
        raise nothing_to_run(refused)
    return refused


def _build_variants(
    study: Study, screened: Screened, rewriter: ModelClient | None, observer: Observer
) -> ByTask[list[ArmSkills]]:
    stored = study.runs[0].stored
    kept = {variant.task for variant in stored.variants} if stored else set()
    wanted = {task.name: task for task in screened.tasks if task.name not in kept}
    observer.stage("Building variants", len(wanted))
    built = for_each(
        wanted,
        lambda task: build_skills(task, study.conditions, study.settings, rewriter),
        observer,
    )
    refused = dict(built.refused)
    digests = {task: {a.condition: a.digest for a in arms} for task, arms in built.made.items()}
    for note in identical_arms(digests):
        observer.warn(note)
    for name, arms in built.made.items():
        rejected = [arm for arm in arms if arm.preserved is False]
        for arm in rejected:
            found = "; ".join(arm.findings[:2])
            observer.warn(f"{name}/{arm.condition} is rejected and will not run: {found}")
        if len(rejected) == len(study.conditions):
            refused[name] = "every variant failed the preservation check"
    return ByTask(built.made, refused)
