"""What a router is given, and what it answers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from juror.events import Observer
from juror.routing.benchmark import RoutingTask
from juror.routing.bm25 import Bm25
from juror.routing.library import SkillLibrary

Scores = NDArray[np.float32]
#: How many of the first stage's skills a second stage rescores.
SHORTLIST = 10


@dataclass(frozen=True)
class Setup:
    cache_dir: Path
    #: A hub name, a folder or ``hashing``. ``None`` is the best that is installed.
    embedding_model: str | None = None
    reranker: str | None = None
    #: The only labels that a router may learn from.
    dev: tuple[RoutingTask, ...] = ()
    observer: Observer = field(default_factory=Observer)
    #: Four routers use a library's keyword index, and it is slow to build.
    indexes: dict[SkillLibrary, Bm25] = field(default_factory=dict, init=False, compare=False)


@dataclass(frozen=True)
class RouterInfo:
    """Exactly what ran."""

    name: str
    #: The embedding model, and which weights it had.
    model: str | None = None
    revision: str | None = None
    #: Whatever else decided its answers, such as fitted thresholds.
    details: dict[str, str | float] = field(default_factory=dict)
    #: The ids of the tasks that it learnt from.
    fitted_on: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.name} ({self.model})" if self.model else self.name


@dataclass(frozen=True)
class Ranking:
    """Best first. An empty one is an abstention."""

    skills: tuple[str, ...] = ()
    scores: tuple[float, ...] = ()


class Router(Protocol):
    """Built from ``(library, setup)``. It keeps nothing from one prompt to the next."""

    info: RouterInfo

    def route(self, prompt: str, limit: int) -> Ranking:
        """At most ``limit`` skills. A higher limit only makes the list longer."""


def best_first(scores: Scores, limit: int) -> NDArray[np.intp]:
    """The positions of the highest scores. Ties go to the earlier id."""
    # A score of exactly 0 means that nothing was in common. That is no reason to select, and then
    # nor is a lower one. A model's cosines have no such point, and are all ranked.
    chosen = np.arange(len(scores)) if scores.all() else np.flatnonzero(scores > 0)
    if limit < len(chosen):
        chosen = chosen[scores[chosen] >= np.partition(scores[chosen], -limit)[-limit]]
    return chosen[np.argsort(-scores[chosen], kind="stable")[:limit]]


def ranked(library: SkillLibrary, scores: Scores, limit: int) -> Ranking:
    order = best_first(scores, limit)
    return Ranking(tuple(library.ids[each] for each in order), tuple(scores[order].tolist()))
