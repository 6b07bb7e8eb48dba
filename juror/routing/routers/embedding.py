"""Route by meaning: the cosine between a skill's vector and the nearest part of the prompt."""

import numpy as np

from juror.routing.encoders import cosines, load_encoder
from juror.routing.library import SkillLibrary
from juror.routing.routers.base import Ranking, RouterInfo, Scores, Setup, ranked
from juror.routing.texts import prompt_windows, skill_text


class EmbeddingRouter:
    def __init__(self, library: SkillLibrary, setup: Setup) -> None:
        self._library = library
        self._encoder = encoder = load_encoder(setup)
        self._vectors = encoder.documents([skill_text(each) for each in library.skills])
        self.info = RouterInfo("embedding", encoder.name, encoder.revision, notes=encoder.notes)

    def scores(self, prompt: str) -> Scores:
        """Each skill's cosine, in the library's order."""
        windows = self._encoder.queries(prompt_windows(prompt))
        nearest: Scores = np.max([cosines(self._vectors, each) for each in windows], axis=0)
        return nearest

    def route(self, prompt: str, limit: int) -> Ranking:
        return ranked(self._library, self.scores(prompt), limit)
