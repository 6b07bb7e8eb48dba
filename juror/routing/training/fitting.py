"""The training loop, over sentence-transformers' losses."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from juror.errors import JurorError
from juror.models.hub import LocalModel
from juror.routing.encoders import load_sentence_model
from juror.routing.gate.records import TrainingRecipe
from juror.routing.training.batches import Pair, TrainingStep

#: The names under which ``encode_query`` and ``encode_document`` look for a model's prefixes.
_PREFIXES = {"query": ("query",), "document": ("document", "passage", "corpus")}


def fit(
    base: LocalModel,
    epochs: Sequence[Sequence[TrainingStep]],
    recipe: TrainingRecipe,
    seed: int,
    folder: Path,
    on_step: Callable[[], None],
) -> tuple[float, ...]:
    """Save a trained copy of ``base``, and return each epoch's mean loss. No epoch, no change."""
    import torch

    model = load_sentence_model(base)
    if epochs:
        model.float().train()  # Half precision would round such small steps away.
    torch.manual_seed(seed)
    optimiser = torch.optim.AdamW(model.parameters(), lr=recipe.learning_rate)
    losses = []
    for steps in epochs:
        taken = []
        for step in steps:
            optimiser.zero_grad()
            taken.append(_backward(model, step, recipe))
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            on_step()
        losses.append(fmean(taken))
        if not math.isfinite(losses[-1]):
            raise JurorError(f"{base.name}: training diverged. Lower --learning-rate.")
    model.save(str(folder), create_model_card=False)
    return tuple(losses)


def _backward(model: Any, step: TrainingStep, recipe: TrainingRecipe) -> float:
    """Add one step's gradients. Negatives go in batches, so that many need no more memory."""
    import torch
    from sentence_transformers.sentence_transformer import losses

    ranking = losses.MultipleNegativesRankingLoss(model)
    loss = ranking(_features(model, step.positives), None)
    loss.backward()
    total: float = loss.item()
    contrast = losses.ContrastiveLoss(model, margin=recipe.contrastive_margin)
    for start in range(0, len(step.negatives), recipe.batch_size):
        pairs = step.negatives[start : start + recipe.batch_size]
        dissimilar = torch.zeros(len(pairs), device=model.device)
        loss = contrast(_features(model, pairs), dissimilar) * len(pairs) / len(step.negatives)
        loss.backward()
        total += loss.item()
    return total


def _features(model: Any, pairs: Sequence[Pair]) -> list[Any]:
    from sentence_transformers.util import batch_to_device

    columns = {
        "query": [pair.prompt_text for pair in pairs],
        "document": [pair.skill_text for pair in pairs],
    }
    features = []
    for task, texts in columns.items():
        names = [*_PREFIXES[task], model.default_prompt_name]
        prefix = next((model.prompts[name] for name in names if name in model.prompts), None)
        prepared = model.preprocess(texts, prompt=prefix, task=task)
        features.append(batch_to_device(prepared, model.device))
    return features
