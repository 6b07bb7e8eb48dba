"""A whole fit: weaken, read, fit, choose, calibrate, and test once."""

from collections import Counter
from pathlib import Path

import numpy as np

from juror.errors import JurorError
from juror.events import Observer
from juror.quality.learned.backbone import Backbone
from juror.quality.learned.card import Card, Chosen, TestFigures
from juror.quality.learned.corpus import Source, Splits, texts_of
from juror.quality.learned.direction import Direction, rows_of
from juror.quality.learned.fitting import PairedSkills, Reference, fit_directions
from juror.quality.learned.reading import WindowReader
from juror.quality.learned.stored import Fit, weights_digest
from juror.quality.learned.units import Units
from juror.quality.learned.weakening import Method, weaken
from juror.quality.metrics import LEARNED, METRICS

FEWEST_PAIRS = 5
RULES: tuple[str, Method] = ("rules", weaken)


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
    reader, method = WindowReader(), negatives[1]
    train = PairedSkills.read(texts_of(splits.train), method, reader)
    _require_pairs(train, "training", FEWEST_PAIRS)
    validation = PairedSkills.read(texts_of(splits.validation), method, reader)
    _require_pairs(validation, "validation", 1)
    test = PairedSkills.read(texts_of(splits.test), method, reader)
    real = texts_of([*splits.train, *splits.validation, *splits.calibration])
    reference = Reference.read(real, reader)

    layers, states = backbone.layers, backbone.states(reader.texts, observer)
    directions = fit_directions(train, validation, reference, states, layers, observer)
    if splits.calibration:
        sources["calibration"] = splits.calibration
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
                layer=each.layer, pooling=each.pooling, training_pairs=len(train.originals[metric])
            )
            for metric, each in directions.items()
        },
        test={
            metric: _tested(each, test, each.units(states, layers))
            for metric, each in directions.items()
        },
    )
    return Fit(card, directions)


def _tested(direction: Direction, test: PairedSkills, units: Units) -> TestFigures:
    gaps, scores = test.gaps(direction, units), direction.z(test.skills, units)
    lengths = np.log(rows_of(direction.metric, test.skills).size)
    both_vary = np.ptp(scores) and np.ptp(lengths)
    return TestFigures(
        pairs=len(gaps),
        accuracy=(gaps > 0).mean() if len(gaps) else None,
        gap=gaps.mean() if len(gaps) else None,
        length_correlation=np.corrcoef(scores, lengths)[0, 1] if both_vary else None,
    )


def _counts(sources: list[Source]) -> dict[str, int]:
    """Two repositories may both be checked out as ``skills``."""
    return dict(Counter(source.name for source in sources for _ in source.texts))


def _require_pairs(paired: PairedSkills, split: str, fewest: int) -> None:
    for metric in LEARNED:
        if (count := len(paired.originals[metric])) < fewest:
            raise JurorError(
                f"{count} {split} skills could be weakened in {metric} ({METRICS[metric].name}), "
                f"and a fit needs {fewest}. Give more skills that have this property; without "
                "--rewriter, a property of the body needs a section of its own."
            )
