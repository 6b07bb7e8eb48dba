"""The error that users see."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class JurorError(Exception):
    """Bad input or set-up. The message names the file, the cause and the remedy."""


def explain(error: "ValidationError") -> str:
    """Say on one line which values were refused, and why."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, item["loc"])), item["msg"]]))
        for item in error.errors()[:5]
    ).replace("Value error, ", "")
