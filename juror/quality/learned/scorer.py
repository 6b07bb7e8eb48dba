"""Score a skill's text with fitted directions."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from juror.errors import JurorError
from juror.events import Observer
from juror.files import file_hash
from juror.models.hub import LocalModel, fetch_model
from juror.quality.learned.backbone import Backbone
from juror.quality.learned.card import Card
from juror.quality.learned.corpus import SKILL_CHARACTERS, Text
from juror.quality.learned.direction import Direction, rows_of
from juror.quality.learned.reading import Batch, WindowReader
from juror.quality.learned.stored import SHIPPED, Fit, load_fit, weights_digest
from juror.quality.learned.units import Units
from juror.quality.metrics import METRICS

_PREPARED_AT_ONCE = 16
_THIN = 0.5


@dataclass(frozen=True)
class Contribution:
    """A section of the body; for a metric of the description, one of its sentences."""

    title: str
    #: Of the heading, counted in the body.
    line: int | None
    #: The score, less what it would be without this part.
    effect: float
    #: Whether it has clearly less evidence, for its length, than the whole; all parts cannot.
    is_thin: bool = True


@dataclass(frozen=True)
class Score:
    #: In standard deviations of the real skills of the fit, and as a rank among them.
    z: float
    percentile: float
    #: Worst first.
    contributions: tuple[Contribution, ...]


class Scorer:
    def __init__(self, fit: Fit, backbone: Backbone, directions_id: str) -> None:
        self._fit, self._backbone = fit, backbone
        self.backbone_name, self.revision = fit.card.backbone, fit.card.revision
        #: Scores can be compared only if this is the same.
        self.directions_id = directions_id

    @classmethod
    def open(
        cls, cache_dir: Path, directions: Path | None = None, backbone: str | None = None
    ) -> "Scorer":
        """``backbone`` says where the fit's model is; any other weights are refused."""
        path = directions or SHIPPED
        fit = load_fit(path)
        model = _fitted_model(fit.card, backbone, str(directions or "the shipped directions"))
        return cls(fit, Backbone(model, cache_dir, fit.card.layers), file_hash(path).hex()[:16])

    def load(self) -> None:
        self._backbone.load()

    def prepare(self, skills: Iterable[tuple[str, str]], observer: Observer | None = None) -> None:
        """Fill the cache for many descriptions and bodies, which is faster than one by one."""
        observer = observer or Observer()
        texts = [Text(*each) for each in skills if sum(map(len, each)) <= SKILL_CHARACTERS]
        observer.stage("Reading with the model", len(texts))
        pending = iter(texts)
        while some := list(islice(pending, _PREPARED_AT_ONCE)):
            reader = WindowReader()
            reader.read(some)
            if reader.texts:
                self._backbone.states(reader.texts)
            for _ in some:
                observer.advance()

    def score(self, description: str, body: str) -> dict[str, Score]:
        """A metric is left out if the part that it reads is empty."""
        if len(description) + len(body) > SKILL_CHARACTERS:
            raise JurorError(
                f"a skill of over {SKILL_CHARACTERS:,} characters is too long to score. "
                "Move some of it into reference files."
            )
        reader = WindowReader()
        batch = reader.read([Text(description, body)])
        if not reader.texts:
            return {}
        states = self._backbone.states(reader.texts)
        if states.shape[-1] != (width := len(self._fit.sieve.vector)):
            raise JurorError(
                f"the directions have {width} dimensions, and the states of {self.backbone_name} "
                f"have {states.shape[-1]}. The file is damaged: fit it again."
            )
        batch = batch.sifted(self._fit.sieve.substance(states, self._backbone.layers))
        has = {"description": bool(batch.description.windows), "body": bool(batch.body.windows)}
        has["both"] = all(has.values())
        return {
            metric: _score(direction, batch, direction.units(states, self._backbone.layers))
            for metric, direction in self._fit.directions.items()
            if has[METRICS[metric].reads]
        }


def _fitted_model(card: Card, backbone: str | None, source: str) -> LocalModel:
    pinned = None if card.revision.startswith("sha256:") else card.revision
    name = backbone or card.backbone
    model = fetch_model(name, pinned if name == card.backbone else None)
    if model.revision != card.revision and weights_digest(model) != card.weights:
        raise JurorError(
            f"{source} were fitted on {card.backbone} at {card.revision[:19]}, and mean nothing "
            f"for {model.name} at {model.revision[:19]}. Use that model, or fit directions for "
            "this one with `juror score fit`."
        )
    return model


def _score(direction: Direction, batch: Batch, units: Units) -> Score:
    rows = rows_of(direction.metric, batch)
    of_body = rows is batch.body
    names = [(each.title, each.line) if of_body else (each.text, None) for each in rows.windows]
    parts = {name: at for at, name in enumerate(dict.fromkeys(names))}
    part_of = [parts[name] for name in names]
    evidence = np.bincount(part_of, rows.weight * direction.evidence(batch, units))
    sizes = np.bincount(part_of, [len(window.text) for window in rows.windows])
    thin = evidence / sizes < _THIN * evidence.sum() / sizes.sum()
    # The whole skill comes first, then the skill without each part.
    evidence, sizes = (each.sum() - np.append(0.0, each) for each in (evidence, sizes))
    other = np.full_like(sizes, (batch.description if of_body else batch.body).size[0])
    lengths = (other, sizes) if of_body else (sizes, other)
    z, *without = direction.scale.z(np.maximum(evidence, 0), *lengths).tolist()
    found = [
        Contribution(title, line, z - without[at], bool(thin[at]))
        for (title, line), at in parts.items()
    ]
    return Score(z, direction.percentile(z), tuple(sorted(found, key=lambda each: each.effect)))
