"""Everything that comes before a run's first trial. Bad input ends here, with nothing stored."""

from dataclasses import asdict, dataclass, field

from juror import __version__
from juror.agents.base import Agent
from juror.analysis.judge.choose import connect_judges
from juror.errors import JurorError
from juror.models.base import ModelClient
from juror.models.client import connect
from juror.models.meter import Meter
from juror.observer import Observer
from juror.sandboxes.base import Backend, Environment
from juror.sandboxes.registry import open_backend
from juror.settings import Settings
from juror.store import trust
from juror.store.attempts import save
from juror.store.database import Store
from juror.store.runs import new_run_id
from juror.store.tables.runs import Run, RunStatus, RunTask, Variant
from juror.study.arms import Arm, build_arms
from juror.study.conditions import Condition, parse_conditions
from juror.study.environments import build_all, for_each
from juror.study.resume import StoredRun, storable, task_digests, without_secrets
from juror.study.screening import nothing_to_run, require_isolation, screen
from juror.study.sequential import looks_so_far, start_rule
from juror.tasks.suites import Suite, resolve_suite

_HOST_NETWORK = (
    "--network host: trials share this machine's ports and can reach its local services, "
    "so only one trial of a task runs at a time."
)


@dataclass
class Study:
    """A run that is ready to be stored and started."""

    settings: Settings
    agent: Agent
    backend: Backend
    judges: list[ModelClient]
    rewriter: ModelClient | None
    suite: Suite
    conditions: list[Condition]
    digests: dict[str, str | None]
    refused: dict[str, str]
    stored: StoredRun | None
    stopping: dict[str, object] = field(default_factory=dict)
    arms: dict[str, list[Arm]] = field(default_factory=dict)
    environments: dict[str, Environment] = field(default_factory=dict)
    #: By task, the skills in its image that belong to no condition.
    strangers: dict[str, list[str]] = field(default_factory=dict)

    @property
    def grader(self) -> ModelClient | None:
        return self.judges[0] if self.judges else None

    def require_same_tasks(self) -> None:
        """A task that has begun must not drop out, or the run would pass for complete."""
        begun = {task for task, _, _ in self.stored.history.done} if self.stored else set()
        for name, reason in self.refused.items():
            if name in begun:
                raise JurorError(f"the run cannot resume, because {name} cannot run: {reason}")


def prepare(
    settings: Settings, agent: Agent, meter: Meter, stored: StoredRun | None, observer: Observer
) -> Study:
    """Check all that can be checked cheaply."""
    conditions = parse_conditions(settings)
    judges = connect_judges(settings, agent.model, meter)
    rewriter = connect(settings.rewriter, settings, meter=meter) if settings.rewriter else None
    backend = open_backend(settings)
    require_isolation(backend, agent, conditions, settings)
    suite = resolve_suite(settings, stored.run.suite_commit if stored else None)
    screened = screen(suite, conditions, backend, agent)
    tasks, refused = screened.tasks, screened.refused
    if not tasks:
        raise nothing_to_run(refused)
    if not judges and any(task.expectations for task in tasks):
        raise JurorError(f"{suite.name}: a model must grade these evals. Name one with --judge.")
    study = Study(
        settings,
        agent,
        backend,
        judges,
        rewriter,
        suite,
        conditions,
        digests=task_digests(suite),
        refused=refused,
        stored=stored,
    )
    if stored:
        stored.require_no_private_files(suite, conditions)
        stored.check(study.digests, conditions, agent, study.grader)
        study.require_same_tasks()
    else:
        study.stopping = start_rule(settings, [c.name for c in conditions], len(tasks))

    for note in (*suite.notes, *([_HOST_NETWORK] if settings.network == "host" else [])):
        observer.warn(note)
    for name, reason in refused.items():
        observer.warn(f"{name} will not run: {reason}")
    return study


def build(study: Study, observer: Observer) -> None:
    """Build the variants and the images."""
    tasks = [task for task in study.suite.tasks if task.name not in study.refused]
    kept = {variant.task for variant in study.stored.variants} if study.stored else set()
    wanted = {task.name: task for task in tasks if task.name not in kept}
    observer.stage("Building variants", len(wanted))
    study.arms = for_each(
        wanted,
        lambda task: build_arms(task, study.conditions, study.settings, study.rewriter),
        study.refused,
        observer,
    )
    for name, arms in study.arms.items():
        for arm in arms:
            if arm.preserved is False:
                found = "; ".join(arm.findings[:2])
                observer.warn(f"{name}/{arm.condition} is rejected and will not run: {found}")
        if sum(arm.preserved is False for arm in arms) == len(study.conditions):
            study.refused[name] = "every variant failed the preservation check"
    left = [task for task in tasks if task.name not in study.refused]
    study.environments = build_all(study.backend, left, study.refused, observer)
    study.require_same_tasks()
    if not study.environments:
        raise nothing_to_run(study.refused)
    noted: dict[str, list[str]] = {}
    for name, environment in study.environments.items():
        study.agent.toolkits(environment.architecture)
        for note in environment.notes:
            noted.setdefault(note, []).append(name)
    for note, (first, *others) in noted.items():
        observer.warn(f"{first}{f' and {len(others)} more' if others else ''}: {note}")


def new_run(study: Study) -> Run:
    agent = study.agent
    return Run(
        id=new_run_id(),
        juror_version=__version__,
        suite=without_secrets(study.suite.name),
        suite_commit=study.suite.commit,
        agent=agent.name,
        agent_version=agent.version,
        model=agent.model,
        uses_model=not agent.scripted,
        sandbox=study.backend.name,
        conditions=[condition.name for condition in study.conditions],
        stopping=study.stopping,
    )


def record(study: Study, store: Store, run: Run) -> None:
    """Store the run, its tasks and its variants, all at once."""
    run.looks = looks_so_far(store, run)
    run.status, run.repeats = RunStatus.UNFINISHED, study.settings.trials
    run.settings = storable(study.settings, study.suite.name, study.conditions)
    variants: list[Variant] = [
        arm.kept(store, run.id, task) for task, arms in study.arms.items() for arm in arms
    ]
    trust.remember_run(run, [*(study.stored.variants if study.stored else ()), *variants])
    save(store, [run, *task_rows(study, run.id), *variants])


def task_rows(study: Study, run_id: str) -> list[RunTask]:
    rows = {
        name: RunTask(run_id=run_id, task=name, digest=digest, refusal=study.refused.get(name))
        for name, digest in study.digests.items()
    }
    for task in study.suite.tasks:
        row = rows[task.name]
        row.category, row.difficulty, row.tags = task.category, task.difficulty, list(task.tags)
        row.limits = {"asked": asdict(task.limits)}
        if environment := study.environments.get(task.name):
            row.image, row.notes = environment.image, list(environment.notes)
            row.limits["applied"] = asdict(environment.limits)
        if strangers := study.strangers.get(task.name):
            row.notes.append(f"other skills were removed from its image: {', '.join(strangers)}")
        if before := study.stored and study.stored.tasks.get(task.name):
            if before.image not in (None, row.image):
                row.notes.append(
                    f"earlier trials ran on another build of its image, {before.image}"
                )
            row.notes = list(dict.fromkeys([*before.notes, *row.notes]))
    return list(rows.values())
