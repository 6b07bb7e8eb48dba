"""Take up a stored run again, but only as the same study."""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from juror.agents.base import Agent
from juror.errors import JurorError
from juror.files import exact_digest, read_text
from juror.models.base import ModelClient
from juror.settings import Settings
from juror.store.attempts import History, history, stored_tasks, stored_variants
from juror.store.database import Store
from juror.store.runs import find_run
from juror.store.tables.runs import Run, RunTask, Variant
from juror.study.conditions import Condition
from juror.tasks.model import Task
from juror.tasks.suites import Suite

#: Settings that make the study what it is. Tasks and conditions are compared by content.
_FIXED = (
    *("agent", "agent_version", "command", "max_steps", "model", "reasoning_effort"),
    *("preset", "rewriter", "sandbox", "seed", "default_image", "until_decided", "withhold"),
)
#: A sequential rule is valid only for the design that it was set up for.
_FIXED_BY_RULE = ("trials", "baseline", "margin", "these_tasks")
#: A run stops to ask for these, so each may be given later, but not changed.
_FIXED_ONCE_GIVEN = ("reward", "pass_mark")
#: Given anew each time, so that a database cannot grant anything, and the same each time.
_CONSENT = ("allow_env", "allow_mount", "allow_privileged")
#: Only a flag changes these: what juror.toml says was there for the run's own flags to outrank.
_BY_FLAG_ONLY = {
    *("tasks", "task", "conditions", "trials", "budget", "judge", "api_base", "judge_api_base"),
    *("baseline", "margin", "these_tasks", "network", "reward", "pass_mark"),
}
_NOT_STORED = {"db", "cache_dir"}


@dataclass(frozen=True)
class StoredRun:
    store: Store
    run: Run
    tasks: dict[str, RunTask]
    variants: list[Variant]
    history: History

    @classmethod
    def find(cls, settings: Settings, run_id: str | None) -> "StoredRun":
        store = Store(settings.db)
        run = find_run(store, run_id)
        if run.origin != "run":
            raise JurorError(
                f"run {run.id} was imported, so it cannot resume. Name one with --run."
            )
        return cls(
            store,
            run,
            stored_tasks(store, run.id),
            stored_variants(store, run.id),
            history(store, run.id),
        )

    def settings(self, given: Settings, flags: Collection[str]) -> Settings:
        """The run's own settings, under those that the user gives now."""
        ignored = _BY_FLAG_ONLY.difference(flags)
        now = given.model_dump(include=(given.model_fields_set - ignored) | {*_CONSENT})
        before = Settings.model_validate(self.run.settings)
        merged = Settings.model_validate({**self.run.settings, **now})
        fixed = [*_FIXED, *_CONSENT, *(_FIXED_BY_RULE if before.until_decided else ())]
        fixed += [name for name in _FIXED_ONCE_GIVEN if getattr(before, name) is not None]
        changes = [
            f"{name} was {getattr(before, name)!r} and is now {getattr(merged, name)!r}"
            for name in fixed
            if getattr(before, name) != getattr(merged, name)
        ]
        if merged.trials < before.trials:
            changes.append(f"trials was {before.trials}, and can only grow")
        self._refuse(changes)
        return merged

    def check(
        self,
        digests: Mapping[str, str | None],
        conditions: Sequence[Condition],
        agent: Agent,
        grader: ModelClient | None,
    ) -> None:
        """Refuse if a task, a skill or the agent is no longer what the stored trials had."""
        run = self.run
        changes = [
            f"the task {name} {'changed' if name in digests else 'is gone'}"
            for name, task in self.tasks.items()
            if task.digest and digests.get(name) != task.digest
        ]
        changes += [f"the task {name} is new" for name in digests if name not in self.tasks]
        if sorted(c.name for c in conditions) != sorted(run.conditions):
            changes.append(f"the conditions were {','.join(run.conditions)}")
        own = {c.name: exact_digest(c.skills) for c in conditions if c.skills}
        for variant in self.variants:
            if own.get(variant.condition, variant.digest) != variant.digest:
                changes.append(f"the skills of '{variant.condition}' changed")
        for path, digest in {(v.path, v.digest) for v in self.variants}:
            copy = self.store.locate(path) if path else None
            if copy and (not copy.is_dir() or exact_digest(copy) != digest):
                changes.append(f"the run's copy of its skills, {copy}, changed")
        if agent.version != run.agent_version:
            changes.append(f"{agent.name} was {run.agent_version} and is now {agent.version}")
        if grader and (others := self.history.graders - {grader.name}):
            changes.append(f"its evals were graded by {', '.join(sorted(others))}")
        self._refuse(changes)

    def _refuse(self, changes: list[str]) -> None:
        if changes:
            listed = "; ".join(list(dict.fromkeys(changes))[:5])
            raise JurorError(
                f"run {self.run.id} cannot resume: {listed}. Undo that, or start a new run."
            )


def task_digests(suite: Suite) -> dict[str, str | None]:
    return {**dict.fromkeys(suite.broken), **{task.name: _digest(task) for task in suite.tasks}}


def _digest(task: Task) -> str:
    """Fingerprint all that a trial takes from a task, wherever the task lies."""
    folders = [task.context, task.tests.folder, task.solution and task.solution.folder, task.skills]
    parts: list[object] = [exact_digest(f) if f and f.is_dir() else None for f in folders]
    settings = [task.path / name for name in ("task.toml", "task.md")]
    parts += [read_text(path) for path in settings if path.is_file()]
    parts += [task.instruction, task.expectations, task.expected_output]
    return "sha256:" + hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def storable(settings: Settings, suite: str, conditions: Sequence[Condition]) -> dict[str, Any]:
    """The settings in a form that repeats the run from any folder, and that holds no password."""
    values = settings.model_dump(mode="json", exclude=_NOT_STORED)
    values |= {"tasks": suite, "conditions": [condition.spec for condition in conditions]}
    for name in ("tasks", "api_base", "judge_api_base", "skillsbench_url"):
        values[name] = values[name] and without_secrets(values[name])
    return values


def without_secrets(address: str) -> str:
    if not address.startswith(("http://", "https://")):
        return address
    parts = urlsplit(address)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
