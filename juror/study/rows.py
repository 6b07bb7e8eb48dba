"""Store a prepared study: its runs, their tasks and their copies of the skills."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from sqlmodel import SQLModel

from juror import __version__
from juror.settings import Settings
from juror.store import trust
from juror.store.attempts import save
from juror.store.database import Store
from juror.store.results import last_attempt_id
from juror.store.tables.runs import AT_START, CUSTOM_RULE, Run, RunStatus, RunTask
from juror.study.design import Study
from juror.study.prepare import ConnectedRun, Prepared
from juror.study.resume import StoredRun, storable, task_digests, without_secrets
from juror.study.reuse import digest_without_skills

#: A resume may change these. A paper must say so, and ``--reuse`` must know.
_REMEMBERED = (
    *("trials", "metric", "margin", "baseline", "these_tasks"),
    *("network", "api_base", "prices"),
)


def store_study(
    store: Store, study: Study, runs: Sequence[ConnectedRun], prepared: Prepared
) -> None:
    """All at once, so that a kill leaves the whole study or none of it."""
    rows: list[SQLModel] = []
    digests = task_digests(study.suite)
    study_id = runs[0].id if len(runs) > 1 else None
    for run in runs:
        stored, settings = run.plan.stored, run.plan.settings
        row = stored.run if stored else _new_run(study, run, prepared, study_id)
        # A run that ended has shown its report, which counts as a look at its results.
        if row.status != RunStatus.UNFINISHED:
            row.looks = sorted({*row.looks, last_attempt_id(store)})
        row.status, row.repeats = RunStatus.UNFINISHED, settings.trials
        row.settings = _settings(study, settings, stored)
        variants = [
            arm.copy_to_store(store, run.id, task)
            for task, arms in prepared.skills.items()
            for arm in arms
        ]
        trust.remember_run(row, [*(stored.variants if stored else ()), *variants])
        rows += [row, *_task_rows(study, run, prepared, digests), *variants]
    save(store, rows)


def _settings(study: Study, settings: Settings, stored: StoredRun | None) -> dict[str, Any]:
    values = storable(settings, study.suite.name, study.conditions)
    if stored:
        # A setting that is newer than the run had its default there.
        first = stored.settings.model_dump(mode="json") | stored.run.first_settings
        if changed := {name: first[name] for name in _REMEMBERED if first[name] != values[name]}:
            values[AT_START] = changed
    if study.custom_rule:
        values[CUSTOM_RULE] = study.custom_rule
    return values


def _new_run(study: Study, run: ConnectedRun, prepared: Prepared, study_id: str | None) -> Run:
    agent = run.context.agent
    return Run(
        id=run.id,
        study_id=study_id,
        juror_version=__version__,
        suite=without_secrets(study.suite.name),
        suite_commit=study.suite.commit,
        agent=agent.name,
        agent_version=agent.version,
        model=agent.model,
        uses_model=not agent.scripted,
        sandbox=run.context.backend.name,
        conditions=[condition.name for condition in study.conditions],
        stopping=dict(prepared.stopping),
    )


def _task_rows(
    study: Study, run: ConnectedRun, prepared: Prepared, digests: dict[str, str | None]
) -> Iterator[RunTask]:
    for name in study.suite.broken:
        yield RunTask(run_id=run.id, task=name, refusal=prepared.refused[name])
    for task in study.suite.tasks:
        limits, image, notes = {"asked": asdict(task.limits)}, None, []
        if ready := prepared.ready[run.id].get(task.name):
            image, notes = ready.environment.image, [*ready.environment.notes, *ready.scan.notes]
            limits["applied"] = asdict(ready.environment.limits)
        if before := run.plan.stored and run.plan.stored.tasks.get(task.name):
            if before.image not in (None, image):
                notes.append(f"earlier trials ran on another build of its image, {before.image}")
            notes = list(dict.fromkeys([*before.notes, *notes]))
        yield RunTask(
            run_id=run.id,
            task=task.name,
            digest=digests[task.name],
            digest_without_skills=digest_without_skills(task),
            refusal=prepared.refused.get(task.name),
            category=task.category,
            difficulty=task.difficulty,
            tags=list(task.tags),
            query=asdict(task.query) if task.query else None,
            image=image,
            limits=limits,
            notes=notes,
        )
