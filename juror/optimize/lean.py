"""Write a skill without the parts that it does not need, and test it against the original."""

import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from juror.events import Observer
from juror.optimize.output import copy_out
from juror.optimize.search import describe_coverage, spread_over
from juror.optimize.stages import OutOfBudget, Stages
from juror.quality.defects import DefectRule
from juror.quality.inspection import inspect_skill
from juror.report.build import build_report
from juror.report.gate import Status, apply_gate
from juror.report.metrics import Unit
from juror.report.model import Report
from juror.report.notes import some_of
from juror.report.numbers import counted, format_value, points
from juror.stats.ablation import PartVerdict
from juror.store.attempts import stored_variants
from juror.store.database import Store
from juror.study.ablation import WHOLE, all_parts, build_subset, parts_by_task, subset_name
from juror.study.design import Study
from juror.variants.parts import Part

_CUT = (PartVerdict.DISPENSABLE, PartVerdict.HARMFUL)


@dataclass(frozen=True)
class LeanSkill:
    #: ``no_worse``, ``not_shown`` or ``nothing_to_cut``.
    decision: str
    sentence: str
    tokens_saved: int = 0
    #: The confirmation's run, trials and delta: in mean reward, or pass rate with a pass mark.
    run_id: str | None = None
    trials: int = 0
    delta: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None


def write_and_confirm(
    study: Study, ablation: Report, out: Path, trials: int, observer: Observer
) -> LeanSkill:
    """Called again with the same parts to cut, it goes on with the same confirmation."""
    store, settings = Store(study.settings.db), study.settings
    assert settings.ablate
    sources = {
        each.task: store.locate(each.path)
        for each in stored_variants(store, ablation.run.id)
        if each.condition == WHOLE and each.path
    }
    by_task = parts_by_task(sources, settings.ablate)
    judged = zip(all_parts(by_task), ablation.parts, strict=True)
    cut = {part.id: part for part, result in judged if result.verdict in _CUT}
    if not cut:
        sentence = "No part was shown to be dispensable or harmful, so no lean skill is written."
        return LeanSkill("nothing_to_cut", sentence)
    lean = store.locate(f"{ablation.run.id}/lean-{subset_name(cut.values())}")
    if not lean.exists():
        _build({task: sources[task] for task in by_task}, by_task, cut, lean, study)
    # Where several tasks have a skill, the first one's is written.
    task_of = {part.skill: task for task in reversed(by_task) for part in by_task[task]}
    with tempfile.TemporaryDirectory() as scratch:
        for skill, task in task_of.items():
            shutil.copytree(lean / task / skill, Path(scratch, "out", skill))
        copy_out({Path(scratch, "out"): out})
    for skill, task in task_of.items():
        if orphans := _unreferenced(out / skill) - _unreferenced(sources[task] / skill):
            observer.warn(
                f"in {out / skill}, only parts that were cut led to {some_of(orphans)}. "
                "Point to what you need of that, and delete the rest."
            )
    stages = Stages(store, settings, observer, spent=ablation.spend.total_usd or 0)
    # A task whose skills lost nothing could only water down a loss on the others.
    changed = [task for task, parts in by_task.items() if any(part.id in cut for part in parts)]
    tasks, repeats = spread_over(changed, max(1, trials // 2), settings.seed)
    try:
        run_id = stages.run({WHOLE: None, "lean": lean}, tasks, repeats, seed=1)
    except OutOfBudget:
        return LeanSkill("not_shown", "The budget ran out before the lean skill was tested.")
    report = build_report(store, run_id, margin=ablation.margin)
    return _conclude(report, sum(part.tokens for part in cut.values()), len(changed))


def _unreferenced(skill: Path) -> set[str]:
    defects = inspect_skill(skill).defects or []
    return {each.path for each in defects if each.rule is DefectRule.UNREFERENCED}


def _build(
    sources: Mapping[str, Path],
    by_task: Mapping[str, list[Part]],
    cut: Mapping[str, Part],
    lean: Path,
    study: Study,
) -> None:
    """A folder for each task. It appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=lean.parent) as scratch:
        for task, folder in sources.items():
            if removed := [part for part in by_task[task] if part.id in cut]:
                folder = build_subset(
                    folder, removed, Path(scratch, "built", task), study.settings
                ).folder
            shutil.copytree(folder, Path(scratch, "lean", task))
        Path(scratch, "lean").rename(lean)


def _conclude(report: Report, saved: int, tasks: int) -> LeanSkill:
    gate = apply_gate([report])
    (check,) = gate.checks
    fewer, margin = f"{counted(saved, 'token')} fewer", points(report.margin)
    if gate.passed:
        sentence = f"The lean skill is no worse, within {margin}, at {fewer}"
    else:
        found = "showed" if check.status is Status.REGRESSION else "did not rule out"
        sentence = f"The lean skill has {fewer}, but its test {found} a loss beyond {margin}"
    effect = report.contrast(WHOLE, "lean", report.metric)
    if effect and effect.ci_low is not None:
        sentence += f" ({report.verdict_metric.figures(effect)})"
    sentence += f". {describe_coverage(effect.tasks if effect else 0, tasks)}"
    if check.status is Status.TOO_LITTLE_EVIDENCE:
        sentence += " A larger --max-trials gives the test more trials."
    if report.spend.total_usd:
        sentence += f" The test cost another {format_value(report.spend.total_usd, Unit.USD)}."
    return LeanSkill(
        "no_worse" if gate.passed else "not_shown",
        sentence,
        saved,
        report.run.id,
        sum(each.trials for each in report.conditions),
        check.delta,
        check.ci_low,
        check.ci_high,
    )
