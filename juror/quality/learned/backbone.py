"""Hidden states of a frozen Hugging Face model: an encoder, a decoder, or the text side of more."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from juror.errors import JurorError
from juror.events import Observer
from juror.models.hub import LocalModel, best_device
from juror.store.vectors import Vector, VectorCache

#: How a window's tokens become one state.
POOLINGS = ("mean", "last")
_LONGEST_INPUT = 512
_BATCH_TOKENS = {"cpu": 1024, "mps": 4096, "cuda": 16384}
_CACHED_AT_ONCE = 512
_UNUSED = re.compile(r"^(?:pooler|visual|vision_\w+|decoder\.block)\.")


class _DeepEnough(Exception):
    """Ends a forward pass at the deepest layer that is read."""


class Backbone:
    """Layer ``n`` is the output of the model's ``n``-th block. Weights load on first need."""

    def __init__(self, model: LocalModel, cache_dir: Path, layers: Sequence[int] = ()) -> None:
        self.model = model
        self.layers = tuple(sorted(set(layers))) or self._quarters()
        recipe = f"quality states 1|{model.revision}|{self.layers}|{POOLINGS}"
        self._cache = VectorCache(cache_dir, recipe)

    def states(self, texts: Sequence[str], observer: Observer | None = None) -> Vector:
        """Indexed by text, layer, pooling and dimension."""

        def progress(done: int, total: int) -> None:
            if observer:
                observer.stage("Reading with the model", total, done)

        flat = self._cache.vectors(texts, self._compute, batch=_CACHED_AT_ONCE, progress=progress)
        return np.stack(flat).reshape(len(texts), len(self.layers), len(POOLINGS), -1)

    def load(self) -> None:
        """Read the weights now, instead of at the first text that is not in the cache."""
        _ = self._tokenizer, self._network

    def _quarters(self) -> tuple[int, ...]:
        return tuple(sorted({math.ceil(self._depth * quarter / 4) for quarter in (1, 2, 3, 4)}))

    def _open(self, loader: Callable[..., Any], **options: Any) -> Any:
        try:
            return loader(self.model.folder, trust_remote_code=False, **options)
        except Exception as error:  # Its errors share no base class short of this one.
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise JurorError(
                f"cannot load the model {self.model.name}: {cause}. "
                "Name a text model that the installed transformers knows."
            ) from error

    @cached_property
    def _config(self) -> Any:
        from transformers import AutoConfig

        config = self._open(AutoConfig.from_pretrained)
        return config if config.is_encoder_decoder else config.get_text_config()

    @property
    def _depth(self) -> int:
        if not (depth := getattr(self._config, "num_hidden_layers", 0)):
            raise JurorError(f"{self.model.name} has no layers of text states. Name a text model.")
        return int(depth)

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        return self._open(AutoTokenizer.from_pretrained)

    @cached_property
    def _network(self) -> Any:
        import torch
        from transformers import AutoModel
        from transformers.utils import logging

        if not 1 <= self.layers[0] <= self.layers[-1] <= self._depth:
            raise JurorError(f"{self.model.name} has layers 1 to {self._depth}. Choose among them.")
        logging.disable_progress_bar()
        device = best_device()
        dtype = getattr(torch, _precision(device, self.model.folder))
        network, loaded = self._open(
            AutoModel.from_pretrained, dtype=dtype, use_safetensors=True, output_loading_info=True
        )
        # The library fills a missing weight with noise, which would differ at each load.
        if missing := sorted(key for key in loaded["missing_keys"] if not _UNUSED.search(key)):
            raise JurorError(f"{self.model.name} lacks the weights {missing[0]}. Get it again.")
        if network.config.is_encoder_decoder:
            network = network.get_encoder()
        network = getattr(network, "language_model", network)
        network.config.use_cache = False
        return network.to(device).eval()

    def _compute(self, texts: list[str]) -> Vector:
        """A text of more tokens than the model takes is read in pieces, which are averaged."""
        limit = min(
            _LONGEST_INPUT,
            self._tokenizer.model_max_length,
            getattr(self._config, "max_position_embeddings", None) or _LONGEST_INPUT,
        )
        encodable = [text.encode(errors="replace").decode() for text in texts]
        pieces = [
            (owner, ids[start : start + limit] or [0])
            for owner, ids in enumerate(self._tokenizer(encodable, verbose=False)["input_ids"])
            for start in range(0, len(ids) or 1, limit)
        ]
        pieces.sort(key=lambda piece: len(piece[1]))
        batches = _batches([ids for _, ids in pieces], _BATCH_TOKENS[self._network.device.type])
        states = np.concatenate([self._pooled(batch) for batch in batches])
        if not np.isfinite(states).all():
            raise JurorError(f"{self.model.name} overflowed on this device. Run it on the CPU.")
        owners = np.array([owner for owner, _ in pieces])
        sizes = np.array([len(ids) for _, ids in pieces], np.float32)
        shares = sizes / np.bincount(owners, sizes)[owners]
        merged = np.zeros((len(texts), states.shape[1]), np.float32)
        np.add.at(merged, owners, states * shares[:, None])
        return merged

    def _pooled(self, batch: list[list[int]]) -> Vector:
        import torch

        device, width = self._network.device, len(batch[-1])
        # Padded on the right, where a recurrent layer that ignores the mask meets it last.
        ids = torch.tensor([row + [0] * (width - len(row)) for row in batch], device=device)
        sizes = torch.tensor([len(row) for row in batch], device=device)
        places = torch.arange(width, device=device)
        mask = places < sizes[:, None]
        # A decoder's first token has a state many times larger than the rest, whatever it is.
        counted = (mask & ((places > 0) | (sizes[:, None] == 1)))[..., None]
        pooled = []
        with torch.inference_mode():
            for hidden in self._hidden(input_ids=ids, attention_mask=mask.long()):
                pooled.append(hidden.float().masked_fill(~counted, 0).sum(1) / counted.sum(1))
                pooled.append(hidden[torch.arange(len(batch), device=device), sizes - 1].float())
            return np.asarray(torch.cat(pooled, dim=1).cpu().numpy(), np.float32)

    def _hidden(self, **inputs: Any) -> list[Any]:
        import torch

        lists = (each for each in self._network.modules() if isinstance(each, torch.nn.ModuleList))
        blocks = next((each for each in lists if len(each) == self._depth), None)
        if blocks is None:  # Its layers share their weights.
            every = self._network(**inputs, output_hidden_states=True).hidden_states
            return [every[layer] for layer in self.layers]
        found: list[Any] = []

        def keep(_block: Any, _inputs: Any, output: Any) -> None:
            found.append(output if torch.is_tensor(output) else output[0])
            if len(found) == len(self.layers):
                raise _DeepEnough

        hooks = [blocks[layer - 1].register_forward_hook(keep) for layer in self.layers]
        try:
            with suppress(_DeepEnough):
                self._network(**inputs)
        finally:
            for hook in hooks:
                hook.remove()
        return found


def _precision(device: str, folder: Path) -> str:
    """Half precision on a GPU, but for small models, whose scores are then the same anywhere."""
    import torch

    size = sum(file.stat().st_size for file in folder.glob("*.safetensors"))
    if device == "cpu" or size < 2**30:
        return "float32"
    return "bfloat16" if device == "cuda" and torch.cuda.is_bf16_supported() else "float16"


def _batches(rows: list[list[int]], tokens: int) -> Iterator[list[list[int]]]:
    """``rows`` come shortest first."""
    batch: list[list[int]] = []
    for row in rows:
        if batch and (len(batch) + 1) * len(row) > tokens:
            yield batch
            batch = []
        batch.append(row)
    yield batch
