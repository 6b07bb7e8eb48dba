"""Go on with a stored study, or repeat it, without silently making it another study."""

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
from juror.outcomes import BY_CODE
from juror.settings import CROSSED, OnResume, Settings, settings_that
from juror.skills.private import private_paths
from juror.store import trust
from juror.store.attempts import History, history, stored_tasks, stored_variants
from juror.store.database import Store
from juror.store.results import list_siblings
from juror.store.runs import find_run
from juror.store.tables.runs import AT_START, CUSTOM_RULE, Run, RunTask, Variant
from juror.study.arms import build_skills
from juror.study.conditions import Condition, parse_conditions
from juror.study.versions import OwnSkills
from juror.tasks.evals.find import find_evals, is_skill
from juror.tasks.model import Task
from juror.tasks.suites import Suite, resolve_suite

_NOT_STORED = set(settings_that(OnResume.NOT_STORED))
_CONSENT = settings_that(OnResume.CONSENT)
_BY_FLAG = set(
    settings_that(OnResume.BY_FLAG, OnResume.BY_FLAG_UNLESS_SEQUENTIAL, OnResume.WHILE_UNSCORED)
)


@dataclass(frozen=True)
class StoredStudy:
    #: The oldest first.
    runs: tuple["StoredRun", ...]

    @classmethod
    def find(cls, settings: Settings, run_id: str | None) -> "StoredStudy":
        store = Store(settings.db)
        named = find_run(store, run_id)
        runs = sorted([named, *list_siblings(store, named)], key=lambda run: run.created_at)
        return cls(tuple(StoredRun.read(store, run) for run in runs))

    def settings_to_resume(
        self, given: Sequence[Settings], flags: Collection[str]
    ) -> list[Settings]:
        """Each run's own settings, under those that the user gives now."""
        unscored = any(run.history.unscored for run in self.runs)
        if len(given) == len(self.runs) == 1:
            return [self.runs[0].settings_to_resume(given[0], flags, unscored=unscored)]
        named = [name for name in CROSSED if name in given[0].model_fields_set]
        for name in CROSSED:
            before, now = self._all(name), _distinct(given, name)
            if name in named and set(before) != set(now):
                self.runs[0].refuse_if_changed(
                    [f"{name} was {','.join(before)} and is now {','.join(now)}"]
                )
        self._require_user_choices(given)
        own = ({name: getattr(run.settings, name) for name in named} for run in self.runs)
        return [
            run.settings_to_resume(given[0].model_copy(update=values), flags, unscored=unscored)
            for run, values in zip(self.runs, own, strict=True)
        ]

    def values_to_repeat(
        self, given: Sequence[Settings], flags: Collection[str]
    ) -> dict[str, object]:
        """The stored settings that a repetition takes over. Consent is never among them."""
        chosen = self._require_user_choices(given)
        local = given[0].model_fields_set.intersection(settings_that(OnResume.FREE))
        values = self.runs[0].settings.model_dump()
        values |= {name: self._all(name) or None for name in CROSSED}
        new_providers = _providers(_distinct(given, "model")) - _providers(self._all("model"))
        graders = self.runs[0].history.graders - {BY_CODE}
        judge_named = values["judge"] or "judge" in flags
        if "model" in flags and graders and not judge_named and self.runs[0].is_own:
            # A new model would grade its own work, and the two runs could not be compared.
            values["judge"] = tuple(graders)
            address = values["judge_api_base"] or values["api_base"] or given[0].judge_api_base
            values["judge_api_base"] = address
            if given[0].api_base and not address:
                raise JurorError(
                    f"--like: {', '.join(graders)} graded that run, and its calls would now go to "
                    "--api-base. Give --judge, or the grader's address as JUROR_JUDGE_API_BASE."
                )
        if "model" in flags and new_providers:
            del values["api_base"]  # That server must not be sent another provider's key.
        if "agent" in flags:
            del values["agent_path"], values["agent_version"]
        dropped = {*_NOT_STORED, *_CONSENT, *chosen, *local}
        return {name: value for name, value in values.items() if name not in dropped}

    def _all(self, name: str) -> list[str]:
        return _distinct([run.settings for run in self.runs], name)

    def _require_user_choices(self, given: Sequence[Settings]) -> set[str]:
        shown = {name: tuple(self._all(name)) for name in CROSSED}
        foreign = (run for run in self.runs if not run.is_own)
        return {name for run in foreign for name in run.require_user_choices(given[0], shown)}


@dataclass(frozen=True)
class StoredRun:
    store: Store
    run: Run
    settings: Settings
    tasks: dict[str, RunTask]
    variants: list[Variant]
    history: History
    #: Whether this user chose its settings, so that they can be trusted.
    is_own: bool

    @classmethod
    def read(cls, store: Store, run: Run) -> "StoredRun":
        if run.origin != "run":
            raise JurorError(
                f"run {run.id} was imported, so it cannot resume or be repeated. "
                "Name one that juror ran."
            )
        if not re.fullmatch(r"[\w-]+", run.id):  # It names a folder and labels containers.
            raise JurorError(f"{store.path}: {run.id!r} is not an id that juror gives a run.")
        others = {*_NOT_STORED, CUSTOM_RULE, AT_START}
        stored = {key: value for key, value in run.settings.items() if key not in others}
        try:
            settings = Settings.model_validate(stored)
        except ValidationError as error:
            raise JurorError(f"run {run.id}: stored settings: {explain(error)}.") from error
        tasks, variants = stored_tasks(store, run.id), stored_variants(store, run.id)
        is_own = trust.is_own(store, run)
        return cls(store, run, settings, tasks, variants, history(store, run.id), is_own)

    def settings_to_resume(
        self, given: Settings, flags: Collection[str], *, unscored: bool
    ) -> Settings:
        """``unscored`` says that the study stopped to ask how to score a trial."""
        before = self.settings
        from_user = (given.model_fields_set - _BY_FLAG.difference(flags)) | {*_CONSENT}
        if not self.is_own:
            from_user |= self.require_user_choices(given, {})
        stored = before.model_dump(exclude=_NOT_STORED)
        merged = Settings.model_validate(stored | given.model_dump(include=from_user))
        fixed = settings_that(OnResume.FIXED, OnResume.CONSENT)
        if before.until_decided:
            fixed += settings_that(OnResume.BY_FLAG_UNLESS_SEQUENTIAL)
        if not unscored:
            # A run without a pass mark may still be given one.
            scoring = settings_that(OnResume.WHILE_UNSCORED)
            fixed += [name for name in scoring if name != "pass_mark" or before.pass_mark]
        changes = [
            f"{name} was {getattr(before, name)!r} and is now {getattr(merged, name)!r}"
            for name in fixed
            if getattr(before, name) != getattr(merged, name)
        ]
        if merged.trials < before.trials:
            changes.append(f"trials was {before.trials}, and can only grow")
        self.refuse_if_changed(changes)
        if not self.is_own and merged.sandbox == "local":
            self._require_shipped_skills(merged)
        return merged

    def require_user_choices(self, given: Settings, shown: Mapping[str, object]) -> set[str]:
        """The settings that the user must give for another's run. Refuses if one is missing.

        ``shown`` has the values to suggest where they are not this run's alone.
        """
        stored = self.settings
        names = [name for name in trust.needing_choice(stored) if name not in _CONSENT]
        names = [name for name in names if name not in _NOT_STORED]
        missing = [
            f"\n  {trust.how_to_choose(name, shown.get(name, getattr(stored, name)))}"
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
                for arm in build_skills(task, conditions, anew, None)
            }
        if any(variant.path and variant.digest not in shipped for variant in self.variants):
            raise JurorError(
                f"run {self.run.id} cannot resume: it is not recorded as yours, and the local "
                "sandbox would run stored skills that this juror does not ship. Start a new run."
            )

    def changed_inputs(
        self, suite: Suite, conditions: Sequence[Condition], *, only_shared: bool = False
    ) -> list[str]:
        """How the tasks and the user's own skills differ from those that this run had.

        With ``only_shared``, a task or a condition that was added or dropped is no change.
        """
        digests = task_digests(suite)
        had = {name: task.digest for name, task in self.tasks.items() if task.digest}
        changes = [f"the task {n} changed" for n in had if digests.get(n, had[n]) != had[n]]
        if not only_shared:
            changes += [f"the task {name} is gone" for name in had if name not in digests]
            changes += [f"the task {name} is new" for name in digests if name not in self.tasks]
            if sorted(c.name for c in conditions) != sorted(self.run.conditions):
                changes.append(f"the conditions were {','.join(self.run.conditions)}")
        own = {c.name: c for c in conditions if isinstance(c.skills, OwnSkills)}
        digest_of = cache(lambda folder: folder and exact_digest(folder))
        changes += [
            f"the skills of '{each.condition}' changed"
            for each in self.variants
            if each.condition in own
            and each.task in digests
            and digest_of(own[each.condition].own_folder(each.task)) != each.digest
        ]
        return list(dict.fromkeys(changes))

    def changed_rule(self, custom_rule: str | None) -> list[str]:
        before = self.run.settings.get(CUSTOM_RULE, "juror's own")
        now = custom_rule or "juror's own"
        change = f"the rule that picks its trials was {before} and is now {now}"
        return [change] if before != now else []

    def require_unchanged(
        self,
        suite: Suite,
        conditions: Sequence[Condition],
        custom_rule: str | None,
        agent: Agent,
        grader: ModelClient | None,
    ) -> None:
        """Refuse if a task, a skill, the rule or the agent is not what the stored trials had."""
        self._require_no_private_files(suite, conditions)
        run, changes = self.run, self.changed_inputs(suite, conditions)
        changes += self.changed_rule(custom_rule)
        for path, digest in {(v.path, v.digest) for v in self.variants}:
            copy = self.store.locate(path) if path else None
            if copy and (not copy.is_dir() or exact_digest(copy) != digest):
                changes.append(f"the run's copy of its skills, {copy}, changed")
        if agent.version != run.agent_version:
            changes.append(f"{agent.name} was {run.agent_version} and is now {agent.version}")
        if grader and (others := self.history.graders - {grader.name, BY_CODE}):
            changes.append(f"its evals were graded by {', '.join(sorted(others))}")
        self.refuse_if_changed(changes)

    def _require_no_private_files(self, suite: Suite, conditions: Sequence[Condition]) -> None:
        """Refuse a run whose stored skills hold private files, which no new trial may be given."""
        evals = find_evals(Path(suite.name))
        by_task = {task.name: evals.home if evals else task.skills for task in suite.tasks}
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

    def refuse_if_changed(self, changes: list[str]) -> None:
        if changes:
            listed = "; ".join(list(dict.fromkeys(changes))[:5])
            raise JurorError(
                f"run {self.run.id} cannot resume: {listed}. Undo that, or start a new run."
            )


def _distinct(settings: Sequence[Settings], name: str) -> list[str]:
    return list(dict.fromkeys(filter(None, (getattr(each, name) for each in settings))))


def _providers(models: Sequence[str]) -> set[str]:
    return {model.partition("/")[0].lower() if "/" in model else "" for model in models}


def task_digests(suite: Suite) -> dict[str, str | None]:
    return {**dict.fromkeys(suite.broken), **{task.name: _digest(task) for task in suite.tasks}}


def _digest(task: Task) -> str:
    return task_digest(task, _folder_digest(task.context), _folder_digest(task.skills))


def _folder_digest(folder: Path | None) -> str | None:
    return exact_digest(folder) if folder and folder.is_dir() else None


def task_digest(task: Task, context: str | None, skills: str | None) -> str:
    """Fingerprint all that a trial takes from a task, given the digests of two of its folders."""
    scripts = [task.tests.folder, task.solution.folder if task.solution else None]
    parts: list[object] = [context, *map(_folder_digest, scripts), skills]
    settings = [task.path / name for name in ("task.toml", "task.md")]
    parts += [read_text(path) for path in settings if path.is_file()]
    parts += [task.instruction, [each.text for each in task.expectations], task.expected_output]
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
