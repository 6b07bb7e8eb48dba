"""Rescore the hybrid router's best few, drop weak look-alikes, and abstain if none is good."""

from dataclasses import asdict, replace

import numpy as np

from juror.routing.calibration import Shortlist, fit_thresholds
from juror.routing.encoders import Vectors
from juror.routing.library import SkillLibrary
from juror.routing.routers.base import SHORTLIST, Ranking, Setup
from juror.routing.routers.hybrid import HybridRouter

_UNFITTED = (
    "The gated router had no dev task to fit its thresholds on, so it holds nothing back. "
    "Put `split: dev` in some tasks' task.yaml."
)
_NO_FLOOR = (
    "A skill fits every dev task, so the gated router did not learn when to abstain. "
    "Add some dev tasks with `gold_skills: []`."
)


class GatedRouter:
    def __init__(self, library: SkillLibrary, setup: Setup) -> None:
        self._library = library
        self._hybrid = HybridRouter(library, setup)
        dev = []
        setup.observer.stage("Fitting thresholds", len(setup.dev))
        for task in setup.dev:
            dev.append((task, self._shortlist(task.prompt)))
            setup.observer.advance()
        self._thresholds = fit_thresholds(dev)
        caveats = (_NO_FLOOR if dev else _UNFITTED,) if all(t.gold for t in setup.dev) else ()
        self.info = replace(
            self._hybrid.info,
            name="gated",
            details=asdict(self._thresholds),
            fitted_on=tuple(task.id for task in setup.dev),
            notes=self._hybrid.info.notes + caveats,
        )

    def route(self, prompt: str, limit: int) -> Ranking:
        kept = self._thresholds.apply(self._shortlist(prompt))
        return Ranking(kept.skills[:limit], kept.scores[:limit])

    def _shortlist(self, prompt: str) -> Shortlist:
        return shortlist(self._hybrid.route(prompt, SHORTLIST), self._library, self._hybrid.vectors)


def shortlist(ranking: Ranking, library: SkillLibrary, vectors: Vectors) -> Shortlist:
    chosen = vectors[[library.positions[skill] for skill in ranking.skills]]
    # Of two that tie, neither is the better, whatever their ids.
    better = np.less.outer(ranking.scores, ranking.scores)
    likeness = (chosen @ chosen.T).max(axis=1, initial=0, where=better)
    return Shortlist(ranking, tuple(likeness.tolist()))
