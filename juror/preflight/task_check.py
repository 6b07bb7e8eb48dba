"""Check that tasks can tell good work from none: the oracle must pass, an idle agent must fail."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from juror.agents.nop import Nop
from juror.agents.oracle import Oracle
from juror.events import Observer
from juror.outcomes import Fault, Outcome
from juror.sandboxes.registry import open_backend
from juror.settings import Settings
from juror.store.runs import new_run_id
from juror.study.capacity import HostLimits
from juror.study.environments import build_images, scan_images
from juror.study.probes import probe_tasks
from juror.study.screening import screen
from juror.tasks.suites import resolve_suite
from juror.trials.attempt import AttemptResult, RunContext
from juror.trials.disk import SharedDisk
from juror.trials.rewards import Scoring

_EXPECTED = {"oracle": Outcome.PASSED, "nop": Outcome.FAILED}


@dataclass(frozen=True)
class TaskCheck:
    name: str
    #: ``None`` for a task that only a model can grade.
    ok: bool | None
    oracle: str | None = None
    nop: str | None = None
    problem: str | None = None
    #: Where the trajectories and the verifier's output are.
    artifacts: Path | None = None


def check_tasks(settings: Settings, observer: Observer) -> list[TaskCheck]:
    settings = settings.model_copy(update={"agent": "oracle"})
    suite, backend = resolve_suite(settings), open_backend(settings)
    graded = [task.name for task in suite.tasks if task.expectations]
    suite = replace(suite, tasks=tuple(task for task in suite.tasks if not task.expectations))
    scoring = Scoring(settings.reward, settings.pass_mark)
    context = RunContext(
        backend, Oracle(), f"check-{new_run_id()}", settings.retries, scoring=scoring
    )
    folder = settings.cache_dir / "checks" / context.run_id
    screened = screen(suite, [], backend, [context.agent])
    try:
        images = build_images(backend, screened.tasks, observer)
        scans = scan_images(context, images.made, settings, SharedDisk(), observer)
        ready, refused = scans.made, screened.refused | images.refused | scans.refused
        host = HostLimits.of(backend, ready, settings)
        observer.stage("Checking tasks", len(_EXPECTED) * len(ready))
        records = probe_tasks(context, [Oracle(), Nop()], ready, host, folder, observer)
    finally:
        with suppress(Fault):
            backend.remove_leftovers(context.run_id)
    checks = [
        _check(name, records[name, "oracle"], records[name, "nop"], scoring, folder)
        for name in ready
    ]
    checks += [TaskCheck(name, False, problem=reason) for name, reason in refused.items()]
    checks += [TaskCheck(name, None, problem="only a model can grade it") for name in graded]
    return sorted(checks, key=lambda check: check.name)


def _check(
    name: str, oracle: AttemptResult, nop: AttemptResult, scoring: Scoring, folder: Path
) -> TaskCheck:
    if oracle.verifier_result and nop.fault and nop.fault.reward_if_sound is not None:
        nop = replace(nop, fault=None, reward=nop.fault.reward_if_sound)
    records = {"oracle": oracle, "nop": nop}
    outcomes = {agent: scoring.outcome(record.reward) for agent, record in records.items()}
    problems = [
        f"{agent}: {record.fault}"
        if record.fault
        else f"{agent} {outcomes[agent]} with a reward of {record.reward:g}"
        for agent, record in records.items()
        if outcomes[agent] is not _EXPECTED[agent]
    ]
    problem = "; ".join(problems) or None
    return TaskCheck(
        name, not problems, outcomes["oracle"], outcomes["nop"], problem, folder / name
    )
