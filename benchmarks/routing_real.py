"""Every router against plain fusion, on a real suite among real skills.

python benchmarks/routing_real.py --tasks DIR --skills DIR [DIR ...] [--merge-versions]

A task's instruction is the prompt and its own skills are gold. All routers get one library and
one way to break ties. Model output is cached, so a second run takes under a minute.
"""

import argparse
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import bm25s
import numpy as np
import Stemmer
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata

from juror.routing.bm25 import Bm25, TermCounts, Weights
from juror.routing.calibration import fit_thresholds
from juror.routing.encoders import DEFAULT_MODEL, HashingEncoder, cosines, load_encoder
from juror.routing.inputs import load_inputs
from juror.routing.metrics import Routed
from juror.routing.routers.base import SHORTLIST, Ranking, Setup, ranked
from juror.routing.routers.cross_encoder import LOGIT_WEIGHT, Reranker, rerank
from juror.routing.routers.gated import shortlist
from juror.routing.routers.hybrid import fuse
from juror.routing.routers.registry import build_router
from juror.routing.texts import prompt_text, prompt_windows, skill_summary, skill_text
from juror.settings import load_settings
from juror.stats.effects import Method
from juror.stats.samples import Sample
from juror.store.vectors import VectorCache

TOP_K, FOLDS, REPEATS = 5, 5, 20
METRICS = ("hit_at_1", "recall_at_k", "mrr", "ndcg_at_k")
KEYWORD_GRID = [
    Weights(*each)
    for each in product(
        [(1, 1, 1), (5, 3, 1), (8, 5, 1), (15, 8, 1)],
        [1.2, 3, 8, 16],
        [0.75, 1],
        [0, 1, 2, 4, 1000],
    )
]
MEANING_SHARES = (0.3, 0.5, 0.7)
LOGIT_WEIGHTS = (0, 0.005, 0.01, 0.02, 0.05, 1000)


class Study:
    """A result is an array of tasks by ``METRICS``."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        settings = load_settings()
        inputs = load_inputs(
            settings, arguments.tasks, arguments.skills, merge_versions=arguments.merge_versions
        )
        self.library, self.tasks = inputs.library, inputs.labelled().tasks
        self.prompts = [task.prompt for task in self.tasks]
        self.setup = Setup(settings.cache_dir, DEFAULT_MODEL)
        self.encoder = load_encoder(self.setup)
        self.counts = TermCounts(self.library.skills)

    def measure(self, rankings: list[Ranking]) -> np.ndarray:
        routed = [
            Routed(t, TOP_K, r.skills[:TOP_K]) for t, r in zip(self.tasks, rankings, strict=True)
        ]
        return np.array([[getattr(each, metric) for metric in METRICS] for each in routed])

    def by_scores(self, scores: np.ndarray) -> np.ndarray:
        return self.measure([ranked(self.library, row, TOP_K) for row in scores])

    def words(self, weights: Weights) -> np.ndarray:
        index = Bm25(self.counts, weights)
        return np.stack([index.scores(prompt) for prompt in self.prompts])

    def meaning(self, read_skill: Callable, read_prompt: Callable, encoder=None) -> np.ndarray:
        """``read_prompt`` gives a prompt's parts, of which the nearest counts."""
        embed = (encoder or self.encoder).documents
        skills = embed([read_skill(skill) for skill in self.library.skills])
        parts = (embed(read_prompt(prompt)) for prompt in self.prompts)
        return np.stack([np.max([cosines(skills, v) for v in each], axis=0) for each in parts])

    def plain_bm25(self, stemmer: object = None) -> np.ndarray:
        """bm25s as it comes: Lucene's formula, k1 1.5, b 0.75, English stop words."""
        texts = [f"{each.name} {each.description} {each.body}" for each in self.library.skills]
        index = bm25s.BM25()
        index.index(
            bm25s.tokenize(texts, stemmer=stemmer, show_progress=False), show_progress=False
        )
        queries = bm25s.tokenize(
            self.prompts, stemmer=stemmer, return_ids=False, show_progress=False
        )
        return np.stack([index.get_scores(query) for query in queries])

    def folds(self) -> Iterator[np.ndarray]:
        """Masks of held-out tasks. Tasks that share a gold skill's name are held out together."""
        names = [{skill.partition("@")[0] for skill in task.gold} for task in self.tasks]
        count, groups = connected_components(
            np.array([[bool(a & b) for a in names] for b in names])
        )
        for seed in range(REPEATS):
            fold_of = (np.random.default_rng(seed).permutation(count) % FOLDS)[groups]
            yield from (fold_of == fold for fold in range(FOLDS))

    def cross_validated(self, fit: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Each task's mean result under what ``fit`` made of the tasks in other folds."""
        return sum(fit(~held) * held[:, None] for held in self.folds()) / REPEATS

    def tuned(self, options: list[np.ndarray]) -> np.ndarray:
        results = np.stack(options)
        return self.cross_validated(lambda seen: results[results[:, seen, -1].mean(1).argmax()])


def reciprocal_rank_fusion(*scores: np.ndarray) -> np.ndarray:
    return sum(1 / (60 + rankdata(-each, method="min", axis=1)) for each in scores)


def first_stages(study: Study) -> Iterator[tuple[str, np.ndarray]]:
    plain_words = study.plain_bm25()
    plain_meaning = study.meaning(lambda s: f"{s.name}: {s.description}", lambda p: [p])
    fused = reciprocal_rank_fusion(plain_words, plain_meaning)
    yield "plain fusion", study.by_scores(fused)
    stemmed = reciprocal_rank_fusion(study.plain_bm25(Stemmer.Stemmer("english")), plain_meaning)
    yield "plain fusion, with stemming", study.by_scores(stemmed)
    yield "plain BM25", study.by_scores(plain_words)
    yield "plain MiniLM", study.by_scores(plain_meaning)

    readings = [lambda p: [prompt_text(p)], prompt_windows, lambda p: [p]]
    meanings = [study.meaning(*each) for each in product([skill_summary, skill_text], readings)]
    words = [study.words(weights) for weights in KEYWORD_GRID]
    shipped = study.words(Weights())
    yield "keyword, cross-validated", study.tuned([*map(study.by_scores, words)])
    yield "keyword, as shipped", study.by_scores(shipped)
    yield "embedding, cross-validated", study.tuned([*map(study.by_scores, meanings)])
    yield "embedding, as shipped", study.by_scores(study.meaning(skill_text, prompt_windows))
    hybrids = [study.by_scores(fuse(*each)) for each in product(words, meanings, MEANING_SHARES)]
    yield f"hybrid, cross-validated over {len(hybrids):,} settings", study.tuned(hybrids)
    yield "hybrid, the median of those settings", sorted(hybrids, key=_ndcg)[len(hybrids) // 2]
    hashed = study.meaning(skill_text, prompt_windows, HashingEncoder())
    yield "embedding with hashing", study.by_scores(hashed)
    hashed = study.meaning(skill_summary, readings[0], HashingEncoder())
    yield "hybrid with hashing", study.by_scores(fuse(shipped, hashed))


def second_stages(study: Study, cross_encoder: bool) -> Iterator[tuple[str, np.ndarray]]:
    hybrid = build_router("hybrid", study.library, study.setup)
    rankings = [hybrid.route(prompt, SHORTLIST) for prompt in study.prompts]
    yield "hybrid, as shipped", study.measure(rankings)

    lists = [shortlist(each, study.library, hybrid.vectors) for each in rankings]

    def gated(seen: np.ndarray) -> np.ndarray:
        fitted = fit_thresholds([(study.tasks[n], lists[n]) for n in np.flatnonzero(seen)])
        return study.measure([fitted.apply(each) for each in lists])

    yield "gated, thresholds cross-validated", study.cross_validated(gated)
    if not cross_encoder:
        return
    logits = _logits(study, rankings)

    def reranked(weight: float) -> np.ndarray:
        return study.measure(
            [rerank(*each, TOP_K, weight) for each in zip(rankings, logits, strict=True)]
        )

    yield "cross-encoder, weight cross-validated", study.tuned([*map(reranked, LOGIT_WEIGHTS)])
    yield "cross-encoder, as shipped", reranked(LOGIT_WEIGHT)
    yield "cross-encoder's own order", reranked(LOGIT_WEIGHTS[-1])


def _logits(study: Study, rankings: list[Ranking]) -> list[np.ndarray]:
    reranker = Reranker(None)
    asked = {
        repr((prompt, ranking.skills)): (prompt, [study.library[each] for each in ranking.skills])
        for prompt, ranking in zip(study.prompts, rankings, strict=True)
    }
    recipe = f"routing benchmark {reranker.model.revision} {study.library.digest}"
    keys = [repr((p, r.skills)) for p, r in zip(study.prompts, rankings, strict=True)]
    return VectorCache(study.setup.cache_dir, recipe).vectors(
        keys, lambda some: [reranker.logits(*asked[key]) for key in some], batch=4
    )


def _ndcg(result: np.ndarray) -> float:
    return float(result[:, -1].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", required=True)
    parser.add_argument("--skills", type=Path, nargs="+", required=True)
    parser.add_argument("--merge-versions", action="store_true")
    parser.add_argument("--no-cross-encoder", action="store_true")
    arguments = parser.parse_args()
    study = Study(arguments)
    print(
        f"{len(study.tasks)} tasks, {len(study.library):,} skills", *study.library.notes, sep="\n"
    )
    print("| Router | Hit@1 | Recall@5 | MRR | NDCG@5 | Against plain fusion (95% interval) |")
    baseline = None
    for stage in (first_stages(study), second_stages(study, not arguments.no_cross_encoder)):
        for name, result in stage:
            baseline = result if baseline is None else baseline
            deltas = result[:, -1] - baseline[:, -1]
            gain = Method().effect(Sample(np.arange(len(deltas)), deltas))
            figures = " | ".join(f"{value:.3f}" for value in result.mean(axis=0))
            span = (
                gain.ci_low is not None
                and f"{gain.delta:+.3f} ({gain.ci_low:+.3f} to {gain.ci_high:+.3f})"
            )
            print(f"| {name} | {figures} | {span or ''} |", flush=True)


if __name__ == "__main__":
    main()
