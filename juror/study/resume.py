"""Take up a stored run again, but only as the same study."""

import hashlib
import json
import re
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from juror.agents.base import Agent
from juror.errors import JurorError, explain
from juror.files import exact_digest, read_text
from juror.models.base import ModelClient
from juror.settings import Settings
from juror.skills.private import private_paths
from juror.store import trust
from juror.store.attempts import History, history, stored_tasks, stored_variants
from juror.store.database import Store
from juror.store.runs import find_run
from juror.store.tables.runs import Run, RunTask, Variant
from juror.study.arms import build_arms
from juror.study.conditions import Condition, parse_conditions
from juror.tasks.evals import evals_file, skill_of
from juror.tasks.model import Task
from juror.tasks.snapshots import is_skill
from juror.tasks.suites import Suite, resolve_suite

#: Settings that make the study what it is. Tasks and conditions are compared by content.
_FIXED = (
    *("agent", "agent_version", "command", "max_steps", "model", "reasoning_effort"),
    *("preset", "rewriter", "sandbox", "seed", "default_image", "until_decided", "withhold"),
)
#: A sequential rule is valid only for the design that it was set up for.
_FIXED_BY_RULE = ("trials", "baseline", "margin", "these_tasks")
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
        if not re.fullmatch(r"[\w-]+", run.id):  # It names a folder and labels containers.
            raise JurorError(f"{store.path}: {run.id!r} is not an id that juror gives a run.")
        return cls(
            store,
            run,
            stored_tasks(store, run.id),
            stored_variants(store, run.id),
            history(store, run.id),
        )

    def settings(self, given: Settings, flags: Collection[str]) -> Settings:
        """The run's own settings, under those that the user gives now."""
        stored = {key: value for key, value in self.run.settings.items() if key not in _NOT_STORED}
        try:
            before = Settings.model_validate(stored)
        except ValidationError as error:
            raise JurorError(f"run {self.run.id}: stored settings: {explain(error)}.") from error
        own = trust.is_own(self.store, self.run)
        from_user = (given.model_fields_set - _BY_FLAG_ONLY.difference(flags)) | {*_CONSENT}
        if not own:
            from_user |= self._require_choices(before, given)
        merged = Settings.model_validate(stored | given.model_dump(include=from_user))
        fixed = [*_FIXED, *_CONSENT, *(_FIXED_BY_RULE if before.until_decided else ())]
        # A run that cannot score a trial stops to ask for these, and a wrong answer can be mended.
        if not self.history.unscored:
            fixed += ["reward"] if before.pass_mark is None else ["reward", "pass_mark"]
        changes = [
            f"{name} was {getattr(before, name)!r} and is now {getattr(merged, name)!r}"
            for name in fixed
            if getattr(before, name) != getattr(merged, name)
        ]
        if merged.trials < before.trials:
            changes.append(f"trials was {before.trials}, and can only grow")
        self._refuse(changes)
        if not own and merged.sandbox == "local":
            self._require_shipped_skills(merged)
        return merged

    def _require_choices(self, stored: Settings, given: Settings) -> set[str]:
        """The settings that the user must give for another's run. Refuses if one is missing."""
        names = [name for name in trust.needing_choice(stored) if name not in _CONSENT]
        missing = [
            f"\n  {trust.how_to_choose(name, getattr(stored, name))}"
            for name in names
            if name not in given.model_fields_set and getattr(stored, name) != getattr(given, name)
        ]
        if missing:
            raise JurorError(
                f"run {self.run.id} is not recorded as yours on this machine, or was edited since. "
                "These stored settings decide who gets your key, what runs here and which files "
                f"are read or written. If you trust them, give them yourself:{''.join(missing)}"
            )
        return set(names)

    def _require_shipped_skills(self, settings: Settings) -> None:
        """The local sandbox would run the stored skills' scripts on this machine."""
        conditions = parse_conditions(settings)
        with tempfile.TemporaryDirectory() as scratch:
            anew = settings.model_copy(update={"variants_dir": Path(scratch), "tasks": "examples"})
            shipped = {
                arm.digest
                for task in resolve_suite(anew).tasks
                for arm in build_arms(task, conditions, anew, None)
            }
        if any(variant.path and variant.digest not in shipped for variant in self.variants):
            raise JurorError(
                f"run {self.run.id} cannot resume: it is not recorded as yours, and the local "
                "sandbox would run stored skills that this juror does not ship. Start a new run."
            )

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

    def require_no_private_files(self, suite: Suite, conditions: Sequence[Condition]) -> None:
        """Earlier releases installed them. The other trials must neither get them nor differ."""
        evals = evals_file(Path(suite.name))
        by_task = {task.name: skill_of(evals) if evals else task.skills for task in suite.tasks}
        by_condition = {c.name: Path(c.origin) for c in conditions if c.origin}
        private_in = cache(private_paths)
        for variant in self.variants:
            source = by_condition.get(variant.condition) or by_task.get(variant.task)
            if not (variant.path and source and source.is_dir()):
                continue
            copy = self.store.locate(variant.path)
            # A copy is always a folder of skills.
            folders = list(copy.glob("*")) if is_skill(source) else [copy]
            for held in (folder / name for folder in folders for name in private_in(source)):
                if held.exists():
                    raise JurorError(
                        f"run {self.run.id} cannot resume: its trials were given {held}, and juror "
                        "leaves git-ignored files and .env* out of skills. Its results can still "
                        "be read. Start a new run."
                    )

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
