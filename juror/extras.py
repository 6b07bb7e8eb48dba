"""Libraries that only some commands need, and how to ask for them."""

from importlib.util import find_spec

from juror.errors import JurorError

_MODULES = {
    "kubernetes": ("kubernetes",),
    "ml": ("torch", "transformers", "sentence_transformers", "sklearn"),
}


def has_extra(extra: str) -> bool:
    """Found without importing anything, since PyTorch takes seconds to load."""
    return all(find_spec(module) for module in _MODULES[extra])


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise JurorError(
            f"{purpose} needs juror's '{extra}' extra. In a clone, install it with "
            f"`uv tool install '.[{extra}]'`, or use `uv run --extra {extra} juror`."
        )
