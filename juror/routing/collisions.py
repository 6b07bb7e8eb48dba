"""Find skills that an agent could take for each other, with no labels at all."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array

from juror.routing.encoders import HASHING, Vectors, load_encoder
from juror.routing.library import IndexedSkill, SkillLibrary
from juror.routing.routers.base import Setup, best_first
from juror.routing.texts import skill_summary
from juror.routing.words import count_matrix, count_terms, count_words, stem

#: Shared words alone give lower figures than they do with a model.
_THRESHOLD_WITH_MODEL, _THRESHOLD_WITHOUT = 0.35, 0.25
_NEAREST = 5
_SHARED_WORDS = 5
_ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class Collision:
    first: str
    second: str
    #: From 0 to 1.
    similarity: float
    #: ``same text``, ``same description`` or ``alike``.
    kind: str
    #: The most telling words that both use.
    shared_words: tuple[str, ...]


@dataclass(frozen=True)
class Collisions:
    #: The most alike first.
    pairs: tuple[Collision, ...]
    threshold: float
    #: ``None`` if only words were compared.
    model: str | None
    skills: int
    notes: tuple[str, ...]


def find_collisions(
    library: SkillLibrary, setup: Setup, threshold: float | None = None
) -> Collisions:
    """Compare names and descriptions, and keep each skill's nearest few above the threshold."""
    summaries = [skill_summary(skill) for skill in library.skills]
    encoder = load_encoder(setup)
    vectors = None if encoder.name == HASHING else encoder.documents(summaries)
    if threshold is None:
        threshold = _THRESHOLD_WITHOUT if vectors is None else _THRESHOLD_WITH_MODEL
    words, idf = _tf_idf(summaries)
    near = {
        (min(one, other), max(one, other)): similarity
        for one, other, similarity in _nearest(words, vectors)
        if similarity >= threshold
    }
    skills = library.skills
    pairs = [_collision(skills[one], skills[other], near[one, other], idf) for one, other in near]
    pairs.sort(key=lambda each: (-each.similarity, each.first, each.second))
    model = None if vectors is None else encoder.name
    return Collisions(
        tuple(pairs), threshold, model, len(library), (*library.notes, *encoder.notes)
    )


def _tf_idf(texts: list[str]) -> tuple[csr_array, dict[str, float]]:
    """Each text's unit vector, and each term's weight."""
    counts, columns = count_matrix(texts)
    texts_with = np.bincount(counts.indices, minlength=counts.shape[1])
    idf = 1 + np.log((1 + len(texts)) / (1 + texts_with))
    counts.data = (1 + np.log(counts.data)) * idf[counts.indices]
    lengths = np.sqrt(counts.multiply(counts).sum(axis=1))
    unit = csr_array(diags_array(1 / np.maximum(lengths, 1e-12)) @ counts, dtype=np.float32)
    return unit, {term: float(idf[column]) for term, column in columns.items()}


def _nearest(words: csr_array, vectors: Vectors | None) -> Iterator[tuple[int, int, float]]:
    by_term = words.T.tocsr()
    for start in range(0, words.shape[0], _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        block = (words[rows] @ by_term).toarray()
        if vectors is not None:
            block = (block + vectors[rows] @ vectors.T) / 2
        for one, row in enumerate(block, start):
            row[one] = 0
            for other in best_first(row, _NEAREST).tolist():
                yield one, other, round(float(row[other]), 4)


def _collision(
    first: IndexedSkill, second: IndexedSkill, similarity: float, idf: dict[str, float]
) -> Collision:
    words, others = count_words(skill_summary(first)), count_terms(skill_summary(second))
    shared = {term: word for word, term in zip(words, stem(words), strict=True) if term in others}
    telling = sorted(shared, key=lambda term: -idf[term] * others[term])[:_SHARED_WORDS]
    described_alike = first.description and first.description == second.description
    kind = "same description" if described_alike else "alike"
    kind = "same text" if first.digest == second.digest else kind
    return Collision(first.id, second.id, similarity, kind, tuple(shared[term] for term in telling))
