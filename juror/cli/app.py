"""The ``juror`` command: its subcommands, and how failures reach the user."""

import gc
import importlib
import io
import sys
from typing import Annotated

import typer

from juror import __version__
from juror.cli.help import lay_out
from juror.cli.signals import stop_cleanly_on_signals
from juror.cli.warnings import warnings_shown_by
from juror.errors import JurorError

#: Modules of this package. Each has ``register(app)``.
COMMANDS = (
    "demo",
    "doctor",
    "tasks",
    "evals",
    "variants",
    "run",
    "trigger",
    "ablate",
    "improve",
    "usage",
    "analyze",
    "imports",
    "report",
    "view",
    "query",
    "plan",
    "gate",
    "judge",
    "score",
    "revise",
    "route",
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"juror {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show a traceback on errors.")] = False,
) -> None:
    """Does this way of writing a skill change what an agent does, and does it help?"""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in COMMANDS:
        importlib.import_module(f"juror.cli.{name}").register(app)
    lay_out(app)
    return app


def script() -> None:
    """The installed command."""
    # Imports make several hundred thousand objects that live for ever. Looking for garbage
    # among them, while they load and again at the end, is a third of a command's start and exit.
    gc.set_threshold(100_000)
    stop_cleanly_on_signals()
    try:
        main()
    finally:
        gc.freeze()


def main(argv: list[str] | None = None) -> None:
    """Run the command line. ``--debug`` may stand anywhere in it."""
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every locale has every letter.
    try:
        with warnings_shown_by(_warn):
            build_app()([arg for arg in argv if arg != "--debug"], prog_name="juror")
    except Exception as error:
        if "--debug" in argv:
            raise
        from juror.report.text import printable

        print(f"error: {printable(_describe(error))}", file=sys.stderr)
        sys.exit(2)


def _warn(message: str) -> None:
    from juror.cli.output import warn

    warn(message)


def _describe(error: Exception) -> str:
    if isinstance(error, JurorError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"unexpected {type(error).__name__}: {error}. Run again with --debug for a traceback."
