"""A fit as one safetensors file: vectors, and a JSON header. Nothing in it can run."""

import hashlib
import json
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
from juror.quality.learned.direction import Direction, Scale
from juror.quality.learned.migration import from_format_2
from juror.quality.metrics import LEARNED

SHIPPED = Path(__file__).with_name("directions.safetensors")
#: Raise it with any change to windows, weights or arithmetic, and convert older files.
FORMAT = 3
_LARGEST_FILE = 16 * 2**20
_ARRAYS = ("centre", "spread", "heading", "vector", "ranks")
_REMEDY = "Give a file that `juror score fit` wrote."


@dataclass(frozen=True)
class Fit:
    card: Card
    directions: dict[str, Direction]
    #: Whether its file has an older format.
    is_converted: bool = False

    @property
    def width(self) -> int:
        return len(self.directions[LEARNED[0]].vector)


class _Format(BaseModel):
    format: int


class _Header(_Format, allow_inf_nan=False):
    card: Card
    thresholds: dict[str, float]
    scales: dict[str, Scale]


def weights_digest(model: LocalModel) -> str:
    hashes = (file_hash(file) for file in sorted(model.folder.glob("*.safetensors")))
    return f"sha256:{hashlib.sha256(b''.join(hashes)).hexdigest()}"


def save_fit(fit: Fit, path: Path) -> None:
    header = _Header(
        format=FORMAT,
        card=fit.card,
        thresholds={metric: each.threshold for metric, each in fit.directions.items()},
        scales={metric: each.scale for metric, each in fit.directions.items()},
    )
    arrays = {
        f"{metric}.{name}": np.ascontiguousarray(getattr(direction, name))
        for metric, direction in fit.directions.items()
        for name in _ARRAYS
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
        if (found := _Format.model_validate_json(text).format) not in (2, FORMAT):
            raise JurorError(
                f"{path}: has format {found}, and this juror reads 2 and {FORMAT}. "
                "Fit it again, or use the juror that wrote it."
            )
        fields = json.loads(text)
        header = _Header.model_validate(fields if found == FORMAT else from_format_2(fields))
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
    fit = Fit(header.card, directions, is_converted=found != FORMAT)
    if not all(_is_sound(each, fit) for each in directions.values()):
        raise ValueError("its numbers are damaged")
    return fit


def _is_sound(direction: Direction, fit: Fit) -> bool:
    vectors = direction.centre, direction.spread, direction.heading, direction.vector
    return (
        _are_finite([*vectors, direction.ranks])
        and all(each.shape == (fit.width,) for each in vectors)
        and bool((direction.spread > 0).all() and (np.diff(direction.ranks) >= 0).all())
        and min(direction.scale.deviation, direction.scale.least_evidence) > 0
        and direction.layer in fit.card.layers
        and direction.pooling in POOLINGS
    )


def _are_finite(arrays: list[NDArray[Any]]) -> bool:
    return all(each.ndim == 1 and len(each) > 1 and np.isfinite(each).all() for each in arrays)
