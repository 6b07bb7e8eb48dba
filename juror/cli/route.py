"""``juror route``: does a router pick the right skill among look-alikes?"""

import importlib

from typer import Typer

#: Modules of this package, in the order of ``--help``. Each has ``register(app)``.
COMMANDS: tuple[str, ...] = ("route_eval", "route_library", "route_train", "route_gate")


def register(app: Typer) -> None:
    route_app = Typer(no_args_is_help=True, help="Evaluate, train and gate skill routers.")
    for name in COMMANDS:
        importlib.import_module(f"juror.cli.{name}").register(route_app)
    app.add_typer(route_app, name="route")
