"""Route by words and meaning together."""

from dataclasses import replace

from juror.routing.library import SkillLibrary
from juror.routing.routers.base import Ranking, Setup, ranked
from juror.routing.routers.embedding import EmbeddingRouter
from juror.routing.routers.keyword import KeywordRouter


class HybridRouter:
    def __init__(self, library: SkillLibrary, setup: Setup) -> None:
        self._library = library
        self._embedding = EmbeddingRouter(library, setup)
        self._keyword = KeywordRouter(library, setup)
        self.info = replace(self._embedding.info, name="hybrid")

    def route(self, prompt: str, limit: int) -> Ranking:
        parts = self._keyword.scores(prompt), self._embedding.scores(prompt)
        first, second = ((each - each.mean()) / (each.std() or 1) for each in parts)
        return ranked(self._library, first + second, limit)
