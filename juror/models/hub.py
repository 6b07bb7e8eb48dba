"""Find a Hugging Face model's files, and say exactly which weights they are."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from juror.errors import JurorError
from juror.extras import require_extra
from juror.files import exact_digest, write_atomically

#: Weights come only as safetensors: the other formats are pickles, or copies for other runtimes.
_WANTED = ["*.json", "*.txt", "*.model", "*.safetensors"]
_WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LocalModel:
    name: str
    folder: Path
    #: The hub's commit, or a digest of a local folder.
    revision: str


def fetch_model(name: str, revision: str | None = None) -> LocalModel:
    """``name`` is a folder, or ``OWNER/MODEL[@REVISION]``. A cached model needs no network."""
    require_extra("ml", f"the model {name}")
    # Read when the libraries load, which they have not yet.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if (folder := Path(name).expanduser()).is_dir():
        if not _has_weights(folder):
            raise JurorError(f"{name}: not a model's folder, since it has no {_WEIGHTS[0]}.")
        return LocalModel(name, folder, exact_digest(folder))
    name, _, pinned = name.partition("@")
    folder = _snapshot(name, pinned or revision)
    return LocalModel(name, folder, folder.name)


def best_device() -> str:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _snapshot(name: str, revision: str | None) -> Path:
    from huggingface_hub import cached_assets_path, snapshot_download

    # Another program may have cached only some of a model's files, so juror notes what it fetched.
    fetched = cached_assets_path("juror") / quote(f"{name}@{revision or 'main'}", safe="")
    if fetched.exists() and _has_weights(folder := Path(fetched.read_text(encoding="utf-8"))):
        return folder
    _log.warning("fetching the model %s from Hugging Face; later runs use the cached copy.", name)
    try:
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=_WANTED))
    except Exception as error:  # Its errors share no base class short of this one.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise JurorError(
            f"cannot get the model {name}: {cause}. "
            "Check its name and the network, or name a folder that holds it."
        ) from error
    if not _has_weights(folder):
        raise JurorError(f"the model {name} has no safetensors weights, and juror loads no pickle.")
    write_atomically(fetched, str(folder))
    return folder


def _has_weights(folder: Path) -> bool:
    return any((folder / name).exists() for name in _WEIGHTS)
