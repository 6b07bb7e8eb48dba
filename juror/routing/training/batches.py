"""The order in which pairs of a prompt and a skill are trained on."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from juror.routing.gate.records import TrainingRecipe


@dataclass(frozen=True)
class Pair:
    task: str
    skill: str
    #: The two texts, as the model reads them.
    prompt_text: str
    skill_text: str


@dataclass(frozen=True)
class TrainingStep:
    positives: Sequence[Pair]
    negatives: Sequence[Pair]


def plan_epochs(
    positives: Sequence[Pair], negatives: Sequence[Pair], recipe: TrainingRecipe, seed: int
) -> list[list[TrainingStep]]:
    """With and without negatives, a seed gives the same positives in the same steps."""
    epochs = []
    for epoch in range(recipe.epochs):
        chance = random.Random(f"{seed} {epoch}")
        batches = _batches(chance.sample(positives, len(positives)), recipe.batch_size)
        wrong = chance.sample(negatives, len(negatives))
        epochs.append([TrainingStep(b, wrong[n :: len(batches)]) for n, b in enumerate(batches)])
    return epochs


def _batches(pairs: Sequence[Pair], size: int) -> list[list[Pair]]:
    """The loss takes a batch's other skills for wrong, so none may be right for another prompt."""
    right = {(pair.prompt_text, pair.skill_text) for pair in pairs}

    def clash(one: Pair, other: Pair) -> bool:
        return (one.prompt_text, other.skill_text) in right

    batches: list[list[Pair]] = []
    unfilled: list[list[Pair]] = []
    for pair in pairs:
        fitting = (b for b in unfilled if not any(clash(pair, p) or clash(p, pair) for p in b))
        if (batch := next(fitting, None)) is None:
            batches.append(batch := [])
            unfilled.append(batch)
        batch.append(pair)
        unfilled = [each for each in unfilled if len(each) < size]
    return batches
