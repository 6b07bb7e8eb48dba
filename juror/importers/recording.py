"""Store one batch of trials, with its run, tasks and skills."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from juror import __version__
from juror.errors import JurorError
from juror.files import folder_digest
from juror.importers.merging import RunAttempts
from juror.importers.model import FoundTrial, RunChange, family
from juror.importers.placement import default_run, earlier_forms, joined, named_run
from juror.importers.skills import skill_folders
from juror.importers.staging import Intake, fullness
from juror.outcomes import ErrorKind
from juror.store.bundles import keep
from juror.store.database import Store
from juror.store.imports import ImportSession
from juror.store.runs import new_run_id
from juror.store.tables.runs import Attempt, Run, RunStatus, RunTask, Variant

_WITHOUT_MODEL = ("oracle", "nop", "reader")


class BatchWriter:
    def __init__(self, store: Store, session: ImportSession, intake: Intake) -> None:
        self._store, self._session, self._intake = store, session, intake
        self._summary = intake.summary
        self._digest = cache(folder_digest)
        self._runs: list[Run] = []
        self._artifacts: list[str] = []
        self._variants: list[tuple[Variant, Path]] = []

    def record(self, batch: Sequence[FoundTrial]) -> None:
        run, change = self._open_run(batch)
        stored = self._session.attempts(run.id)
        attempts = RunAttempts(change, stored, self._pass_mark(run, stored))
        agreeing = batch
        if batch[0].origin == "table":
            attempts.mirror(batch, earlier_forms(stored, batch))
        else:
            agreeing = self._adopt_names(batch, stored)
            attempts.merge(batch, self._is_fuller)
        self._describe(run, [found for _, found in attempts.new], attempts.results)
        self._add_tasks(run, batch)
        self._add_skills(attempts, agreeing)
        self._session.add(attempt for attempt, _ in attempts.new)
        if change.skills_changed:
            self._session.outdate_analysis(run.id)
        self._artifacts += [a.artifacts for a, _ in attempts.new if a.artifacts]
        counts = Counter(result.condition for result in attempts.results)
        errors = Counter(result.condition for result in attempts.results if result.reward is None)
        change.trials = {condition: counts[condition] for condition in run.conditions}
        change.errors = {condition: errors[condition] for condition in run.conditions}
        change.trajectories = sum(bool(result.artifacts) for result in attempts.results)
        change.unmatched = _unmatched(attempts.results, len(run.conditions))

    def copy_files(self) -> None:
        """The last step before the commit, when nothing is left to refuse."""
        for artifacts in self._artifacts:
            self._intake.deliver(artifacts, self._store.folder)
        kept = cache(lambda folder: keep(self._store, folder))
        for variant, folder in self._variants:
            variant.digest, variant.path = kept(folder)

    def _open_run(self, batch: Sequence[FoundTrial]) -> tuple[Run, RunChange]:
        wanted = self._intake.options.run
        if wanted:
            known = named_run(self._session, wanted)
        else:
            known = default_run(self._session, batch, self._summary)
        run = known or Run(
            id=wanted or new_run_id(),
            origin="import",
            status=RunStatus.COMPLETE,
            juror_version=__version__,
            suite=batch[0].suite,
        )
        self._session.add([run])
        self._group(run)
        change = next((c for c in self._summary.runs if c.run_id == run.id), None)
        if change is None:
            self._summary.runs.append(change := RunChange(run.id, new=known is None))
        return run, change

    def _group(self, run: Run) -> None:
        """Link the runs that this import is split into, and those already linked to them."""
        self._runs.append(run)
        if len({each.id for each in self._runs}) > 1:
            groups = {each.study_id or each.id for each in self._runs}
            for each in self._session.imported_runs():
                if (each.study_id or each.id) in groups:
                    each.study_id = min(groups)

    def _pass_mark(self, run: Run, stored: Sequence[Attempt]) -> float | None:
        """A run has one pass mark, which is set with its first rewards."""
        given: float | None = self._intake.options.pass_mark
        earlier: float | None = run.settings.get("pass_mark")
        if given is None:
            return earlier
        in_force = 1 if earlier is None else earlier
        if given != in_force and any(attempt.reward is not None for attempt in stored):
            raise JurorError(
                f"--pass-mark: these trials belong in run {run.id}, whose pass mark is "
                f"{in_force:g}. To use {given:g}, import them with --run NEW_NAME."
            )
        run.settings = run.settings | {"pass_mark": given}
        return given

    def _adopt_names(
        self, batch: Sequence[FoundTrial], stored: Sequence[Attempt]
    ) -> list[FoundTrial]:
        """A trial keeps the names that it came in under, and passes them on to its job.

        Returns the trials that the user does not now take for another condition.
        """
        by_key = {attempt.import_key: attempt for attempt in stored}
        jobs = {family(attempt.import_key): attempt.condition for attempt in stored}
        agreeing = []
        for trial in batch:
            known = by_key.get(trial.key)
            if known and trial.stated and trial.condition != known.condition:
                self._summary.warn(
                    f"trials of '{trial.condition}' are already in run {known.run_id} as "
                    f"'{known.condition}', and stay so. To rename them, use --run NEW_NAME."
                )
            else:
                agreeing.append(trial)
            if known:
                trial.task, trial.condition = known.task, known.condition
            elif not trial.stated and trial.origin == "harbor":
                trial.condition = jobs.get(family(trial.key), trial.condition)
        return agreeing

    def _is_fuller(self, found: FoundTrial, stored: Attempt) -> bool:
        """A copy that is damaged or cut short never takes the place of a good one."""
        # The task's scripts may have shown a verifier's fault that its output alone does not.
        if stored.error_kind == ErrorKind.VERIFIER_INSTALL and found.verifier_in_doubt:
            return False
        new = fullness(found.result, self._intake.scratch)
        return new >= fullness(stored, self._store.folder)

    def _describe(self, run: Run, new: Sequence[FoundTrial], results: Sequence[Attempt]) -> None:
        counts = Counter((result.task, result.condition) for result in results)
        present = dict.fromkeys(condition for _, condition in counts)
        order = dict.fromkeys([*run.conditions, *present])
        run.conditions = [condition for condition in order if condition in present]
        run.repeats = max(counts.values(), default=None)
        run.agent = joined([run.agent, *(trial.agent for trial in new)])
        run.agent_version = joined([run.agent_version, *(trial.agent_version for trial in new)])
        run.model = joined([run.model, *(trial.model for trial in new)])
        scripted = run.agent and set(run.agent.split(" + ")) <= set(_WITHOUT_MODEL)
        run.uses_model = False if scripted else True if run.model else None
        for names in (run.agent, run.model):
            if new and names and " + " in names:
                self._summary.warn(f"run {run.id} mixes {names}, which also affects its deltas.")

    def _add_tasks(self, run: Run, batch: Sequence[FoundTrial]) -> None:
        tasks = {task.task: task for task in self._session.tasks(run.id)}
        for trial in batch:
            if (task := tasks.get(trial.task)) is None:
                task = tasks[trial.task] = RunTask(run_id=run.id, task=trial.task)
            if trial.task_digest and not task.digest:
                task.digest = trial.task_digest
            if trial.category or trial.difficulty or trial.tags:
                task.category = trial.category or task.category
                task.difficulty = trial.difficulty or task.difficulty
                task.tags = list(trial.tags) or task.tags
        self._session.add(tasks.values())

    def _add_skills(self, attempts: RunAttempts, batch: Sequence[FoundTrial]) -> None:
        run_id, given = attempts.change.run_id, self._intake.options.skills
        variants = {(v.task, v.condition): v for v in self._session.variants(run_id)}
        keys = {trial.key for trial in batch}
        others = {(r.task, r.condition) for r in attempts.results if r.import_key not in keys}
        for trial, folder in skill_folders(batch, self._intake):
            cell = (trial.task, trial.condition)
            variant = variants.get(cell)
            if variant and not given:
                continue
            digest = self._digest(folder)
            if variant and variant.digest == digest:
                continue
            if variant and cell in others:
                raise JurorError(
                    f"{given}: run {run_id} has trials of {trial.task} in '{trial.condition}' with "
                    "other skills. Give these trials their own name with --condition."
                )
            if variant is None:
                variant = variants[cell] = Variant(run_id=run_id, task=cell[0], condition=cell[1])
            variant.digest = digest
            self._variants.append((variant, folder))
            attempts.change.skills_changed = True
        self._session.add(variants.values())


def _unmatched(results: Sequence[Attempt], conditions: int) -> int:
    """The trials that have no partner in any other condition."""
    matched = all(result.matched for result in results)
    places = [(result.task, result.repeat if matched else 0) for result in results]
    arms = Counter(
        place for place, _ in set(zip(places, (r.condition for r in results), strict=True))
    )
    return sum(arms[place] == 1 for place in places) if conditions > 1 else 0
