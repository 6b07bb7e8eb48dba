"""Refuse the inputs on which the threshold gate would pass without having checked anything."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from juror.errors import JurorError
from juror.report.numbers import counted
from juror.routing.benchmark import Benchmark
from juror.routing.library import SkillLibrary, some


@dataclass(frozen=True)
class MergeLimits:
    """One that is ``None`` is not checked."""

    min_recall_at_k: float | None = None
    max_negative_hit_rate: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not 0 <= value <= 1:
                flag = name.replace("_", "-")
                raise JurorError(f"--{flag}: must be a fraction from 0 to 1, not {value:g}.")


def check_labels(benchmark: Benchmark, limits: MergeLimits, *, compared: bool) -> None:
    """Only the negatives may go unlabelled, since Hermes's gate always takes both thresholds."""
    if any(task.gold for task in benchmark.tasks):
        if compared or limits.min_recall_at_k is not None:
            return
    elif limits.min_recall_at_k is not None:
        raise JurorError(
            f"{benchmark.name}: none of the chosen tasks has a gold skill, so --min-recall-at-k "
            "cannot be checked. Label gold_skills, or choose other tasks."
        )
    if not any(task.negatives for task in benchmark.tasks):
        raise JurorError(
            f"{benchmark.name}: its labels allow none of the checks. Label negative_skills."
        )


def check_apart(skills: Sequence[Path], baseline: Sequence[Path]) -> None:
    """Skills that are compared with themselves never regress."""
    now, before = ({path.expanduser().resolve() for path in each} for each in (skills, baseline))
    if now == before:
        raise JurorError("--baseline-skill-path: is the same as --skill-path. Name the old skills.")
    # A folder in both is a part of the library that has not changed.
    for one, other in product(now - before, before - now):
        inner, outer = sorted((one, other), key=lambda path: -len(path.parts))
        if inner.is_dir() and inner.is_relative_to(outer):
            raise JurorError(
                f"--baseline-skill-path: {inner} lies inside {outer}, so the old and new skills "
                "would be mixed. Keep them in separate folders."
            )


def checked_baseline(baseline: SkillLibrary, benchmark: Benchmark) -> SkillLibrary:
    """A gold skill that the baseline lacks cannot be lost, so its notes name any such."""
    gold = {skill for task in benchmark.tasks for skill in task.gold}
    if not (new := sorted(gold - set(baseline.ids))):
        return baseline
    if len(new) == len(gold):
        raise JurorError(
            f"--baseline-skill-path: has none of the gold skills, such as '{new[0]}'. "
            "Give the whole library as it was before the change, with a suite's own skills."
        )
    note = f"It lacks {counted(len(new), 'gold skill')}, which cannot count as lost: {some(new)}."
    return replace(baseline, notes=(*baseline.notes, note))
