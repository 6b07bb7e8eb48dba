"""Do the scores of a run's skills go with what those skills gained in its trials?"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean

from juror.errors import JurorError
from juror.events import Observer
from juror.files import exact_digest
from juror.quality.assess import Assessor
from juror.report.build import build_report
from juror.report.comparisons import without_skills
from juror.report.model import Report, TaskDelta
from juror.report.notes import some_of
from juror.report.numbers import counted
from juror.skills.find import find_skills
from juror.stats.correlation import correlate, group_means, is_constant, linked_groups
from juror.stats.effects import holm
from juror.stats.estimates import ENOUGH_TASKS
from juror.store.database import Store
from juror.store.results import read_results
from juror.store.scored import ScoredSet, ScoredSkill, Uplift
from juror.store.tables.runs import Variant

#: The report's notes that bear on a task's uplift too.
_CARRIED = {"no_model", "unfinished", "out_of_budget", "model_graded", "unscored", "errors"}
_CARRIED |= {"unmatched", "guessed_baseline", "partial_credit", "stopped_early"}

#: The skills of each task and condition.
_Given = Mapping[tuple[str, str], Sequence[ScoredSkill]]


@dataclass(frozen=True)
class _Point:
    """One task: its gain, and its skills with and without the condition."""

    gain: float
    skills: Sequence[ScoredSkill]
    #: Empty if the baseline has no skills.
    before: Sequence[ScoredSkill]

    def score(self, metric: str) -> float | None:
        after, before = _mean(self.skills, metric), _mean(self.before, metric) if self.before else 0
        return None if after is None or before is None else after - before


def score_run(
    store: Store,
    run_id: str | None,
    baseline: str | None,
    metrics: Sequence[str],
    assessor: Assessor,
    observer: Observer,
) -> ScoredSet:
    """Score the copies of the skills that the trials were given, never their sources."""
    report = _report(store, run_id, baseline)
    variants = read_results(store, report.run.id).variants
    given, lost = _score_copies(store, variants, assessor, observer)
    if not given:
        raise JurorError(
            f"{store.path}: has no copy of any skill of run {report.run.id}. Keep bundles/ beside "
            "the database; for an imported run, import it with --skills DIR."
        )
    comparisons: dict[tuple[str, str], list[TaskDelta]] = defaultdict(list)
    none = without_skills([each.condition for each in report.conditions])
    for verdict in report.verdicts:
        pair = verdict.baseline, verdict.condition
        if verdict.condition != none:
            comparisons[pair] = [d for d in report.task_deltas if (d.baseline, d.condition) == pair]
    warnings = [note.text for note in report.notes if note.kind in _CARRIED] + lost
    warnings += _doubts(given)
    found: list[Uplift] = []
    for pair, deltas in comparisons.items():
        points = {d.task: p for d in deltas if (p := _point(d, given, none)) is not None}
        found += [_correlation(*pair, metric, list(points.values())) for metric in metrics]
        tried = {task.task for task in report.tasks if task.conditions}
        if left_out := tried - points.keys():
            warnings.append(
                f"{pair[1]} against {pair[0]} leaves out {counted(len(left_out), 'task')} with no "
                f"skill or no pair of scored trials: {some_of(left_out)}."
            )
    adjusted = holm([each.p_value for each in found])
    skills = [skill for each in given.values() for skill in each]
    scoring = assessor.scoring(report.run.id, skills, warnings)
    return replace(
        scoring,
        run_id=report.run.id,
        correlations=[replace(each, p_holm=p) for each, p in zip(found, adjusted, strict=True)],
        notes=[*_notes(given, found, none), *scoring.notes],
    )


def _report(store: Store, run_id: str | None, baseline: str | None) -> Report:
    """Uplift is the gain over no skills, whatever baseline the run itself had."""
    report = build_report(store, run_id, baseline=baseline)
    none = without_skills([each.condition for each in report.conditions])
    if none and not baseline:
        report = build_report(store, report.run.id, baseline=none)
    if not any(verdict.condition != none for verdict in report.verdicts):
        raise JurorError(
            f"{store.path}: run {report.run.id} has no condition with skills to compare with a "
            "baseline, so it measured no uplift. Run with --conditions none,source."
        )
    return report


def _score_copies(
    store: Store, variants: Sequence[Variant], assessor: Assessor, observer: Observer
) -> tuple[_Given, list[str]]:
    kept = {(each.path, each.digest) for each in variants if each.path}
    found = {path: _intact(store.locate(path), digest) for path, digest in kept}
    folders = sorted({folder for each in found.values() for folder in each or []})
    scored = dict(zip(folders, assessor.assess_all(folders, observer), strict=True))
    given, damaged = {}, set()
    for each in variants:
        if each.path and found[each.path] is None:
            damaged.add(f"{each.task} ({each.condition})")
        elif each.path and (own := found[each.path]):
            given[each.task, each.condition] = [
                replace(
                    scored[folder],
                    path=folder.relative_to(store.folder).as_posix(),
                    task=each.task,
                    condition=each.condition,
                )
                for folder in own
            ]
    text = f"The kept skills of {some_of(damaged)} are missing or were edited, and are not scored."
    return given, [text] if damaged else []


def _doubts(given: _Given) -> Iterator[str]:
    """A score that is missing, or not to be trusted, bears on the correlation."""
    names: dict[str, set[str]] = defaultdict(set)
    for skill in (skill for each in given.values() for skill in each):
        for text in skill.warnings:
            names[text].add(skill.name)
    return (f"{some_of(each)}: {text.rstrip('.')}." for text, each in names.items())


def _intact(copy: Path, digest: str | None) -> list[Path] | None:
    return find_skills(copy) if copy.is_dir() and exact_digest(copy) == digest else None


def _point(delta: TaskDelta, given: _Given, none: str | None) -> _Point | None:
    skills = given.get((delta.task, delta.condition))
    before = given.get((delta.task, delta.baseline), [])
    if delta.delta is None or not skills or not (before or delta.baseline == none):
        return None
    return _Point(delta.delta, skills, before)


def _mean(skills: Sequence[ScoredSkill], metric: str) -> float | None:
    """A mean of only some of a task's skills would pass for that of all."""
    values = [value for skill in skills if (value := skill.scores[metric]) is not None]
    return fmean(values) if len(values) == len(skills) else None


def _correlation(baseline: str, condition: str, metric: str, points: list[_Point]) -> Uplift:
    scores = [(point, score) for point in points if (score := point.score(metric)) is not None]
    # By name as well as by text: suites hold slightly different copies of one skill.
    groups = linked_groups(
        [
            {
                mark
                for skill in (*point.skills, *point.before)
                for mark in (skill.name, skill.digest)
            }
            for point, _ in scores
        ]
    )
    x = group_means([score for _, score in scores], groups)
    y = group_means([point.gain for point, _ in scores], groups)
    found = correlate(x, y)
    if points and not scores:
        reason = "not measured"
    elif found and found.ci_low is not None:
        reason = None
    elif len(groups) > 2 and not found:
        reason = "scores do not vary" if is_constant(x) else "uplift does not vary"
    else:
        reason = "too few tasks" if len(groups) < ENOUGH_TASKS else "rests on one task"
    figures = asdict(found) if found else {}
    return Uplift(baseline, condition, metric, len(scores), len(groups), reason=reason, **figures)


def _notes(given: _Given, found: list[Uplift], none: str | None) -> Iterator[str]:
    if several := {task for (task, _), skills in given.items() if len(skills) > 1}:
        yield f"A task with several skills has the mean of their scores ({some_of(several)})."
    if any(each.groups < each.tasks for each in found):
        yield "Tasks that share a skill are not independent, so they are averaged as one group."
    if any(each.reason == "too few tasks" for each in found):
        yield f"An interval needs {ENOUGH_TASKS} tasks that share no skill."
    if any(each.baseline != none for each in found):
        yield "The baseline has skills too, so it is the change in each score that is correlated."
    if any(each.condition == "pd" for each in found):
        yield "Only SKILL.md is scored, and under pd most of a skill's text lies in other files."
