"""Route by shared words, anywhere in the prompt and anywhere in a skill."""

from juror.routing.bm25 import Bm25, TermCounts, Weights
from juror.routing.library import SkillLibrary
from juror.routing.routers.base import Ranking, RouterInfo, Setup, ranked


class KeywordRouter:
    def __init__(self, library: SkillLibrary, setup: Setup) -> None:
        self._library = library
        if library not in setup.indexes:
            setup.indexes[library] = Bm25(TermCounts(library.skills, setup.observer), Weights())
        self.scores = setup.indexes[library].scores
        self.info = RouterInfo("keyword")

    def route(self, prompt: str, limit: int) -> Ranking:
        return ranked(self._library, self.scores(prompt), limit)
