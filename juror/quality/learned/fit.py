"""A whole fit: weaken, read, fit, choose, calibrate, and test once."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from juror.errors import JurorError
from juror.events import Observer
from juror.quality.learned.backbone import Backbone
from juror.quality.learned.calibration import recalibrated
from juror.quality.learned.card import Card, Chosen
from juror.quality.learned.corpus import Source, Splits, texts_of
from juror.quality.learned.evaluation import evaluate
from juror.quality.learned.fitting import fit_directions
from juror.quality.learned.material import Material, prepare
from juror.quality.learned.reading import WindowReader
from juror.quality.learned.sentences import filler
from juror.quality.learned.sieve import fit_sieve, sieve_examples
from juror.quality.learned.stored import Fit, weights_digest
from juror.quality.learned.weakening.blur import blur
from juror.quality.learned.weakening.pairs import Method
from juror.quality.learned.weakening.transplant import hollow, transplant
from juror.quality.metrics import LEARNED, METRICS

FEWEST_PAIRS = 5
RULES: tuple[str, Method] = ("blur", blur)


def fit(
    splits: Splits, backbone: Backbone, observer: Observer, negatives: tuple[str, Method] = RULES
) -> Fit:
    """``negatives`` names the method that the directions are fitted to."""
    sources = {"train": splits.train, "validation": splits.validation, "test": splits.test}
    for name, some in sources.items():
        if (count := len(texts_of(some))) < FEWEST_PAIRS:
            raise JurorError(
                f"the {name} split has {count} skills, once copies are dropped, and needs "
                f"{FEWEST_PAIRS}. Give more skills; a hundred in each split is a good start."
            )
    for source in (*splits.train, *splits.validation, *splits.test, *splits.calibration):
        if not source.texts:
            observer.warn(f"{source.name}: left out, as all of its skills are copies of others.")
    if negatives is not RULES:
        backbone.load()  # Before any rewrite is paid for.
    first: Mapping[str, Method] = dict([negatives])
    every = {**first, "transplant": transplant, "hollow": hollow}
    reader = WindowReader()
    observer.stage("Weakening", len(sources))
    train = prepare(splits.train, first, reader)
    _require_pairs(train, "training", FEWEST_PAIRS)
    observer.stage("Weakening", len(sources), 1)
    validation = prepare(splits.validation, every, reader, filler.VALIDATION)
    _require_pairs(validation, "validation", 1)
    observer.stage("Weakening", len(sources), 2)
    test = prepare(splits.test, every, reader, filler.TEST)
    examples = sieve_examples(train.batch, reader)
    more = [reader.read(source.texts) for source in splits.calibration if source.texts]

    layers, states = backbone.layers, backbone.states(reader.texts, observer)
    sieve = fit_sieve(examples, states, layers)
    substance = sieve.substance(states, layers)
    unsifted = test.batch.body.weight.sum()
    train, validation, test = (each.sifted(substance) for each in (train, validation, test))
    choices = fit_directions(train, validation, states, layers, observer)
    directions = {metric: each.direction for metric, each in choices.items()}
    if splits.calibration:
        sources["calibration"] = splits.calibration
        real = [train.batch, validation.batch, *(each.sifted(substance) for each in more)]
        for metric, each in directions.items():
            directions[metric] = recalibrated(each, real, each.units(states, layers))
    model = backbone.model
    card = Card(
        backbone=str(model.folder.resolve())
        if Path(model.name).expanduser().is_dir()
        else model.name,
        revision=model.revision,
        weights=weights_digest(model),
        layers=list(layers),
        negatives=negatives[0],
        skills={name: _counts(some) for name, some in sources.items()},
        copies_dropped=splits.copies,
        chosen={
            metric: Chosen(
                layer=each.direction.layer,
                pooling=each.direction.pooling,
                whitening=each.whitening,
                quantile=each.quantile,
                training_pairs=len(train.pairs[negatives[0]][metric].copies),
                validation_merit=each.merit,
            )
            for metric, each in choices.items()
        },
        sifted_out=1 - test.batch.body.weight.sum() / max(unsifted, 1),
        test=evaluate(directions, train, test, states, layers),
    )
    return Fit(card, sieve, directions)


def _counts(sources: list[Source]) -> dict[str, int]:
    """Two repositories may both be checked out as ``skills``."""
    return dict(Counter(source.name for source in sources for _ in source.texts))


def _require_pairs(material: Material, split: str, fewest: int) -> None:
    for metric in LEARNED:
        if (count := sum(len(each[metric].copies) for each in material.pairs.values())) < fewest:
            raise JurorError(
                f"{count} {split} skills could be weakened in {metric} ({METRICS[metric].name}), "
                f"and a fit needs {fewest}. Give more skills that have this property."
            )
