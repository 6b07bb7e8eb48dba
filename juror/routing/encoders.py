"""Texts as unit vectors: from a sentence-transformers model, or by hashing, which needs none."""

import zlib
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from juror.errors import JurorError
from juror.models.hub import LocalModel, best_device, fetch_model
from juror.routing.routers.base import Setup
from juror.routing.words import count_terms
from juror.store.vectors import VectorCache

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
HASHING = "hashing"
#: What a model reads of one text at most. It bounds the time that a prompt takes.
WINDOW_TOKENS = 256

Vectors = NDArray[np.float32]


class Encoder(Protocol):
    name: str
    revision: str | None
    #: Why this is not the encoder that was expected.
    notes: tuple[str, ...]

    def documents(self, texts: Sequence[str]) -> Vectors:
        """One row for each text. These may come from a cache."""

    def queries(self, texts: Sequence[str]) -> Vectors:
        """One row for each text, always computed anew, so that latency is real."""


def load_encoder(setup: Setup) -> Encoder:
    """Hashing stands in for the default model where that is out of reach, never for a named one."""
    if name := setup.embedding_model:
        return (
            HashingEncoder() if name.lower() == HASHING else ModelEncoder(fetch_model(name), setup)
        )
    try:
        model = fetch_model(DEFAULT_MODEL)
    except JurorError as error:
        return HashingEncoder(f"Hashing stands in for an embedding model, since {error}")
    return ModelEncoder(model, setup)


class HashingEncoder:
    """Stems and their four-letter pieces, hashed. It knows spelling, and nothing of meaning."""

    name = HASHING
    revision: str | None = None
    _SIZE = 2048

    def __init__(self, *notes: str) -> None:
        self.notes = notes

    def documents(self, texts: Sequence[str]) -> Vectors:
        vectors = np.zeros((len(texts), self._SIZE), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for term, count in count_terms(text).items():
                marked = f"<{term}>"
                pieces = [marked[start : start + 4] for start in range(len(marked) - 3)]
                for feature, weight in [(term, 1), *((p, len(pieces) ** -0.5) for p in pieces)]:
                    code = zlib.crc32(feature.encode(errors="replace"))
                    vector[code % self._SIZE] += weight * count**0.5 * (1 if code >> 31 else -1)
        return unit(vectors)

    queries = documents


class ModelEncoder:
    def __init__(self, model: LocalModel, setup: Setup) -> None:
        self.name = model.name
        self.revision: str | None = model.revision
        self.notes: tuple[str, ...] = ()
        self._model = load_sentence_model(model)
        self._cache = VectorCache(setup.cache_dir, f"routing 1 {model.revision} {WINDOW_TOKENS}")
        self._observer = setup.observer

    def documents(self, texts: Sequence[str]) -> Vectors:
        return np.stack(
            self._cache.vectors(
                texts,
                lambda batch: self._encode(self._model.encode_document, batch),
                progress=lambda done, total: self._observer.stage("Embedding skills", total, done),
            )
        )

    def queries(self, texts: Sequence[str]) -> Vectors:
        return self._encode(self._model.encode_query, texts)

    def _encode(self, encode: Any, texts: Sequence[str]) -> Vectors:
        vectors = np.asarray(encode(list(texts), batch_size=16, show_progress_bar=False))
        if not np.isfinite(vectors).all():
            raise JurorError(f"{self.name}: gives vectors that are not numbers. Use another model.")
        return unit(vectors.astype(np.float32))


def load_sentence_model(model: LocalModel) -> Any:
    """A ``SentenceTransformer`` that reads as much of a text as the routers do."""
    from sentence_transformers import SentenceTransformer

    loaded = open_model(SentenceTransformer, model)
    if WINDOW_TOKENS < (loaded.max_seq_length or 0) < float("inf"):
        loaded.max_seq_length = WINDOW_TOKENS
    return loaded


def open_model(kind: Any, model: LocalModel) -> Any:
    """``kind`` is one of sentence-transformers' classes."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        return kind(str(model.folder), device=best_device(), local_files_only=True)
    except Exception as error:  # Its errors share no base class short of this one.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise JurorError(
            f"{model.name}: cannot be loaded as a {kind.__name__}: {cause}."
        ) from error


def cosines(documents: Vectors, query: Vectors) -> Vectors:
    # Not ``@``: BLAS's threads would spin against PyTorch's, and it rounds equal rows unequally.
    products: Vectors = np.einsum("ij,j->i", documents, query)
    return products


def unit(vectors: Vectors) -> Vectors:
    """Scaled to length 1; a zero vector stays as it is."""
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled
