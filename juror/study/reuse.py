"""``--reuse``: take the trials of an unchanged arm from an earlier run, instead of paying again."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from sqlmodel import Session, col, select

from juror.agents.base import Agent
from juror.files import exact_digest, list_entries
from juror.outcomes import BY_CODE, Outcome
from juror.settings import Settings
from juror.store.attempts import TrialKey, add_attempt, update_run
from juror.store.database import Store
from juror.store.results import last_attempt_id
from juror.store.runs import find_run
from juror.store.tables.runs import Attempt, AttemptState, Run, RunTask, SingleTest, Variant
from juror.study.resume import task_digest
from juror.tasks.model import Task

#: The settings that could change a trial, beside its task, its skills, its agent and its grader.
MUST_MATCH = {
    *(
        "seed",
        "reward",
        "pass_mark",
        "command",
        "max_steps",
        "reasoning_effort",
        "api_base",
        "subscription",
    ),
    *("sandbox", "network", "allow_env", "allow_mount", "allow_privileged", "withhold"),
}


@dataclass(frozen=True)
class ReuseCriteria:
    """What an earlier trial must match for a new run to reuse it."""

    settings: Settings
    agent: Agent
    grader: str | None
    #: By task, from ``digest_without_skills``.
    tasks: Mapping[str, str]
    #: By task and condition, the digest of the skills; ``None`` for no skills.
    arms: Mapping[tuple[str, str], str | None]


def digest_without_skills(task: Task) -> str:
    entries = list_entries(task.context) if task.context.is_dir() else []
    context = exact_digest(
        task.context, [name for name in entries if name.split("/")[0] != "skills"]
    )
    return task_digest(task, context, skills=None)


def find_reusable(store: Store, wanted: ReuseCriteria) -> dict[TrialKey, Attempt]:
    """From the latest runs first, and whatever their results. No trial serves two arms."""
    found: dict[TrialKey, Attempt] = {}
    taken: set[str | None] = set()
    conditions: dict[tuple[str, str | None], list[str]] = {}
    for (task, condition), digest in wanted.arms.items():
        conditions.setdefault((task, digest), []).append(condition)
    with store.reading() as session:
        for attempt, digest in _candidates(session, wanted):
            # A copy has the folder of its original.
            identity = attempt.artifacts
            for condition in conditions.get((attempt.task, digest), ()):
                key = (attempt.task, condition, attempt.repeat)
                if key not in found and identity not in taken:
                    found[key] = attempt
                    taken.add(identity)
    return found


def copy_trials(store: Store, run_id: str, wanted: ReuseCriteria) -> None:
    """Earlier reports on these trials become looks of the new run, so that top-ups count."""
    found = sorted(find_reusable(store, wanted).items(), key=lambda each: each[1].id or 0)
    sources = {old.run_id for _, old in found}
    earlier = sorted({look for source in sources for look in find_run(store, source).looks})
    looks = []
    # Each group is the trials that were stored between two of the earlier looks.
    for _, group in groupby(found, lambda each: bisect_left(earlier, each[1].id or 0)):
        for (task, condition, _), old in group:
            set_size = sum(each == task for each, _ in wanted.arms)
            _copy(store, old, run_id, condition, set_size)
        looks.append(last_attempt_id(store))
    update_run(store, run_id, looks=looks)


def _copy(store: Store, old: Attempt, run_id: str, condition: str, set_size: int) -> None:
    with store.reading() as session:
        query = select(SingleTest).filter_by(attempt_id=old.id).order_by(col(SingleTest.id))
        tests = [SingleTest(**each.model_dump(exclude={"id"})) for each in session.exec(query)]
    new: dict[str, Any] = {
        "run_id": run_id,
        "condition": condition,
        "number": 1,
        "state": AttemptState.HELD,
        "reused_from": old.reused_from or old.run_id,
    }
    add_attempt(store, Attempt(**old.model_dump(exclude={"id"}) | new), tests, set_size, None)


def _comparable(settings: Mapping[str, Any], model: str | None) -> list[object]:
    """The values that must match, with the model's price: a copy keeps the cost that it had."""
    name = model and model.rpartition("/")[2]
    prices = [p for key, p in settings.get("prices", {}).items() if key.rpartition("/")[2] == name]
    return [*(settings.get(each) for each in sorted(MUST_MATCH)), prices]


def _candidates(session: Session, wanted: ReuseCriteria) -> Iterator[tuple[Attempt, str | None]]:
    """Each with the digest of its skills."""
    agent = wanted.agent
    settings = _comparable(wanted.settings.model_dump(mode="json"), agent.model)
    runs = select(Run).filter_by(
        origin="run", agent=agent.name, agent_version=agent.version, model=agent.model
    )
    for run in session.exec(runs.order_by(col(Run.created_at).desc())).all():
        if any(_comparable(s, run.model) != settings for s in (run.first_settings, run.settings)):
            continue
        tasks = session.exec(select(RunTask).filter_by(run_id=run.id))
        same = {t.task for t in tasks if t.digest_without_skills == wanted.tasks.get(t.task, "")}
        variants = session.exec(select(Variant).filter_by(run_id=run.id))
        digests = {(each.task, each.condition): each.digest for each in variants}
        attempts = select(Attempt).filter_by(run_id=run.id, state=AttemptState.FINAL)
        for each in session.exec(attempts.order_by(col(Attempt.id))):
            graded_alike = each.graded_by in (None, BY_CODE, wanted.grader)
            usable = each.outcome != Outcome.ERROR and each.repeat <= wanted.settings.trials
            if each.task in same and graded_alike and usable:
                yield each, digests.get((each.task, each.condition))
