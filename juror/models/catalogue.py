"""litellm's list of models, read from its files because importing it takes seconds."""

import functools
import importlib.util
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_FILE = "model_prices_and_context_window_backup.json"


def look_up(model: str) -> Mapping[str, Any]:
    """The entry for ``PROVIDER/NAME`` or a bare name; empty if there is none."""
    entries = _entries()
    if model in entries:
        return entries[model]
    provider, _, name = model.partition("/")
    entry = entries.get(name, {})
    # Vertex AI and Bedrock list their models under longer names, such as `bedrock_converse`.
    return entry if str(entry.get("litellm_provider")).startswith(provider) else {}


@functools.cache
def _entries() -> dict[str, dict[str, Any]]:
    spec = importlib.util.find_spec("litellm")
    if (
        spec is None
        or spec.origin is None
        or not (path := Path(spec.origin).with_name(_FILE)).exists()
    ):
        return {}
    entries: dict[str, dict[str, Any]] = json.loads(path.read_bytes())
    return entries
