"""A cache of what a model made of each text, so that no text is embedded twice."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from juror.errors import JurorError

Vector = NDArray[np.float32]


class VectorCache:
    """``recipe`` names all that a vector depends on but its text: weights, layers, pooling."""

    def __init__(self, cache_dir: Path, recipe: str) -> None:
        self._file = cache_dir / "vectors" / f"{_key(recipe).hex()}.db"

    def vectors(
        self,
        texts: Sequence[str],
        compute: Callable[[list[str]], Sequence[Vector] | Vector],
        *,
        batch: int = 64,
        progress: Callable[[int, int], None] | None = None,
    ) -> list[Vector]:
        """A flat vector for each text. New ones are computed shortest first, and kept at once."""
        with self._open() as connection:
            known = {text: _load(connection, text) for text in dict.fromkeys(texts)}
            found = {text: vector for text, vector in known.items() if vector is not None}
            missing = sorted((text for text in known if text not in found), key=len)
            pending, done = iter(missing), 0
            while some := list(islice(pending, batch)):
                if progress:
                    progress(done, len(missing))
                made = [np.asarray(each, np.float32).ravel() for each in compute(some)]
                found.update(zip(some, made, strict=True))
                with connection:
                    connection.executemany(
                        "INSERT OR REPLACE INTO vectors VALUES (?, ?)",
                        [(_key(text), found[text].tobytes()) for text in some],
                    )
                done += len(some)
            if progress and missing:
                progress(done, done)
        return [found[text] for text in texts]

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._file, timeout=60)) as connection:
                connection.execute(
                    "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
                )
                yield connection
        except sqlite3.Error as error:
            raise JurorError(f"{self._file}: {error}. It is only a cache: delete it.") from error


def _load(connection: sqlite3.Connection, text: str) -> Vector | None:
    row = connection.execute("SELECT vector FROM vectors WHERE key = ?", [_key(text)]).fetchone()
    return None if row is None else np.frombuffer(row[0], np.float32)


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]
