"""Where commands print: results on stdout; progress and warnings on stderr."""

import json

from rich.console import Console


def console(*, stderr: bool = False) -> Console:
    """A console that prints users' text as it is, with no markup or emoji codes read from it."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def warn(message: str) -> None:
    console(stderr=True).print(f"warning: {message}", style="yellow", soft_wrap=True)


def note(message: str) -> None:
    console(stderr=True).print(message, soft_wrap=True)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False, default=str))
