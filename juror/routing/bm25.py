"""BM25F over a skill's name, description and body."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from juror.events import Observer
from juror.routing.library import IndexedSkill
from juror.routing.words import count_matrix, count_terms


@dataclass(frozen=True)
class Weights:
    """The defaults are checked by cross-validation in ``benchmarks/routing_real.py``."""

    #: What a term counts for in the name, the description and the body.
    fields: tuple[float, float, float] = (8, 5, 1)
    #: How slowly a term's repeats in a skill stop counting. At the usual 1.2, one passing mention
    #: is nearly worth a whole topic, and a long prompt matches every long skill.
    k1: float = 8
    #: How fully a field's length is corrected for.
    b: float = 1
    #: The same as ``k1``, for repeats in the prompt.
    k3: float = 2


class TermCounts:
    """The costly part of an index, which no weight changes."""

    def __init__(self, skills: Sequence[IndexedSkill], observer: Observer | None = None) -> None:
        counts, self.columns = count_matrix(_fields(skills, observer or Observer()))
        self.fields: list[csr_array] = [counts[start::3] for start in range(3)]


class Bm25:
    def __init__(self, counts: TermCounts, weights: Weights) -> None:
        self._columns, self._k3 = counts.columns, weights.k3
        name, description, body = (
            diags_array(weight / _relative_lengths(field, weights.b)) @ field
            for weight, field in zip(weights.fields, counts.fields, strict=True)
        )
        self._matrix = (name + description + body).tocsc().astype(np.float32)
        self._matrix.data /= self._matrix.data + weights.k1
        skills_with = np.diff(self._matrix.indptr)
        self._idf = np.log1p((self._matrix.shape[0] - skills_with + 0.5) / (skills_with + 0.5))
        self._unknown_idf = np.log1p(2 * self._matrix.shape[0] + 1)

    def scores(self, prompt: str) -> NDArray[np.float32]:
        """BM25F over the length of the prompt's own vector of weights.

        That leaves the order as it is, and puts short and long prompts on about the scale of a
        cosine. Terms that no skill has count in the length, so a stray match scores low.
        """
        terms = count_terms(prompt)
        columns = np.array([self._columns.get(term, -1) for term in terms], np.intp)
        repeats, known = np.array(list(terms.values()), np.float64), columns >= 0
        weights = (
            repeats / (repeats + self._k3) * np.where(known, self._idf[columns], self._unknown_idf)
        )
        scaled = weights[known] / (np.linalg.norm(weights) or 1)
        return np.asarray(self._matrix[:, columns[known]] @ scaled.astype(np.float32))


def _fields(skills: Sequence[IndexedSkill], observer: Observer) -> Iterator[str]:
    observer.stage("Indexing skills", len(skills))
    for skill in skills:
        yield from (skill.name, skill.description, skill.body)
        observer.advance()


def _relative_lengths(field: csr_array, b: float) -> NDArray[np.float64]:
    lengths = np.maximum(np.asarray(field.sum(axis=1), np.float64), 1)
    relative: NDArray[np.float64] = 1 - b + b * lengths / lengths.mean()
    return relative
