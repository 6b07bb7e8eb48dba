"""Route by words and meaning together.

Scores are added, not ranks, so a clear lead in either part survives. The keyword part reads all
of the prompt and of each skill, which lets the model read little: that keeps it quick.
"""

from juror.routing.encoders import cosines, load_encoder
from juror.routing.library import SkillLibrary
from juror.routing.routers.base import Ranking, RouterInfo, Scores, Setup, ranked
from juror.routing.routers.keyword import KeywordRouter
from juror.routing.texts import prompt_text, skill_summary

MEANING_SHARE = 0.5


class HybridRouter:
    def __init__(self, library: SkillLibrary, setup: Setup) -> None:
        self._library = library
        self._encoder = encoder = load_encoder(setup)
        #: Each skill's unit vector, in the library's order.
        self.vectors = encoder.documents([skill_summary(each) for each in library.skills])
        self._keyword = KeywordRouter(library, setup)
        self.info = RouterInfo("hybrid", encoder.name, encoder.revision, notes=encoder.notes)

    def scores(self, prompt: str) -> Scores:
        meaning = cosines(self.vectors, self._encoder.queries([prompt_text(prompt)])[0])
        return fuse(self._keyword.scores(prompt), meaning)

    def route(self, prompt: str, limit: int) -> Ranking:
        return ranked(self._library, self.scores(prompt), limit)


def fuse(words: Scores, meaning: Scores, share: float = MEANING_SHARE) -> Scores:
    return (1 - share) * words + share * meaning
