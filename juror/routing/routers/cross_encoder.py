"""Rescore the hybrid router's best few with a model that reads prompt and skill together."""

import re
from dataclasses import replace

import numpy as np

from juror.errors import JurorError
from juror.extras import require_extra
from juror.files import read_text
from juror.models.hub import fetch_model
from juror.routing.encoders import WINDOW_TOKENS, open_model
from juror.routing.library import IndexedSkill, SkillLibrary
from juror.routing.routers.base import SHORTLIST, Ranking, Scores, Setup
from juror.routing.routers.hybrid import HybridRouter
from juror.routing.texts import prompt_text, skill_passage
from juror.routing.words import count_terms

DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
#: What one logit adds to a hybrid score.
LOGIT_WEIGHT = 0.02
_SCORING_HEAD = re.compile(r"For(SequenceClassification|CausalLM)\b")


class Reranker:
    def __init__(self, name: str | None) -> None:
        require_extra("ml", "the cross-encoder router")
        self.model = fetch_model(name or DEFAULT_RERANKER)
        refusal = JurorError(
            f"{self.model.name}: does not score a pair of texts. "
            f"Give --reranker a cross-encoder, such as {DEFAULT_RERANKER}."
        )
        # Any other model would be given a scoring layer of random weights, and seem to work.
        if not _SCORING_HEAD.search(read_text(self.model.folder / "config.json")):
            raise refusal
        from sentence_transformers import CrossEncoder

        self._loaded = open_model(CrossEncoder, self.model)
        if self._loaded.num_labels != 1:
            raise refusal
        self._loaded.max_seq_length = min(self._loaded.max_seq_length, 2 * WINDOW_TOKENS)

    def logits(self, prompt: str, skills: list[IndexedSkill]) -> Scores:
        request, terms = prompt_text(prompt), set(count_terms(prompt))
        passages = [skill_passage(skill, terms) for skill in skills]
        distinct = list(dict.fromkeys(passages))
        pairs = [(request, passage) for passage in distinct]
        found = self._loaded.predict(pairs, activation_fn=lambda x: x, show_progress_bar=False)
        return np.array([found[distinct.index(each)] for each in passages], np.float32)


class CrossEncoderRouter:
    def __init__(self, library: SkillLibrary, setup: Setup) -> None:
        self._library = library
        self._reranker = Reranker(setup.reranker)
        self._hybrid = HybridRouter(library, setup)
        model = self._reranker.model
        details: dict[str, str | float] = {
            "reranker": model.name,
            "reranker_revision": model.revision,
        }
        self.info = replace(self._hybrid.info, name="cross-encoder", details=details)

    def route(self, prompt: str, limit: int) -> Ranking:
        ranking = self._hybrid.route(prompt, max(limit, SHORTLIST))
        if not ranking.skills:
            return ranking
        skills = [self._library[skill] for skill in ranking.skills[:SHORTLIST]]
        return rerank(ranking, self._reranker.logits(prompt, skills), limit)


def rerank(ranking: Ranking, logits: Scores, limit: int, weight: float = LOGIT_WEIGHT) -> Ranking:
    """``logits`` are of the first few skills, which only gain, and so stay above the rest."""
    scores = np.array(ranking.scores)
    scores[: len(logits)] += weight * (logits - logits.min())
    order = np.argsort(-scores, kind="stable")[:limit]
    return Ranking(tuple(ranking.skills[each] for each in order), tuple(scores[order].tolist()))
