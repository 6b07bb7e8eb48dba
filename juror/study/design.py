"""What a study is, and how one comes from the user's settings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from juror.agents.registry import can_use_its_model, uses_model
from juror.errors import JurorError
from juror.report.comparisons import check_baseline
from juror.settings import Settings, load_run_settings
from juror.skills.find import find_skills
from juror.study.ablation import Ablation, parts_by_task
from juror.study.allocate import Grid, Rule, RunProgress
from juror.study.changed import narrow_to_changed
from juror.study.conditions import Condition, parse_conditions
from juror.study.resume import StoredRun, StoredStudy
from juror.study.until_decided import UntilDecided
from juror.study.versions import OwnSkills
from juror.tasks.suites import Suite, resolve_suite


@dataclass(frozen=True)
class PlannedRun:
    """One agent with one model. It gets the study's tasks under all its conditions."""

    settings: Settings
    #: The run to go on with, on a resume.
    stored: StoredRun | None = None


@dataclass(frozen=True)
class Study:
    """All that says what to run. Making one builds, stores and spends nothing."""

    runs: tuple[PlannedRun, ...]
    suite: Suite
    conditions: tuple[Condition, ...]
    #: Makes the rule that picks a run's next matched set.
    rule: Callable[[RunProgress], Rule]
    #: What the user should know before it starts.
    notes: tuple[str, ...] = ()

    @property
    def settings(self) -> Settings:
        """Those of the first run. The others differ only in agent and model."""
        return self.runs[0].settings

    @property
    def custom_rule(self) -> str | None:
        """The rule's name, if it is not one that the settings choose."""
        if self.rule in (Grid, UntilDecided, Ablation):
            return None
        return getattr(self.rule, "__name__", type(self.rule).__name__)


def new_study(flags: Mapping[str, object], overrides: Mapping[str, object] | None = None) -> Study:
    """``overrides`` has values that outrank the variables and ``juror.toml``, but not the flags."""
    runs, notes = _choose_runs(load_run_settings(flags, overrides))
    return _design(runs, None, notes)


def resumed_study(flags: Mapping[str, object], run_id: str | None) -> Study:
    """The study that a stored run belongs to, by default the latest run."""
    if name := next(filter(flags.get, ("like", "changed", "reuse")), None):
        raise JurorError(f"--{name} is for a new run, and --resume finishes one. Drop one of them.")
    flags = {name: value for name, value in flags.items() if name != "like"}
    given = load_run_settings(flags)
    stored = StoredStudy.find(given[0], run_id)
    settings = stored.settings_to_resume(given, _given(flags))
    runs = [PlannedRun(*each) for each in zip(settings, stored.runs, strict=True)]
    return _design(runs, stored.runs[0].run.suite_commit, [])


def repeated_study(flags: Mapping[str, object], run_id: str) -> Study:
    """A new study like a stored one, but for what the flags change."""
    given = load_run_settings(flags)
    stored, flagged = StoredStudy.find(given[0], run_id), _given(flags)
    runs, notes = _choose_runs(load_run_settings(flags, stored.values_to_repeat(given, flagged)))
    original = stored.runs[0]
    study = _design(runs, None if "tasks" in flagged else original.run.suite_commit, notes)
    chosen_anew = bool(flagged & {"tasks", "task", "conditions"})
    changes = original.changed_inputs(study.suite, study.conditions, only_shared=chosen_anew)
    changes += original.changed_rule(None)
    notes = [f"this is not quite like run {run_id}: {change}" for change in changes]
    return replace(study, notes=(*study.notes, *notes))


def _given(flags: Mapping[str, object]) -> set[str]:
    return {name for name, value in flags.items() if value is not None}


def _design(runs: Sequence[PlannedRun], commit: str | None, notes: Sequence[str]) -> Study:
    if runs[0].settings.changed and not runs[0].stored:
        narrowed, untested = narrow_to_changed(runs[0].settings)
        runs, notes = _updated(runs, narrowed), [*notes, *untested]
    settings = runs[0].settings
    if settings.reuse and settings.until_decided:
        raise JurorError("--until-decided needs fresh trials in every arm. Drop it, or --reuse.")
    conditions = parse_conditions(settings)
    check_baseline(settings.baseline, [each.name for each in conditions])
    suite = resolve_suite(settings, commit)
    rule: Callable[[RunProgress], Rule] = UntilDecided if settings.until_decided else Grid
    if settings.ablate:
        suite, rule = _with_parts(suite, settings.ablate), Ablation
    if settings.subscription and suite.commit:
        raise JurorError(
            "--subscription puts your token where a task's programs can read it, so it runs no "
            "suite from a git address. Use an API key."
        )
    are_evals = all(task.expectations and not task.query for task in suite.tasks)
    if are_evals and not runs[0].stored and "metric" not in settings.model_fields_set:
        runs = _updated(runs, {"metric": "mean_reward"})
    notes = [*suite.notes, *notes, *_absent_skills(conditions)]
    return Study(tuple(runs), suite, conditions, rule, tuple(notes))


def _with_parts(suite: Suite, skill: str) -> Suite:
    """Only the tasks that have the skill."""
    folders = {task.name: task.skills for task in suite.tasks if task.skills}
    if not (found := parts_by_task(folders, skill)):
        names = sorted({each.name for folder in folders.values() for each in find_skills(folder)})
        hint = f" Its skills are {', '.join(names[:20])}." if names else ""
        raise JurorError(f"{suite.name}: no task has the skill '{skill}' with any text.{hint}")
    return replace(suite, tasks=tuple(task for task in suite.tasks if task.name in found))


def _updated(runs: Sequence[PlannedRun], values: Mapping[str, object]) -> list[PlannedRun]:
    return [replace(each, settings=each.settings.model_copy(update=values)) for each in runs]


def _absent_skills(conditions: Sequence[Condition]) -> Iterator[str]:
    for each in conditions:
        if isinstance(each.skills, OwnSkills) and each.skills.absent:
            names = ", ".join(sorted(each.skills.absent))
            yield f"'{each.name}' has no version of {names}, and runs there with no skill"


def _choose_runs(combinations: Sequence[Settings]) -> tuple[list[PlannedRun], list[str]]:
    """The combinations of agent and model that can run, and a note on each that cannot."""
    if len(combinations) == 1:
        return [PlannedRun(combinations[0])], []
    first = combinations[0]
    if len({each.agent for each in combinations}) > 1 and (first.agent_path or first.agent_version):
        raise JurorError("--agent-path and --agent-version are for one agent. Give one --agent.")
    usable = [each for each in combinations if can_use_its_model(each)]
    with_model = [each for each in usable if uses_model(each.agent)]
    for agent in {each.agent for each in combinations} - {each.agent for each in usable}:
        raise JurorError(f"--agent: {agent} can talk to none of the models. Add one, or drop it.")
    models = {each.model for each in combinations}
    for model in models - {each.model for each in with_model} if len(models) > 1 else ():
        raise JurorError(f"--model: none of the agents uses {model}. Add one, or drop it.")
    # One judge grades all runs, or a difference between models could be one between graders.
    judge = first.judge or tuple(each.model for each in with_model[:1] if each.model)
    chosen = {}
    for each in usable:
        model = each.model if uses_model(each.agent) else None
        chosen[each.agent, model] = each.model_copy(update={"model": model, "judge": judge})
    notes = [
        f"{each.agent} cannot talk to {each.model}, so that combination is left out"
        for each in combinations
        if each not in usable
    ]
    return [PlannedRun(each) for each in chosen.values()], notes
