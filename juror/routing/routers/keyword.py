"""Route by shared words."""

import bm25s
import numpy as np

from juror.routing.library import SkillLibrary
from juror.routing.routers.base import Ranking, RouterInfo, Scores, Setup, ranked
from juror.routing.words import terms


class KeywordRouter:
    def __init__(self, library: SkillLibrary, setup: Setup) -> None:
        self._library = library
        self._index = bm25s.BM25()
        texts = [terms(f"{s.name} {s.description} {s.body}") for s in library.skills]
        self._index.index(texts, show_progress=False)
        self.info = RouterInfo("keyword")

    def scores(self, prompt: str) -> Scores:
        ids = self._index.get_tokens_ids(sorted(set(terms(prompt))))
        return np.asarray(self._index.get_scores_from_ids(ids), np.float32)

    def route(self, prompt: str, limit: int) -> Ranking:
        scores = self.scores(prompt)
        return ranked(self._library, np.where(scores > 0, scores, -np.inf), limit)
