"""Route by meaning: the cosine between a prompt's vector and each skill's."""

from juror.routing.encoders import load_encoder
from juror.routing.library import SkillLibrary
from juror.routing.routers.base import Ranking, RouterInfo, Scores, Setup, ranked
from juror.routing.texts import prompt_text, skill_text


class EmbeddingRouter:
    def __init__(self, library: SkillLibrary, setup: Setup) -> None:
        self._library = library
        self._encoder = load_encoder(setup)
        self._vectors = self._encoder.documents([skill_text(each) for each in library.skills])
        self.info = RouterInfo("embedding", self._encoder.name, self._encoder.revision)

    def scores(self, prompt: str) -> Scores:
        """Each skill's cosine, in the library's order."""
        cosines: Scores = self._vectors @ self._encoder.queries([prompt_text(prompt)])[0]
        return cosines

    def route(self, prompt: str, limit: int) -> Ranking:
        return ranked(self._library, self.scores(prompt), limit)
