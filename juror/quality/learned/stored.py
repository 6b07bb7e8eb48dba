"""A fit as one safetensors file: vectors, and a JSON header. Nothing in it can run."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from juror.errors import JurorError, explain
from juror.files import file_hash, write_atomically
from juror.models.hub import LocalModel
from juror.quality.learned.backbone import POOLINGS
from juror.quality.learned.card import Card
from juror.quality.learned.direction import Direction
from juror.quality.learned.scale import Scale
from juror.quality.learned.sieve import Sieve
from juror.quality.metrics import LEARNED

SHIPPED = Path(__file__).with_name("directions.safetensors")
#: Raise it with any change to windows, weights or arithmetic: old directions would score wrongly.
FORMAT = 2
_LARGEST_FILE = 16 * 2**20
_ARRAYS = ("centre", "spread", "heading", "vector", "ranks")
_SIEVE_ARRAYS = ("centre", "spread", "vector")
_REMEDY = "Give a file that `juror score fit` wrote."


@dataclass(frozen=True)
class Fit:
    card: Card
    sieve: Sieve
    directions: dict[str, Direction]


class _Format(BaseModel):
    format: int


class _Header(_Format, allow_inf_nan=False):
    card: Card
    sieve_layer: int
    sieve_offset: float
    thresholds: dict[str, float]
    scales: dict[str, Scale]


def weights_digest(model: LocalModel) -> str:
    hashes = (file_hash(file) for file in sorted(model.folder.glob("*.safetensors")))
    return f"sha256:{hashlib.sha256(b''.join(hashes)).hexdigest()}"


def save_fit(fit: Fit, path: Path) -> None:
    header = _Header(
        format=FORMAT,
        card=fit.card,
        sieve_layer=fit.sieve.layer,
        sieve_offset=fit.sieve.offset,
        thresholds={metric: each.threshold for metric, each in fit.directions.items()},
        scales={metric: each.scale for metric, each in fit.directions.items()},
    )
    parts = [(metric, each, _ARRAYS) for metric, each in fit.directions.items()]
    arrays = {
        f"{key}.{name}": np.ascontiguousarray(getattr(part, name))
        for key, part, names in [*parts, ("sieve", fit.sieve, _SIEVE_ARRAYS)]
        for name in names
    }
    write_atomically(path, save(arrays, {"juror": header.model_dump_json()}))


def load_fit(path: Path) -> Fit:
    if not path.is_file():
        raise JurorError(
            f"{path}: {'is not a file' if path.exists() else 'no such file'}. {_REMEDY}"
        )
    if path.stat().st_size > _LARGEST_FILE:
        raise JurorError(f"{path}: is too large to hold directions. {_REMEDY}")
    try:
        return _read(path)
    except ValidationError as error:
        raise JurorError(f"{path}: holds no directions ({explain(error)}). {_REMEDY}") from error
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise JurorError(f"{path}: holds no directions ({error}). {_REMEDY}") from error


def _read(path: Path) -> Fit:
    with safe_open(path, framework="numpy") as file:
        text = (file.metadata() or {}).get("juror", "{}")
        if (found := _Format.model_validate_json(text).format) != FORMAT:
            raise JurorError(
                f"{path}: has format {found}, and this juror reads {FORMAT}. "
                "Fit it again, or use the juror that wrote it."
            )
        header = _Header.model_validate_json(text)
        directions = {
            metric: Direction(
                metric,
                header.card.chosen[metric].layer,
                header.card.chosen[metric].pooling,
                threshold=header.thresholds[metric],
                scale=header.scales[metric],
                **{name: file.get_tensor(f"{metric}.{name}") for name in _ARRAYS},
            )
            for metric in LEARNED
        }
        arrays = {name: file.get_tensor(f"sieve.{name}") for name in _SIEVE_ARRAYS}
    sieve = Sieve(header.sieve_layer, offset=header.sieve_offset, **arrays)
    fit = Fit(header.card, sieve, directions)
    if not _sieve_is_sound(fit) or not all(_is_sound(each, fit) for each in directions.values()):
        raise ValueError("its numbers are damaged")
    return fit


def _sieve_is_sound(fit: Fit) -> bool:
    sieve = fit.sieve
    return (
        _are_finite([getattr(sieve, name) for name in _SIEVE_ARRAYS])
        and sieve.centre.shape == sieve.spread.shape == sieve.vector.shape
        and bool((sieve.spread > 0).all())
        and sieve.layer in fit.card.layers
    )


def _is_sound(direction: Direction, fit: Fit) -> bool:
    vectors = direction.centre, direction.spread, direction.heading, direction.vector
    return (
        _are_finite([*vectors, direction.ranks])
        and all(each.shape == fit.sieve.vector.shape for each in vectors)
        and bool((direction.spread > 0).all() and (np.diff(direction.ranks) >= 0).all())
        and direction.scale.is_sound()
        and direction.layer in fit.card.layers
        and direction.pooling in POOLINGS
    )


def _are_finite(arrays: list[NDArray[Any]]) -> bool:
    return all(each.ndim == 1 and len(each) > 1 and np.isfinite(each).all() for each in arrays)
