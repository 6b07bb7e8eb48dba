"""Score a skill's text with fitted directions."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from juror.errors import JurorError
from juror.events import Observer
from juror.files import file_hash
from juror.models.hub import LocalModel, fetch_model
from juror.quality.learned.backbone import Backbone
from juror.quality.learned.card import Card
from juror.quality.learned.corpus import SKILL_CHARACTERS, Text
from juror.quality.learned.reading import WindowReader
from juror.quality.learned.stored import FORMAT, SHIPPED, Fit, load_fit, weights_digest
from juror.quality.metrics import METRICS

_PREPARED_AT_ONCE = 16


@dataclass(frozen=True)
class Score:
    #: In standard deviations of the real skills of the fit, and as a rank among them.
    z: float
    percentile: float


class Scorer:
    def __init__(self, fit: Fit, backbone: Backbone, directions_id: str) -> None:
        self._fit, self._backbone = fit, backbone
        self.backbone_name, self.revision = fit.card.backbone, fit.card.revision
        #: Scores can be compared only if this is the same.
        self.directions_id = directions_id
        self.is_converted = fit.is_converted

    @classmethod
    def open(
        cls, cache_dir: Path, directions: Path | None = None, backbone: str | None = None
    ) -> "Scorer":
        """``backbone`` says where the fit's model is; any other weights are refused."""
        path = directions or SHIPPED
        fit = load_fit(path)
        model = _fitted_model(fit.card, backbone, str(directions or "the shipped directions"))
        # A converted file scores differently from the release that wrote it.
        directions_id = file_hash(path).hex()[:16] + f"-as-{FORMAT}" * fit.is_converted
        return cls(fit, Backbone(model, cache_dir, fit.card.layers), directions_id)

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
        if states.shape[-1] != (width := self._fit.width):
            raise JurorError(
                f"the directions have {width} dimensions, and the states of {self.backbone_name} "
                f"have {states.shape[-1]}. The file is damaged: fit it again."
            )
        has = {"description": bool(batch.description.windows), "body": bool(batch.body.windows)}
        has["both"] = all(has.values())
        scores = {}
        for metric, direction in self._fit.directions.items():
            if has[METRICS[metric].reads]:
                (z,) = direction.z(batch, direction.units(states, self._backbone.layers)).tolist()
                scores[metric] = Score(z, direction.percentile(z))
        return scores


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
