"""Find the wrong skills that a model confuses with the right ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from juror.routing.benchmark import RoutingTask
from juror.routing.gate.records import TrainingRecipe
from juror.routing.library import SkillLibrary
from juror.routing.routers.base import Scores
from juror.routing.texts import skill_summary


@dataclass(frozen=True)
class Confusion:
    task: str
    skill: str
    rank: int
    score: float
    #: The best gold skill's; ``None`` if no skill fits the task.
    gold_score: float | None
    #: Whether the benchmark names it as a negative.
    labelled: bool


def mine(
    task: RoutingTask, scores: Scores, library: SkillLibrary, recipe: TrainingRecipe
) -> list[Confusion]:
    """Every confusion that is labelled, and the few strongest that are not."""
    found = list(_confusions(task, scores, library, recipe))
    unlabelled = [each for each in found if not each.labelled][: recipe.unlabelled_per_task]
    return [each for each in found if each.labelled or each in unlabelled]


def _confusions(
    task: RoutingTask, scores: Scores, library: SkillLibrary, recipe: TrainingRecipe
) -> Iterator[Confusion]:
    gold = max((float(scores[library.positions[skill]]) for skill in task.gold), default=None)
    # A skill with a gold one's name and description cannot be pushed away without it.
    right = {skill_summary(library[skill]) for skill in task.gold}
    order: Sequence[int] = np.argsort(-scores, kind="stable").tolist()
    for rank, position in enumerate(order, 1):
        skill, score = library.skills[position], float(scores[position])
        if rank > recipe.mining_rank and (gold is None or score < gold - recipe.mining_gap):
            return
        if skill_summary(skill) not in right:
            yield Confusion(task.id, skill.id, rank, score, gold, skill.id in task.negatives)
